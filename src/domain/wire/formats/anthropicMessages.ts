/** Anthropic Messages. */
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import type { ModelUsage } from "../../usage.ts"
import { BUILT_IN_TOOL_TOKENS, BUILT_IN_TOOLSET_TOKENS, InputBound } from "../bounds/inputBound.ts"
import { imageTokensOf } from "../bounds/modelLimits.ts"
import { countFields, withPath } from "../bounds/tokenCount.ts"
import { proxyFields, routerFields, vocabulary } from "../bounds/vocabulary.ts"
import {
  countOf,
  firstSet,
  type JsonObject,
  objectOf,
  objectsOf,
  partsOf,
  positiveOf,
  requiredCount,
  textOf
} from "../json.ts"
import type { WireFormat } from "../wireFormat.ts"
import { fitThinking, lowestLimitBeside } from "./thinkingBudget.ts"

/** With an unbounded one, a request is several model calls, and `max_tokens` limits only each of them. */
const fields = vocabulary(
  "field",
  `model messages system max_tokens tools tool_choice thinking stream stop_sequences temperature top_k top_p metadata
  cache_control context_management output_config output_format service_tier speed inference_geo thread resumption
  diagnostics billing_policy fallback_credit_token server_timeout_minutes user_profile_id workspace_id betas
  anthropic_version anthropic_beta stream_options user ${proxyFields}`,
  `${routerFields} container fallbacks compaction mcp_servers`
)

/** The result of an earlier call of a server tool runs nothing. */
const serverTools =
  "web_search web_fetch advisor code_execution bash_code_execution text_editor_code_execution tool_search mcp"

const blockTypes = vocabulary(
  "content block",
  `text image document search_result thinking redacted_thinking tool_use tool_result tool_reference tool_addition
  tool_removal browser_state server_tool_use mcp_tool_use mcp_tool_listing container_upload compaction fallback
  ${serverTools.replace(/\w+/g, "$&_tool_result")}`
)

/** What a built-in tool that runs on the client adds to the prompt. It gives nothing for any other. */
export const clientToolTokens = (type: string): number | undefined => {
  if (!/^(bash|text_editor|computer|memory|browser|wait)_(toolset_)?\d{8}$/.test(type)) return undefined
  return type.includes("toolset") ? BUILT_IN_TOOLSET_TOKENS : BUILT_IN_TOOL_TOKENS
}

/** Clearing old content is free, but compaction is a further model call. It gives whether the prompt can vary. */
export const boundContextEdits = (input: InputBound, management: unknown): boolean => {
  const types = objectsOf(objectOf(management)["edits"] ?? management).map((edit) => String(edit["type"]))
  if (types.some((type) => !type.startsWith("clear_"))) input.addUnbounded("compaction", "compaction")
  return types.some((type) => !type.startsWith("clear_thinking"))
}

/** Later versions filter their results by running code, which takes further model calls. */
const isPlainSearch = (tool: JsonObject): boolean =>
  tool["type"] === "web_search_20250305" ||
  (String(tool["type"]).startsWith("web_search_") && String(tool["allowed_callers"]) === "direct")

const boundTool = (input: InputBound, tool: JsonObject, canLimit: boolean): void => {
  const type = textOf(tool["type"]) ?? "custom"
  const searches = { limit: positiveOf(tool["max_uses"]), repeatsOutput: true }
  const tokens = clientToolTokens(type)
  if (tokens) input.add(tokens)
  else if (type !== "custom") input.addHostedTool(type, canLimit && isPlainSearch(tool) ? searches : undefined)
}

/** Fast mode and inference kept in the US each cost more, and they stack. */
const tierOf = (fields: JsonObject): string | undefined =>
  [fields["speed"] === "fast" && "fast", fields["inference_geo"] === "us" && "us"].filter(Boolean).join(":") ||
  undefined

const usageOf = (usage: JsonObject, model: string | undefined): ModelUsage => {
  const cacheReadTokens = countOf(usage["cache_read_input_tokens"])
  const written = countOf(usage["cache_creation_input_tokens"])
  const split = objectOf(usage["cache_creation"])
  // A stream gives the split only at its start. Later writes are taken to be for an hour if any earlier one was.
  const forAnHour =
    countOf(split["ephemeral_1h_input_tokens"]) > 0
      ? Math.max(0, written - countOf(split["ephemeral_5m_input_tokens"]))
      : 0
  return {
    model: textOf(usage["model"]) ?? model,
    inputTokens: requiredCount(usage["input_tokens"]) + cacheReadTokens + written,
    cacheReadTokens,
    cacheWriteTokens: written - forAnHour,
    cacheWriteHourTokens: forAnHour,
    outputTokens: requiredCount(usage["output_tokens"])
  }
}

