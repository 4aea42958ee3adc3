/** Prices a usage report. */
import * as Effect from "effect/Effect"
import { toNanoUsd } from "../../domain/money.ts"
import { costNanoUsd, lacksFee } from "../../domain/price.ts"
import { type Bill, billOf } from "../../domain/quote.ts"
import { hasTokens, type Usage } from "../../domain/usage.ts"
import type { PriceQuery } from "../../services/Pricing.ts"
import type { SessionState } from "../state/SessionState.ts"

export type Pricer = Pick<SessionState, "clock" | "pricing">

export const priceOf = ({ clock, pricing }: Pricer, query: Omit<PriceQuery, "atMillis">) =>
  Effect.flatMap(clock.wallMillis, (atMillis) => pricing.priceOf({ ...query, atMillis }))

/** Gives nothing if the report does not settle the cost. `stepModel` stands in if the report names no model. */
export const costOf = (
  usage: Usage,
  stepModel: string | undefined,
  pricer: Pricer
): Effect.Effect<number | undefined> => {
  if (usage.usd !== undefined) return Effect.succeed(toNanoUsd(usage.usd))
  const model = usage.model ?? stepModel
  if (model === undefined || !hasTokens(usage)) return Effect.undefined
  return Effect.map(priceOf(pricer, { model, inputTokens: usage.inputTokens ?? 0 }), (price) =>
    price && !lacksFee(price, usage) ? costNanoUsd(price, usage) : undefined
  )
}

export const billFor = (usage: Usage, fallback: Bill, pricer: Pricer): Effect.Effect<Bill> =>
  Effect.mapEager(costOf(usage, fallback.model, pricer), (nanoUsd) => billOf(usage, nanoUsd, fallback))
