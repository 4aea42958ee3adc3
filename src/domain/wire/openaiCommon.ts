/** What OpenAI's Chat Completions and Responses have in common. */
import { quote } from "../util/text.ts"
import type { InputBound } from "./inputBound.ts"
import { countOf, type JsonObject, objectOf, textOf } from "./json.ts"
import { fitThinking, lowestLimitBeside } from "./thinkingBudget.ts"

/** `scale` is prepaid capacity, which is booked at the standard price. The last two are compatible servers' words. */
const standardTiers = new Set<unknown>(["default", "auto", "scale", "standard", "on_demand"])

export const tierOf = (body: JsonObject): string | undefined =>
  standardTiers.has(body["service_tier"]) ? undefined : textOf(body["service_tier"])

/** With `auto`, which is the default, a project setting can choose the priority tier. */
export const requestedTier = (request: JsonObject) =>
  (request["service_tier"] ?? "auto") === "auto" ? { accountTier: "priority" } : { tier: tierOf(request) }

/** OpenAI has no thinking budget, but routers take one as `reasoning.max_tokens`, or pass Anthropic's on. */
export const lowestOutputLimitOf = (request: JsonObject): number | undefined =>
  lowestLimitBeside(objectOf(request["reasoning"])["max_tokens"] ?? objectOf(request["thinking"])["budget_tokens"])

export const fitRouterThinking = (request: JsonObject, limit: number): JsonObject =>
  fitThinking(fitThinking(request, "reasoning", "max_tokens", limit), "thinking", "budget_tokens", limit)

export const hostedTool = (tool: JsonObject): string => `the hosted tool ${quote(textOf(tool["type"]) ?? "")}`

/** Any prompt may be written to the cache. The price of keeping one for 12 hours is not listed. */
export const boundCache = (input: InputBound, request: JsonObject, parts: ReadonlyArray<JsonObject>): void => {
  input.mayUse("cacheWrite")
  const settings = [request["prompt_cache_options"], ...parts.map((part) => part["prompt_cache_breakpoint"])]
  if (settings.some((setting) => objectOf(setting)["ttl"] === "12h")) input.addUnbounded("a 12-hour prompt cache")
}

export const cacheUsage = (details: JsonObject) => ({
  cacheReadTokens: countOf(details["cached_tokens"]),
  cacheWriteTokens: countOf(details["cache_write_tokens"])
})

export const wroteLongCache = (details: JsonObject): boolean =>
  countOf(objectOf(details["cache_write_tokens_details"])["ttl_12h_tokens"]) > 0