/** In a stream, later counts replace those of the start, and are never added to them. */
export const latestUsage = (earlier: unknown, later: unknown): JsonObject => ({
  ...objectOf(earlier),
  ...Record.filter(objectOf(later), Predicate.isNotNullish)
})

const documentIn = (result: JsonObject): unknown =>
  objectsOf([objectOf(result["content"])["content"]]).filter(({ type }) => type === "document")

const countedFields = [
  "model",
  "messages",
  "system",
  "tools",
  "tool_choice",
  "thinking",
  "context_management",
  "output_config",
  "output_format"
]

const storedThread = (request: JsonObject) => firstSet(request, ["thread", "resumption"])

export const anthropicMessages: WireFormat = {
  bound: (request, context) => {
    const { model } = context
    const input = new InputBound(context)
    input.checkFields(request, fields)
    const tools = objectsOf(request["tools"])
    const parts = partsOf([request["system"], request["messages"]].flat(), (part) => [
      // What a server tool returned has types of its own, and is all in the request.
      String(part["type"]).endsWith("_tool_result") ? documentIn(part) : part["content"],
      objectOf(part["source"])["content"]
    ])
    for (const part of parts) {
      if (!part["role"]) input.check(part["type"], blockTypes)
      const added = objectOf(part["tool"])["definition"]
      if (added) boundTool(input, objectOf(added), false)
      const source = objectOf(part["source"])
      const isText = source["type"] === "text" || source["type"] === "content"
      if (part["type"] === "image") input.addImage(source["data"], imageTokensOf(model))
      else if (part["type"] === "document" && !isText) input.addOpaque("a document", source["data"])
    }
    for (const { cache_control: mark } of [request, ...tools, ...parts]) if (mark) input.addCacheMark(mark)
    if (storedThread(request)) input.addOpaque("a stored thread")

    for (const tool of tools) boundTool(input, tool, /^claude/i.test(model))
    const isEdited = boundContextEdits(input, request["context_management"])

    return {
      ...input.total(),
      outputLimit: request["max_tokens"] === 0 ? 0 : positiveOf(request["max_tokens"]),
      lowestOutputLimit: lowestLimitBeside(objectOf(request["thinking"])["budget_tokens"]),
      varies: isEdited || Boolean(storedThread(request)),
      answers: 1,
      tier: tierOf(request),
      // A workspace can keep inference in the US by default.
      ...(!request["inference_geo"] && { accountTier: tierOf({ ...request, inference_geo: "us" })! })
    }
  },

  messagesField: "messages",

  limitOutput: (request, tokens) => ({
    ...fitThinking(request, "thinking", "budget_tokens", tokens),
    max_tokens: tokens
  }),

  limitSearches: (request, searches) => ({
    ...request,
    tools: objectsOf(request["tools"]).map((tool) => (isPlainSearch(tool) ? { ...tool, max_uses: searches } : tool))
  }),

  // A server that copies this API for another maker's model may only estimate.
  countRequest: (request, { url, model }) =>
    /claude/i.test(model) && !storedThread(request)
      ? { url: withPath(url, /\/?$/, "/count_tokens"), ...countFields(request, countedFields) }
      : undefined,

  outputIn: (event) => [event["content"], event["content_block"], { ...objectOf(event["delta"]), type: null }],

  fold: (state, event) => {
    if (event["type"] === "message_start") return { reply: objectOf(event["message"]), final: false }
    if (event["type"] === "message_stop") return { ...state, ended: true }
    if (event["type"] !== "message_delta") return state
    const usage = latestUsage(state.reply["usage"], event["usage"])
    const reply = { ...state.reply, usage, stop_reason: objectOf(event["delta"])["stop_reason"] }
    return { reply, final: Boolean(event["usage"]) }
  },

  read: (reply) => {
    const usage = objectOf(reply["usage"])
    // Compaction and an advisor are left out of the top-level counts, and an advisor is another model.
    const iterations = objectsOf(usage["iterations"])
    const [first, ...rest] = (iterations.length > 0 ? iterations : [usage]).map((each) =>
      usageOf(each, textOf(reply["model"]))
    )
    return {
      usages: [{ ...first, webSearches: countOf(objectOf(usage["server_tool_use"])["web_search_requests"]) }, ...rest],
      tier: tierOf(usage),
      cut: reply["stop_reason"] === "max_tokens"
    }
  }
}
