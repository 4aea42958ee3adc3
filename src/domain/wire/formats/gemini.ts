/** Gemini's `generateContent` and embeddings, on the Gemini API and on Vertex AI. */
import * as Predicate from "effect/Predicate"
import * as String from "effect/String"
import type { ModelUsage } from "../../usage.ts"
import { BUILT_IN_TOOLSET_TOKENS, InputBound } from "../bounds/inputBound.ts"
import { imageTokensOf } from "../bounds/modelLimits.ts"
import { countFields, withPath } from "../bounds/tokenCount.ts"
import { vocabulary } from "../bounds/vocabulary.ts"
import { countOf, type JsonObject, objectOf, objectsOf, partsOf, positiveOf, requiredCount, textOf } from "../json.ts"
import type { RequestContext, WireFormat } from "../wireFormat.ts"
import { fitThinking, lowestLimitBeside } from "./thinkingBudget.ts"

/** Of the few names that this module asks for, in every part of every message. */
const snakeCases: Record<string, string> = {}
const inSnakeCase = (name: string): string => (snakeCases[name] ??= String.camelToSnake(name))

/** A request may spell any field in snake case. This gives the spelling that it used. */
const keyIn = (owner: JsonObject, name: string): string =>
  name in owner || !(inSnakeCase(name) in owner) ? name : inSnakeCase(name)
const field = (owner: unknown, name: string): unknown => objectOf(owner)[keyIn(objectOf(owner), name)]

const inCamelCase = (key: string): string => (key.includes("_") ? String.snakeToCamel(key) : key)

const fields = vocabulary(
  "field",
  `model contents systemInstruction generationConfig tools toolConfig safetySettings cachedContent cacheControl
  continuationToken labels outputConfig serviceTier store`,
  "modelArmorConfig"
)

/** The unbounded ones let another model answer. */
const settings = vocabulary(
  "setting",
  `temperature topP topK candidateCount maxOutputTokens stopSequences responseLogprobs logprobs presencePenalty
  frequencyPenalty seed responseMimeType responseSchema responseJsonSchema responseFormat responseModalities
  mediaResolution speechConfig audioTimestamp audioTranscriptionConfig thinkingConfig imageConfig translationConfig
  enableEnhancedCivicAnswers enableAffectiveDialog`,
  "routingConfig modelConfig modelSelectionConfig"
)

/** The fields of a message, of a part and of a function's response, since each can hold the next. */
const partFields = vocabulary(
  "content field",
  `role parts text thought thoughtSignature inlineData fileData functionCall functionResponse toolCall toolResponse
  executableCode codeExecutionResult audioTranscription mediaResolution mediaProcessing partMetadata videoMetadata
  speechMetadata documentMetadata spreadsheetMetadata audioMetadata imageMetadata id name response scheduling willContinue`
)

const embeddingFields = vocabulary(
  "field",
  "requests model content taskType title outputDimensionality mimeType autoTruncate audioTrackExtraction embedContentConfig",
  "documentOcr"
)

export const googleModelIn = (url: URL): string | undefined => /\/([^/:]+):\w+$/.exec(url.pathname)?.[1]

const partsIn = (contents: unknown) => partsOf(contents, (owner) => [owner["parts"], field(owner, "functionResponse")])

const boundContents = (contents: unknown, context: RequestContext): InputBound => {
  const { model } = context
  const input = new InputBound(context)
  for (const part of partsIn(contents)) {
    input.checkFields(part, partFields, inCamelCase)
    const media = field(part, "inlineData") ?? field(part, "fileData")
    if (!media) continue
    const [data, type] = [field(media, "data"), textOf(field(media, "mimeType")) ?? ""]
    if (type.startsWith("image/")) input.addImage(data, imageTokensOf(model))
    else if (data && type.startsWith("audio/")) input.addAudio(data, type)
    else if (!data || !type.startsWith("text/")) {
      input.addOpaque("a file", data)
      if (type !== "application/pdf") input.mayUse("audioInput", "videoInput")
    }
  }
  return input
}

const countRequest: WireFormat["countRequest"] = (request, { url, model }) => {
  const isVertex = url.pathname.includes("/publishers/")
  const isCountable = !field(request, "continuationToken") && !(isVertex && field(request, "cachedContent"))
  if (!isCountable || !url.pathname.includes("/models/")) return undefined

  const names = ["contents", "systemInstruction", "tools", "generationConfig"]
  const counted = (isVertex ? names : [...names, "toolConfig", "cachedContent"]).map((name) => keyIn(request, name))
  const { body, uncountedTokens } = countFields(request, counted)
  // A signature brings earlier thoughts back into the prompt, and the count is not known to include them.
  const signatures = partsIn(request["contents"]).map((part) => textOf(field(part, "thoughtSignature")) ?? "")
  const countUrl = withPath(url, /:\w+$/, ":countTokens")
  countUrl.searchParams.delete("alt")
  return {
    url: countUrl,
    body: isVertex ? body : { generateContentRequest: { ...body, model: `models/${model}` } },
    uncountedTokens: uncountedTokens + signatures.join("").length
  }
}

const tierOf = (name: unknown): string | undefined => /priority|flex/.exec(textOf(name)?.toLowerCase() ?? "")?.[0]

