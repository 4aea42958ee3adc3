/** What OpenAI's Chat Completions and Responses have in common. */
import type { InputBound } from "../bounds/inputBound.ts"
import { proxyFields } from "../bounds/vocabulary.ts"
import { countOf, type JsonObject, objectOf, textOf } from "../json.ts"
import { fitThinking, lowestLimitBeside } from "./thinkingBudget.ts"

/** The fields that both APIs have, and those that compatible servers add to either. */
export const commonFields = `model metadata moderation parallel_tool_calls prompt_cache_key prompt_cache_options
  prompt_cache_retention safety_identifier service_tier store stream stream_options temperature tool_choice tools
  top_logprobs top_p user frequency_penalty presence_penalty seed reasoning thinking cache_control top_k top_a min_p
  repetition_penalty chat_template_kwargs enable_thinking ${proxyFields}`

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

/** Any prompt may be written to the cache. */
export const boundCache = (input: InputBound, request: JsonObject, parts: ReadonlyArray<JsonObject>): void => {
  input.mayUse("cacheWrite")
  // Routers pass Anthropic's cache marks on.
  if (request["cache_control"] || parts.some((part) => part["cache_control"])) input.mayUse("cacheWriteHour")
  boundCacheSettings(input, [request["prompt_cache_options"], ...parts.map((part) => part["prompt_cache_breakpoint"])])
}

/** The price of keeping a prompt for 12 hours is not listed. */
export const boundCacheSettings = (input: InputBound, settings: ReadonlyArray<unknown>): void => {
  if (settings.some((setting) => objectOf(setting)["ttl"] === "12h"))
    input.addUnbounded("a 12-hour prompt cache", "12h")
}

export const cacheUsage = (details: JsonObject) => ({
  cacheReadTokens: countOf(details["cached_tokens"]),
  cacheWriteTokens: countOf(details["cache_write_tokens"])
})

export const wroteLongCache = (details: JsonObject): boolean =>
  countOf(objectOf(details["cache_write_tokens_details"])["ttl_12h_tokens"]) > 0
