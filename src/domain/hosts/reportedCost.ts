/** The cost that a host gives in its reply, in dollars. */
import { MAX_STEP_USD } from "../money.ts"
import { type JsonObject, objectOf, textOf, valueAt } from "../wire/json.ts"
import type { Host } from "./host.ts"

/** Some hosts write a number as text. */
const dollarsAt = (reply: JsonObject, path: string, unitsPerUsd = 1): number | undefined => {
  const value = valueAt(reply, path)
  const usd = typeof value === "number" || textOf(value) ? Number(value) / unitsPerUsd : Number.NaN
  return usd >= 0 && usd <= MAX_STEP_USD ? usd : undefined
}

/** With the caller's own key, `cost` is only the router's fee, and the provider bills the rest. */
export const openRouterCost = (reply: JsonObject): number | undefined => {
  const cost = dollarsAt(reply, "usage.cost")
  if (cost === undefined || !objectOf(reply["usage"])["is_byok"]) return cost
  const upstream = dollarsAt(reply, "usage.cost_details.upstream_inference_cost")
  return upstream === undefined ? undefined : cost + upstream
}

/** With the caller's own key, `marketCost` is what the provider bills. */
export const vercelCost = (reply: JsonObject): number | undefined => {
  const cost = dollarsAt(reply, "providerMetadata.gateway.cost")
  return cost === undefined ? cost : Math.max(cost, dollarsAt(reply, "providerMetadata.gateway.marketCost") ?? 0)
}

export const xaiCost = (reply: JsonObject): number | undefined => dollarsAt(reply, "usage.cost_in_usd_ticks", 1e10)

/** What the host is known to report. It is the bill. */
export const reportedUsd = ({ costAt, costIn }: Host, reply: JsonObject): number | undefined =>
  costAt === undefined ? costIn?.(reply) : dollarsAt(reply, costAt)

/** A cost that a proxy may have passed on from the host behind it. The proxy can charge more, so this is only a floor. */
export const passedOnUsd = (reply: JsonObject): number | undefined =>
  openRouterCost(reply) ?? xaiCost(reply) ?? vercelCost(reply) ?? dollarsAt(reply, "usage.cost.total_cost")