const usageOf = (usage: JsonObject): ModelUsage => {
  const tokensIn = (lists: ReadonlyArray<string>, ...modalities: ReadonlyArray<unknown>) =>
    lists
      .flatMap((list) => objectsOf(usage[`${list}TokensDetails`]))
      .reduce((sum, entry) => sum + (modalities.includes(entry["modality"]) ? countOf(entry["tokenCount"]) : 0), 0)

  const inputTokens = requiredCount(usage["promptTokenCount"]) + countOf(usage["toolUsePromptTokenCount"])
  const cached = countOf(usage["cachedContentTokenCount"])
  const cachedAudioInputTokens = Math.min(cached, tokensIn(["cache"], "AUDIO"))
  // The lists are estimates and need not add up, so no kind is given more than the uncached tokens that remain.
  let remaining = inputTokens - cached
  const uncached = (...modalities: ReadonlyArray<string>) => {
    const listed = tokensIn(["prompt", "toolUsePrompt"], ...modalities) - tokensIn(["cache"], ...modalities)
    const tokens = Math.max(0, Math.min(remaining, listed))
    remaining -= tokens
    return tokens
  }
  return {
    inputTokens,
    cacheReadTokens: cached - cachedAudioInputTokens,
    cachedAudioInputTokens,
    audioInputTokens: uncached("AUDIO"),
    videoInputTokens: uncached("VIDEO"),
    imageInputTokens: uncached("IMAGE", "DOCUMENT"),
    outputTokens: countOf(usage["candidatesTokenCount"]) + countOf(usage["thoughtsTokenCount"]),
    audioOutputTokens: tokensIn(["candidates"], "AUDIO"),
    imageOutputTokens: tokensIn(["candidates"], "IMAGE"),
    videoOutputTokens: tokensIn(["candidates"], "VIDEO")
  }
}

const wasCut = (candidate: JsonObject): boolean => candidate["finishReason"] === "MAX_TOKENS"

const queriesOf = (candidate: JsonObject): Array<unknown> =>
  [objectOf(candidate["groundingMetadata"])["webSearchQueries"]].flat().filter(textOf)

const read: WireFormat["read"] = (reply) => {
  const model = textOf(reply["modelVersion"])
  const usage = objectOf(reply["usageMetadata"])
  const candidates = objectsOf(reply["candidates"])
  const queries = new Set(candidates.flatMap(queriesOf)).size
  // Before Gemini 3 the fee is for a grounded prompt, however many queries it made.
  const webSearches = /gemini-[12]\./.test(model ?? "") ? Math.min(1, queries) : queries
  return {
    usages: [{ model, ...usageOf(usage), webSearches }],
    tier: tierOf(usage["serviceTier"] ?? usage["trafficType"]),
    cut: candidates.some(wasCut)
  }
}

export const geminiGenerate: WireFormat = {
  modelIn: googleModelIn,

  bound: (request, context) => {
    const input = boundContents([field(request, "systemInstruction"), request["contents"]].flat(), context)
    input.mayUse("audioOutput", "imageOutput", "videoOutput")
    // A continuation resumes from output that is not in the request.
    if (field(request, "cachedContent") ?? field(request, "continuationToken")) {
      input.addOpaque("cached content")
      input.mayUse("cachedAudioInput")
    }
    for (const [key, value] of objectsOf([request["tools"]].flat()).flatMap(Object.entries)) {
      const tool = inCamelCase(key)
      if (tool === "computerUse") input.add(BUILT_IN_TOOLSET_TOKENS)
      else if (tool !== "functionDeclarations" && Predicate.isNotNullish(value)) input.addHostedTool(tool)
    }
    const config = field(request, "generationConfig")
    input.checkFields(request, fields, inCamelCase)
    input.checkFields(objectOf(config), settings, inCamelCase)
    return {
      ...input.total(),
      outputLimit: positiveOf(field(config, "maxOutputTokens")),
      lowestOutputLimit: lowestLimitBeside(field(field(config, "thinkingConfig"), "thinkingBudget")),
      answers: positiveOf(field(config, "candidateCount")) ?? 1,
      tier: tierOf(context.header("x-vertex-ai-llm-shared-request-type")) ?? tierOf(field(request, "serviceTier"))
    }
  },

  messagesField: "contents",
  countRequest,

  limitOutput: (request, tokens) => {
    const key = keyIn(request, "generationConfig")
    const config = objectOf(request[key])
    const thinking = keyIn(config, "thinkingConfig")
    const fitted = fitThinking(config, thinking, keyIn(objectOf(config[thinking]), "thinkingBudget"), tokens)
    return { ...request, [key]: { ...fitted, [keyIn(config, "maxOutputTokens")]: tokens } }
  },

  outputIn: (event) => objectsOf(event["candidates"]).map((candidate) => objectOf(candidate["content"])["parts"]),

  // Each chunk has running totals, which can also go down, so the last is kept.
  fold: ({ reply, final }, event) => {
    const candidates = objectsOf(event["candidates"])
    const [kept = {}] = objectsOf(reply["candidates"])
    const summary = {
      finishReason: [kept, ...candidates].find(wasCut)?.["finishReason"],
      groundingMetadata: { webSearchQueries: [...new Set([kept, ...candidates].flatMap(queriesOf))] }
    }
    const isOver = candidates.length > 0 ? candidates.every((candidate) => candidate["finishReason"]) : final
    return {
      reply: {
        modelVersion: event["modelVersion"] ?? reply["modelVersion"],
        usageMetadata: event["usageMetadata"] ?? reply["usageMetadata"],
        candidates: [summary]
      },
      final: isOver || Boolean(objectOf(event["promptFeedback"])["blockReason"])
    }
  },

  read
}

export const geminiEmbeddings: WireFormat = {
  modelIn: googleModelIn,
  bound: (request, context) => {
    const requests = [request, ...objectsOf(request["requests"])]
    const input = boundContents(
      requests.map((each) => each["content"]),
      context
    )
    for (const each of requests) input.checkFields(each, embeddingFields, inCamelCase)
    return { ...input.total(), outputLimit: 0, answers: 1 }
  },
  read
}
