/** The AI SDK's own call options and results, which is what it sends to the Vercel AI Gateway. */
import { BUILT_IN_TOOL_TOKENS, InputBound } from "../bounds/inputBound.ts"
import { imageTokensOf } from "../bounds/modelLimits.ts"
import { vocabulary } from "../bounds/vocabulary.ts"
import { countOf, type JsonObject, objectOf, objectsOf, partsOf, positiveOf, requiredCount, textOf } from "../json.ts"
import type { WireFormat } from "../wireFormat.ts"
import { boundContextEdits, clientToolTokens } from "./anthropicMessages.ts"
import { boundCacheSettings, tierOf } from "./openaiCommon.ts"
import { runsOnClient } from "./openaiResponses.ts"
import { fitThinking, lowestLimitBeside } from "./thinkingBudget.ts"

const fields = vocabulary(
  "field",
  `prompt maxOutputTokens temperature stopSequences topP topK presencePenalty frequencyPenalty responseFormat seed tools
  toolChoice includeRawChunks abortSignal headers reasoning providerOptions values dimensions`
)

/** The gateway's own options, then those that it passes on. The unbounded ones add context, calls or a dearer tier. */
const options = vocabulary(
  "provider option",
  `byok caching disallowPromptTraining experimental_streamingImageDecoding has headquarters idempotencyKey only order
  providerTimeouts quotaEntityId serviceTier sort tags user zeroDataRetention
  cacheControl dimensions disableParallelToolUse effort include instructions logitBias logprobs metadata
  outputDimensionality parallelToolCalls promptCacheKey promptCacheRetention reasoningEffort reasoningSummary
  safetyIdentifier safetySettings sendReasoning store strictJsonSchema structuredOutputMode structuredOutputs taskType
  textVerbosity thinking thinkingConfig toolStreaming includeWebSearchSources maxToolCalls reasoningEffortUpdate
  reasoningContext passThroughUnsupportedFiles textFormat truncation systemMessageMode forceReasoning allowedTools
  includePings midConversationSystemMessages taskBudget anthropicBeta responseModalities threshold audioTimestamp labels
  mediaResolution imageConfig retrievalConfig streamFunctionCallArguments promptCacheOptions contextManagement
  reasoningConfig reasoningFormat requestMetadata safePrompt documentImageLimit documentPageLimit`,
  `models conversation previousResponseId reasoningMode compactionTrigger thread
  mcpServers container speed inferenceGeo fallbacks safeguards compaction cachedContent continuationToken
  sharedRequestType requestType additionalModelRequestFields`
)

const partTypes = vocabulary(
  "content part",
  "text reasoning file reasoning-file tool-call tool-result tool-approval-response",
  "custom"
)

/** Adds the request's fields and options to `input`, and gives the options of every provider. */
const boundOptions = (input: InputBound, request: JsonObject): Array<JsonObject> => {
  const all = objectsOf(Object.values(objectOf(request["providerOptions"])))
  input.checkFields(request, fields)
  for (const each of all) input.checkFields(each, options)
  return all
}

/** Its id is a maker and that maker's type of tool, such as `anthropic.bash_20250124`. */
const boundBuiltInTool = (input: InputBound, tool: JsonObject): void => {
  const [maker, type = ""] = String(tool["id"]).split(".")
  const tokens = maker === "anthropic" ? clientToolTokens(type) : undefined
  if (tokens) input.add(tokens)
  else if (maker === "openai" && runsOnClient({ ...objectOf(tool["args"]), type })) input.add(BUILT_IN_TOOL_TOKENS)
  else input.addHostedTool(tool["id"] ?? tool["type"])
}

/** Where the options for Anthropic, Bedrock and Google each have a thinking budget. */
const budgets = [
  ["thinking", "budgetTokens"],
  ["reasoningConfig", "budgetTokens"],
  ["thinkingConfig", "thinkingBudget"]
] as const

const claudeBudgetIn = (owner: JsonObject): unknown =>
  objectOf(owner["thinking"] ?? owner["reasoningConfig"])["budgetTokens"]

