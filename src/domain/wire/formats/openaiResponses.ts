/** OpenAI Responses. */
import { BUILT_IN_TOOL_TOKENS, InputBound } from "../bounds/inputBound.ts"
import { imageTokensOf, isOpenAiModel } from "../bounds/modelLimits.ts"
import { countFields, withPath } from "../bounds/tokenCount.ts"
import { routerFields, vocabulary } from "../bounds/vocabulary.ts"
import { countOf, type JsonObject, objectOf, objectsOf, partsOf, positiveOf, requiredCount, textOf } from "../json.ts"
import type { KnownSize, RequestContext, WireFormat } from "../wireFormat.ts"
import {
  boundCache,
  cacheUsage,
  commonFields,
  fitRouterThinking,
  lowestOutputLimitOf,
  requestedTier,
  tierOf,
  wroteLongCache
} from "./openaiCommon.ts"

/** A stored prompt can bring hosted tools, and the other unbounded ones make further calls. */
const fields = vocabulary(
  "field",
  `${commonFields} input instructions include text truncation max_output_tokens max_tool_calls background
  background_options conversation previous_response_id access_programs image storage_routing client_metadata betas`,
  `${routerFields} prompt context_management multi_agent profile skills`
)

const hostedCalls = "file_search web_search image_generation code_interpreter mcp"
const answeredCalls =
  "function custom_tool computer shell local_shell apply_patch clock multi_agent video_metadata video_read"

/** The record of an earlier call of a hosted tool runs nothing. */
const itemTypes = vocabulary(
  "input item",
  `message agent_message reasoning item_reference compaction additional_tools configuration_update tool_search_call
  tool_search_output mcp_list_tools mcp_approval_request mcp_approval_response program program_output reasoning_deadline
  compaction_trigger current_time_reminder input_text output_text text refusal reasoning_text summary_text encrypted_content input_image
  computer_screenshot input_audio input_file input_video ${hostedCalls.replace(/\w+/g, "$&_call")}
  ${answeredCalls.replace(/\w+/g, "$&_call $&_call_output")}`
)

/** A request that ends in `compaction_trigger` is answered with a summary. OpenAI refuses a lower output limit for it. */
const LOWEST_COMPACTION_TOKENS = 20_000

/** Input items can add tools too, and a namespace holds more. */
const toolsIn = (owner: JsonObject): Array<JsonObject> => {
  const { add, replace } = objectOf(owner["tools"])
  const changes = objectsOf([add, replace].flat()).map((change) => objectOf(change["definition"] ?? change))
  return [...objectsOf(owner["tools"]), ...changes].flatMap((tool) =>
    tool["type"] === "namespace" ? toolsIn(tool) : [tool]
  )
}

/** With a larger budget of tokens, one search can bring in far more than usual. */
const isPlainSearch = (tool: JsonObject): boolean =>
  String(tool["type"]).startsWith("web_search") && !tool["return_token_budget"]

const declaredTools = new Set<unknown>(["function", "custom"])
const clientTools = new Set<unknown>(["computer", "computer_use_preview", "local_shell", "apply_patch"])

/** Anything else, known to us or not, is taken to run on OpenAI's side. */
export const runsOnClient = (tool: JsonObject): boolean =>
  clientTools.has(tool["type"]) ||
  (tool["type"] === "shell" && (objectOf(tool["environment"])["type"] ?? "local") === "local") ||
  ((tool["type"] === "tool_search" || tool["type"] === "video_read") && tool["execution"] === "client")

const boundPart = (input: InputBound, part: JsonObject, { model, recall }: RequestContext): void => {
  const id = textOf(part["id"])
  // An id alone is a reference too.
  const type = textOf(part["type"]) ?? (id && !part["role"] ? "item_reference" : "")
  if (type !== "") input.check(type, itemTypes)
  if (type === "input_image" || type === "computer_screenshot")
    input.addImage(part["image_url"], imageTokensOf(model, part["detail"]))
  else if (type === "input_audio") input.addAudio(objectOf(part[type])["data"], objectOf(part[type])["format"])
  else if (type === "input_file" || type.includes("video")) input.addOpaque("a file", part["file_data"])
  else if (id && /^(item_reference|reasoning|image_generation_call|\w+_search_call)$/.test(type)) {
    const stored = recall(id)
    if (stored || !part["encrypted_content"]) input.addStored(stored, "a stored item that was not metered here")
  }
}

const countedFields = [
  "model",
  "input",
  "instructions",
  "previous_response_id",
  "tools",
  "tool_choice",
  "parallel_tool_calls",
  "personality",
  "reasoning",
  "text",
  "truncation"
]

const feesNotShown = /^(image_generation|code_interpreter)_call$/

