/** Amazon Bedrock's Converse. */
import * as Result from "effect/Result"
import { InputBound } from "../bounds/inputBound.ts"
import { imageTokensOf } from "../bounds/modelLimits.ts"
import { vocabulary } from "../bounds/vocabulary.ts"
import { countOf, type JsonObject, objectOf, objectsOf, partsOf, positiveOf, requiredCount, textOf } from "../json.ts"
import type { WireFormat } from "../wireFormat.ts"
import { boundContextEdits } from "./anthropicMessages.ts"
import { fitThinking, lowestLimitBeside } from "./thinkingBudget.ts"

/** Only the URL has the region prefix that sets the price. The ARN of a model or a built-in profile ends in its id. */
export const bedrockModelIn = (url: URL): string => {
  const id = /\/model\/(.+)\/[\w-]+\/?$/.exec(url.pathname)?.[1] ?? ""
  const decoded = Result.getOrElse(
    Result.try(() => decodeURIComponent(id)),
    () => id
  )
  return decoded.replace(/^arn:.*:(foundation-model|inference-profile)\//, "")
}

const standardTiers = new Set<unknown>([undefined, "default", "reserved", "standard"])

export const tierOf = (...names: ReadonlyArray<unknown>): string | undefined =>
  names.filter((name) => !standardTiers.has(name)).join(":") || undefined

const converseTier = (body: JsonObject) =>
  tierOf(objectOf(body["serviceTier"])["type"], objectOf(body["performanceConfig"])["latency"])

/** `anthropicBeta` is an option of the AI SDK, which leaves it in the request. */
const fields = vocabulary(
  "field",
  `modelId messages system inferenceConfig toolConfig additionalModelRequestFields additionalModelResponseFieldPaths
  requestMetadata projectIdentifier performanceConfig serviceTier outputConfig anthropicBeta`,
  "guardrailConfig promptVariables"
)

const modelFields = vocabulary(
  "model field",
  `thinking top_k anthropic_beta output_config tool_choice reasoning reasoning_effort reasoning_config reasoningConfig
  inferenceConfig context_management`
)

const blocks = vocabulary(
  "content block",
  `text json image document video audio toolUse toolResult reasoningContent citationsContent searchResult guardContent
  cachePoint toolAddition toolRemoval`
)

const tools = vocabulary("tool", "toolSpec cachePoint", "systemTool")

const textFormats = new Set<unknown>(["txt", "md", "csv", "html"])

export const bedrockConverse: WireFormat = {
  modelIn: bedrockModelIn,

  bound: (request, context) => {
    const input = new InputBound(context)
    const extra = objectOf(request["additionalModelRequestFields"])
    input.checkFields(request, fields)
    input.checkFields(extra, modelFields)
    const isEdited = boundContextEdits(input, extra["context_management"])
    const declared = objectsOf(objectOf(request["toolConfig"])["tools"])
    for (const tool of declared) input.checkFields(tool, tools)

    const contents = objectsOf(request["messages"]).map((message) => message["content"])
    const parts = partsOf([request["system"], ...contents].flat(), (part) => [objectOf(part["toolResult"])["content"]])
    for (const part of parts) {
      input.checkFields(part, blocks)
      const media = part["image"] ?? part["document"] ?? part["video"] ?? part["audio"]
      const source = objectOf(objectOf(media)["source"])
      const isText =
        source["text"] ?? source["content"] ?? (textFormats.has(objectOf(media)["format"]) && source["bytes"])
      if (part["image"]) input.addImage(source["bytes"], imageTokensOf(context.model))
      else if (media && !isText) input.addOpaque("a file", source["bytes"])
    }
    for (const { cachePoint: mark } of [...declared, ...parts]) if (mark) input.addCacheMark(mark)

    return {
      ...input.total(),
      outputLimit: positiveOf(objectOf(request["inferenceConfig"])["maxTokens"]),
      lowestOutputLimit: lowestLimitBeside(objectOf(extra["thinking"])["budget_tokens"]),
      varies: isEdited || parts.some((part) => part["toolAddition"]),
      answers: 1,
      tier: converseTier(request)
    }
  },

  messagesField: "messages",

  limitOutput: (request, tokens) => {
    const extra = request["additionalModelRequestFields"]
    return {
      ...request,
      inferenceConfig: { ...objectOf(request["inferenceConfig"]), maxTokens: tokens },
      additionalModelRequestFields: extra && fitThinking(objectOf(extra), "thinking", "budget_tokens", tokens)
    }
  },

  outputIn: (event) => [event["output"], objectOf(event["contentBlockDelta"])["delta"]],

  fold: (state, { messageStop, metadata }) => {
    if (messageStop) return { ...state, reply: objectOf(messageStop), answered: true }
    return metadata ? { reply: { ...state.reply, ...objectOf(metadata) }, final: true, ended: true } : state
  },

  read: (reply) => {
    const usage = objectOf(reply["usage"])
    const [cacheReadTokens, written] = [countOf(usage["cacheReadInputTokens"]), countOf(usage["cacheWriteInputTokens"])]
    const forAnHour = countOf(objectsOf(usage["cacheDetails"]).find(({ ttl }) => ttl === "1h")?.["inputTokens"])
    return {
      usages: [
        {
          // A prompt router says which model it chose.
          model: textOf(objectOf(objectOf(reply["trace"])["promptRouter"])["invokedModelId"])?.replace(/^.*\//, ""),
          inputTokens: requiredCount(usage["inputTokens"]) + cacheReadTokens + written,
          cacheReadTokens,
          cacheWriteTokens: written - forAnHour,
          cacheWriteHourTokens: forAnHour,
          outputTokens: requiredCount(usage["outputTokens"])
        }
      ],
      tier: converseTier(reply),
      cut: reply["stopReason"] === "max_tokens"
    }
  }
}