const budgetIn = (owner: JsonObject): unknown =>
  budgets.map(([group, field]) => objectOf(owner[group])[field]).find(Boolean)

const fitBudget = (owner: JsonObject, limit: number): JsonObject =>
  budgets.reduce((fitted, [group, field]) => fitThinking(fitted, group, field, limit), owner)

export const aiGatewayLanguage: WireFormat = {
  modelIn: (_url, header) => header("ai-language-model-id"),
  omitsTier: true,

  bound: (request, context) => {
    const input = new InputBound(context)
    const all = boundOptions(input, request)
    const areEdited = all.map((each) => boundContextEdits(input, each["contextManagement"]))
    boundCacheSettings(
      input,
      all.map((each) => each["promptCacheOptions"])
    )
    const parts = partsOf(request["prompt"], (part) => {
      const output = objectOf(part["output"])
      return [part["content"], output["type"] === "content" && output["value"]]
    })
    for (const part of parts) {
      if (!part["role"]) input.check(part["type"], partTypes)
      const file = objectOf(part["data"])
      if (!part["data"] || file["type"] === "text") continue
      if (String(part["mediaType"]).startsWith("image")) input.addImage(file["data"], imageTokensOf(context.model))
      else {
        input.addOpaque("a file", file["data"])
        input.mayUse("audioInput", "videoInput")
      }
    }
    const tools = objectsOf(request["tools"])
    for (const tool of tools) if (tool["type"] !== "function") boundBuiltInTool(input, tool)
    input.mayUse("cacheWrite", "imageOutput")
    for (const owner of [request, ...tools, ...parts]) {
      const mark = objectOf(objectOf(owner["providerOptions"])["anthropic"])["cacheControl"]
      if (mark) input.addCacheMark(mark)
    }
    return {
      ...input.total(),
      outputLimit: positiveOf(request["maxOutputTokens"]),
      lowestOutputLimit: lowestLimitBeside(all.map(budgetIn).find(Boolean)),
      // The AI SDK adds Claude's thinking budget to the output limit.
      extraOutputTokens: Math.max(0, ...all.map((each) => positiveOf(claudeBudgetIn(each)) ?? 0)),
      varies: areEdited.includes(true),
      answers: 1,
      tier: all.map((each) => tierOf({ service_tier: each["serviceTier"] })).find(Boolean)
    }
  },

  messagesField: "prompt",

  limitOutput: (request, tokens) => {
    const given = Object.entries(objectOf(request["providerOptions"]))
    const fitted = given.map(([provider, each]) => [provider, fitBudget(objectOf(each), tokens)])
    return {
      ...request,
      maxOutputTokens: tokens,
      ...(given.length > 0 && { providerOptions: Object.fromEntries(fitted) })
    }
  },

  outputIn: (event) => [event["content"], event["delta"], event["input"]],

  fold: (state, event) => (event["type"] === "finish" ? { reply: event, final: true, ended: true } : state),

  read: (reply) => {
    const usage = objectOf(reply["usage"])
    const input = objectOf(usage["inputTokens"])
    return {
      usages: [
        {
          // Older versions of the protocol have plain numbers.
          inputTokens: requiredCount(input["total"] ?? usage["inputTokens"]),
          cacheReadTokens: countOf(input["cacheRead"] ?? usage["cachedInputTokens"]),
          cacheWriteTokens: countOf(input["cacheWrite"]),
          outputTokens: requiredCount(objectOf(usage["outputTokens"])["total"] ?? usage["outputTokens"])
        }
      ],
      cut: (objectOf(reply["finishReason"])["unified"] ?? reply["finishReason"]) === "length"
    }
  }
}

export const aiGatewayEmbeddings: WireFormat = {
  modelIn: (_url, header) => textOf(header("ai-model-id")),

  bound: (request, context) => {
    const input = new InputBound(context)
    boundOptions(input, request)
    return { ...input.total(), outputLimit: 0, answers: 1 }
  },

  read: (reply) => ({ usages: [{ inputTokens: requiredCount(objectOf(reply["usage"])["tokens"]), outputTokens: 0 }] })
}
