/** OpenAI Chat Completions, and the servers that copy it. */
import { HIDDEN_PROMPT_TOKENS, InputBound } from "../bounds/inputBound.ts"
import { imageTokensOf, isOpenAiModel } from "../bounds/modelLimits.ts"
import { withPath } from "../bounds/tokenCount.ts"
import { routerFields, type Vocabulary, vocabulary } from "../bounds/vocabulary.ts"
import {
  countOf,
  type JsonObject,
  objectOf,
  objectsOf,
  partsOf,
  positiveOf,
  requiredCount,
  textOf,
  words
} from "../json.ts"
import type { RequestContext, WireFormat } from "../wireFormat.ts"
import { compatibleFields } from "./compatibleFields.ts"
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

const fields = vocabulary(
  "field",
  `${commonFields} ${compatibleFields} messages audio function_call functions logit_bias logprobs max_completion_tokens
  max_tokens modalities n prediction reasoning_effort response_format stop verbosity extra_body`,
  `${routerFields} web_search_options search_parameters data_sources safety_model fallbacks best_of`
)

/** Gemini takes its own settings under `extra_body.google`. */
const extraFields = vocabulary(
  "extra field",
  "google thinking_config thought_tag_marker safety_settings",
  "cached_content"
)

/** The Vercel AI Gateway takes these under `providerOptions.gateway`. */
const gatewayOptions = vocabulary(
  "provider option",
  "gateway order only sort user tags zeroDataRetention disallowPromptTraining",
  "models"
)

/** Checks the fields of `group`, and of the one inside it. */
const checkNested = (input: InputBound, group: unknown, inner: string, names: Vocabulary): void => {
  if (group) input.checkFields({ ...objectOf(group), ...objectOf(objectOf(group)[inner]) }, names)
}

const fileParts = "file document_url video_url audio_url"

const partTypes = vocabulary(
  "content part",
  `text refusal thinking redacted_thinking reasoning image_url input_audio ${fileParts}`
)

const isFile = new Set<unknown>(words(fileParts))

const searchesByItself = (model: string | undefined): boolean => /-search-|deep-research|:online$/.test(model ?? "")

/** OpenAI's reasoning models refuse the older field, and some compatible servers ignore the newer one. */
const limitFieldsOf = ({ limitFields, model }: RequestContext): ReadonlyArray<string> =>
  limitFields ??
  (isOpenAiModel(model) ? ["max_completion_tokens", "max_tokens"] : ["max_tokens", "max_completion_tokens"])

const wasCut = (choice: JsonObject): boolean => choice["finish_reason"] === "length"

const isUsageChunk = (event: JsonObject): boolean => Boolean(event["usage"]) && objectsOf(event["choices"]).length === 0

export const openaiChat: WireFormat = {
  bound: (request, context) => {
    const { model } = context
    const input = new InputBound(context)
    input.checkFields(request, fields)
    checkNested(input, request["extra_body"], "google", extraFields)
    checkNested(input, request["providerOptions"], "gateway", gatewayOptions)
    const parts = partsOf(request["messages"], (part) => [part["content"]])
    for (const part of parts) {
      const type = part["role"] ? undefined : part["type"]
      const payload = objectOf(part[String(type)])
      if (type === "image_url")
        input.addImage(payload["url"] ?? part["image_url"], imageTokensOf(model, payload["detail"]))
      else if (type === "input_audio") input.addAudio(payload["data"], payload["format"])
      else if (isFile.has(type)) input.addOpaque("a file", payload["file_data"])
      else if (type !== undefined) input.check(type, partTypes)
      if (part["audio"]) input.addAudio(undefined, "stored")
    }
    boundCache(input, request, parts)
    if (request["audio"]) input.mayUse("audioOutput")
    if (!isOpenAiModel(model)) input.mayUse("imageOutput")

    for (const { type = "function" } of objectsOf(request["tools"]))
      if (type !== "function" && type !== "custom") input.addHostedTool(type)
    if (searchesByItself(model)) input.addUnbounded("a model that searches the web", model)

    // Given both, a server may honour either.
    const limits = limitFieldsOf(context).map((field) => positiveOf(request[field]) ?? 0)
    return {
      ...input.total(),
      ...requestedTier(request),
      outputLimit: Math.max(...limits) || undefined,
      lowestOutputLimit: lowestOutputLimitOf(request),
      // A router's `transforms` drop messages from a long prompt.
      varies: Boolean(request["transforms"]),
      answers: positiveOf(request["n"]) ?? 1,
      // The rejected part of a predicted output is billed as output.
      extraOutputTokens: request["prediction"] ? Buffer.byteLength(JSON.stringify(request["prediction"])) : 0
    }
  },

  messagesField: "messages",

  limitOutput: (request, tokens, context, otherField) => {
    const obeyed = limitFieldsOf(context)
    const given = obeyed.filter((field) => positiveOf(request[field]))
    const written = given.length > 0 ? given : [obeyed.at(otherField ? -1 : 0)!]
    const limits = written.map((field) => [field, Math.min(tokens, positiveOf(request[field]) ?? tokens)])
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

  fold: (state, event) => {
    const { reply, final } = state
    const usage = event["usage"] ?? objectOf(event["x_groq"])["usage"]
    const finished = objectsOf(event["choices"]).filter((choice) => choice["finish_reason"])
    const model = textOf(event["model"]) ?? reply["model"]
    const tier = event["service_tier"] ?? reply["service_tier"]
    if (!usage && finished.length === 0 && model === reply["model"] && tier === reply["service_tier"]) return state
    return {
      reply: {
        // A host's cost comes in the same event as the usage.
        ...(usage ? event : reply),
        model,
        service_tier: tier,
        usage: usage ?? reply["usage"],
        choices: finished.length === 0 || objectsOf(reply["choices"]).some(wasCut) ? reply["choices"] : finished
      },
      answered: finished.length > 0 || reply["choices"] !== undefined,
      // Some servers put a running total on every chunk.
      final: usage ? isUsageChunk(event) || finished.length > 0 || reply["choices"] !== undefined : final
    }
  },

  read: (reply) => {
    const model = textOf(reply["model"])
    const usage = objectOf(reply["usage"])
    const details = objectOf(usage["prompt_tokens_details"])
    // Some compatible servers do not count, and report zeros.
    const promptTokens =
      usage["prompt_tokens"] || usage["completion_tokens"] ? requiredCount(usage["prompt_tokens"]) : Number.NaN
    const cache = cacheUsage(details)
    // Some count cached tokens beside the prompt's, which shows only when there are more of them.
    const inputTokens = promptTokens + (cache.cacheReadTokens > promptTokens ? cache.cacheReadTokens : 0)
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