const endEvents = new Set<unknown>(["response.completed", "response.incomplete", "response.failed"])

export const openaiResponses: WireFormat = {
  bound: (request, context) => {
    const input = new InputBound(context)
    input.checkFields(request, fields)
    const parts = partsOf(request["input"], (part) => [part["content"], part["output"]])
    for (const part of parts) boundPart(input, part, context)
    boundCache(input, request, parts)

    const previous = textOf(request["previous_response_id"])
    if (previous) input.addStored(context.recall(previous), "a stored response that was not metered here")
    if (request["conversation"]) input.addOpaque("a stored conversation")

    const searches = { limit: positiveOf(request["max_tool_calls"]), repeatsOutput: false }
    // A router, which has the maker in a model's name, may run the searches itself.
    const obeysToolLimit = isOpenAiModel(context.model) && !context.model.includes("/")
    const owners = parts.filter((part) => part["tools"] && part["type"] !== "mcp_list_tools")
    for (const tool of [request, ...owners].flatMap(toolsIn)) {
      if (runsOnClient(tool)) input.add(BUILT_IN_TOOL_TOKENS)
      else if (!declaredTools.has(tool["type"]))
        input.addHostedTool(tool["type"], isPlainSearch(tool) && obeysToolLimit ? searches : undefined)
    }
    if ([request, ...parts].some((owner) => objectOf(owner["reasoning"])["mode"] === "pro"))
      input.addUnbounded("pro reasoning", "pro")
    if (context.model.endsWith(":online")) input.addUnbounded("a model that searches the web", context.model)

    const compacts = parts.some((part) => part["type"] === "compaction_trigger")
    return {
      ...input.total(),
      ...requestedTier(request),
      outputLimit: positiveOf(request["max_output_tokens"]),
      lowestOutputLimit: compacts ? LOWEST_COMPACTION_TOKENS : lowestOutputLimitOf(request),
      varies: Boolean(request["conversation"]) || request["truncation"] === "auto",
      answers: 1
    }
  },

  messagesField: "input",

  limitOutput: (request, tokens) => ({ ...fitRouterThinking(request, tokens), max_output_tokens: tokens }),

  limitSearches: (request, searches) => ({ ...request, max_tool_calls: searches }),

  // A stored conversation can grow between the count and the call.
  countRequest: (request, { url, model }) =>
    isOpenAiModel(model) && !request["conversation"]
      ? { url: withPath(url, /\/?$/, "/input_tokens"), ...countFields(request, countedFields) }
      : undefined,

  // An item that has begun counts too, since reasoning has no deltas.
  outputIn: (event) => [event["output"], event["delta"], { type: objectOf(event["item"])["type"] }],

  fold: (state, event) =>
    endEvents.has(event["type"]) ? { reply: objectOf(event["response"]), final: true, ended: true } : state,

  pendingId: (reply) =>
    reply["status"] === "queued" || reply["status"] === "in_progress" ? textOf(reply["id"]) : undefined,

  read: (reply) => {
    const usage = objectOf(reply["usage"])
    const details = objectOf(usage["input_tokens_details"])
    const [inputTokens, outputTokens] = [requiredCount(usage["input_tokens"]), requiredCount(usage["output_tokens"])]
    const items = objectsOf(reply["output"])
    const calls = (type: string) => items.filter((item) => item["type"] === type)
    // Opening a page, or finding text in one, is not a search.
    const searches = calls("web_search_call").filter(
      (call) => (objectOf(call["action"])["type"] ?? "search") === "search"
    )

    const source = String(reply["id"] ?? items[0]?.["id"])
    const everything: KnownSize = { tokens: inputTokens + outputTokens, source }
    // What a hosted tool found was input, and comes back with its item.
    const output: KnownSize = items.some((item) => String(item["type"]).endsWith("_search_call"))
      ? everything
      : { tokens: outputTokens, source: `${source} output` }
    const withId = (owner: JsonObject, stored: KnownSize) =>
      textOf(owner["id"]) ? [[String(owner["id"]), stored] as const] : []

    return {
      usages: [
        {
          model: textOf(reply["model"]),
          inputTokens,
          outputTokens,
          ...cacheUsage(details),
          webSearches: countOf(
            objectOf(objectOf(reply["tool_usage"])["web_search"])["num_requests"] ?? searches.length
          ),
          fileSearches: calls("file_search_call").length
        }
      ],
      tier: tierOf(reply),
      cut: objectOf(reply["incomplete_details"])["reason"] === "max_output_tokens",
      hiddenFees:
        wroteLongCache(details) ||
        items.some((item) => feesNotShown.test(String(item["type"])) || objectOf(item["environment"])["container_id"]),
      stored: [...withId(reply, everything), ...items.flatMap((item) => withId(item, output))]
    }
  }
}
