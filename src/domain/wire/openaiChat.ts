/** OpenAI Chat Completions, and the servers that copy it. */
import { HIDDEN_PROMPT_TOKENS, InputBound } from "./inputBound.ts"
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
} from "./json.ts"
import { imageTokensOf, isOpenAiModel } from "./modelLimits.ts"
import {
  boundCache,
  cacheUsage,
  fitRouterThinking,
  hostedTool,
  lowestOutputLimitOf,
  requestedTier,
  tierOf,
  wroteLongCache
} from "./openaiCommon.ts"
import { withPath } from "./tokenCount.ts"
import type { WireFormat } from "./wireFormat.ts"

const textParts = new Set<unknown>([undefined, "text", "refusal", "thinking", "redacted_thinking"])

/** OpenAI's own, then those of OpenRouter and xAI. */
const unboundedOptions = ["web_search_options", "plugins", "models", "search_parameters"]

const searchesByItself = (model: string | undefined): boolean => /-search-|deep-research|:online$/.test(model ?? "")

const limitFields = ["max_completion_tokens", "max_tokens"]

const wasCut = (choice: JsonObject): boolean => choice["finish_reason"] === "length"

const isUsageChunk = (event: JsonObject): boolean => Boolean(event["usage"]) && objectsOf(event["choices"]).length === 0

export const openaiChat: WireFormat = {
  modelOf: (request) => textOf(request["model"]),

  bound: (request, { model, bytes }) => {
    const input = new InputBound(bytes)
    const parts = partsOf(request["messages"], (part) => [part["content"]])
    for (const part of parts) {
      const type = part["role"] ? undefined : part["type"]
      const payload = objectOf(part[String(type)])
      if (type === "image_url")
        input.addImage(payload["url"] ?? part["image_url"], imageTokensOf(model, payload["detail"]))
      else if (type === "input_audio") input.addAudio(payload["data"], payload["format"])
      else if (!textParts.has(type)) input.addOpaque("a file", payload["file_data"])
      if (part["audio"]) input.addAudio(undefined, "stored")
      // Routers pass Anthropic's cache marks on.
      if (part["cache_control"]) input.mayUse("cacheWriteHour")
    }
    boundCache(input, request, parts)
    if (request["audio"]) input.mayUse("audioOutput")
    if (!isOpenAiModel(model)) input.mayUse("imageOutput")

    const tool = objectsOf(request["tools"]).find(({ type = "function" }) => type !== "function" && type !== "custom")
    input.addUnbounded(tool && hostedTool(tool))
    input.addUnbounded(searchesByItself(model) ? "a model that searches the web" : firstSet(request, unboundedOptions))

    // Given both, a server may honour either.
    const limits = limitFields.map((field) => positiveOf(request[field]) ?? 0)
    return {
      ...input.total(),
      ...requestedTier(request),
      outputLimit: Math.max(...limits) || undefined,
      lowestOutputLimit: lowestOutputLimitOf(request),
      // OpenRouter's `transforms` drop messages from a long prompt.
      varies: Boolean(request["transforms"]),
      answers: positiveOf(request["n"]) ?? 1,
      // The rejected part of a predicted output is billed as output.
      extraOutputTokens: request["prediction"] ? Buffer.byteLength(JSON.stringify(request["prediction"])) : 0
    }
  },

  messagesField: "messages",

  limitOutput: (request, tokens, { model, url }) => {
    const given = limitFields.filter((field) => positiveOf(request[field]))
    // OpenAI's reasoning models refuse the older field, and some compatible servers ignore the newer one.
    const isOpenAi = isOpenAiModel(model) || /(^|\.)(openai|azure)\.com$/.test(url.hostname)
    const fields = given.length > 0 ? given : [isOpenAi ? "max_completion_tokens" : "max_tokens"]
    const limits = fields.map((field) => [field, Math.min(tokens, positiveOf(request[field]) ?? tokens)])
    return { ...fitRouterThinking(request, tokens), ...Object.fromEntries(limits) }
  },

  // This API cannot count, but Responses can count the same texts for the same model. The rest keeps its bound.
  countRequest: (request, context) => {
    const { input } = openaiChat.bound(request, context)
    const texts = partsOf(request["messages"], (part) => [part["content"]]).flatMap(
      (part) => textOf(part["content"]) ?? textOf(part["text"]) ?? []
    )
    if (!isOpenAiModel(context.model) || input.opaque || texts.length === 0) return undefined
    const textBytes = texts.reduce((sum, text) => sum + Buffer.byteLength(JSON.stringify(text)), 0)
    return {
      url: withPath(context.url, /chat\/completions\/?$/, "responses/input_tokens"),
      body: { model: context.model, input: texts.map((content) => ({ role: "user", content })) },
      uncountedTokens: input.tokens - HIDDEN_PROMPT_TOKENS - textBytes
    }
  },

  usageOption: {
    add: (request) => {
      const options = objectOf(request["stream_options"])
      if (!request["stream"] || options["include_usage"]) return undefined
      return { ...request, stream_options: { ...options, include_usage: true } }
    },
    isAnswer: isUsageChunk
  },

  outputIn: (event) =>
    objectsOf(event["choices"]).map((choice) => ({ ...objectOf(choice["delta"] ?? choice["message"]), role: null })),

  fold: ({ reply, final }, event) => {
    const finished = objectsOf(event["choices"]).filter((choice) => choice["finish_reason"])
    return {
      reply: {
        model: textOf(event["model"]) ?? reply["model"],
        service_tier: event["service_tier"] ?? reply["service_tier"],
        usage: event["usage"] ?? reply["usage"],
        choices: finished.length === 0 || objectsOf(reply["choices"]).some(wasCut) ? reply["choices"] : finished
      },
      answered: finished.length > 0 || reply["choices"] !== undefined,
      // Some servers put a running total on every chunk.
      final: event["usage"] ? isUsageChunk(event) || finished.length > 0 || reply["choices"] !== undefined : final
    }
  },

  read: (reply) => {
    const model = textOf(reply["model"])
    const usage = objectOf(reply["usage"])
    const details = objectOf(usage["prompt_tokens_details"])
    // Some compatible servers do not count, and report zeros.
    const inputTokens =
      usage["prompt_tokens"] || usage["completion_tokens"] ? requiredCount(usage["prompt_tokens"]) : Number.NaN
    const cache = cacheUsage(details)
    const audioTokens = countOf(details["audio_tokens"])
    // Whether cached tokens were audio is not reported, so as few as possible are taken to be.
    const cachedAudioInputTokens = Math.max(0, Math.min(audioTokens, audioTokens + cache.cacheReadTokens - inputTokens))
    return {
      usages: [
        {
          model,
          inputTokens,
          ...cache,
          cacheReadTokens: cache.cacheReadTokens - cachedAudioInputTokens,
          audioInputTokens: audioTokens - cachedAudioInputTokens,
          cachedAudioInputTokens,
          // Some compatible servers count reasoning only in the total.
          outputTokens: Math.max(
            requiredCount(usage["completion_tokens"]),
            countOf(usage["total_tokens"]) - inputTokens
          ),
          audioOutputTokens: countOf(objectOf(usage["completion_tokens_details"])["audio_tokens"])
        }
      ],
      tier: tierOf(reply),
      cut: objectsOf(reply["choices"]).some(wasCut),
      hiddenFees: searchesByItself(model) || wroteLongCache(details)
    }
  }
}
