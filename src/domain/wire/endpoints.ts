/** Tells requests apart by their path, so that a provider's API is known on any host. */
import { aiGatewayEmbeddings, aiGatewayLanguage } from "./formats/aiGateway.ts"
import { anthropicMessages } from "./formats/anthropicMessages.ts"
import { bedrockConverse } from "./formats/bedrockConverse.ts"
import { bedrockMessages, vertexMessages } from "./formats/cloudMessages.ts"
import { geminiEmbeddings, geminiGenerate } from "./formats/gemini.ts"
import { openaiChat } from "./formats/openaiChat.ts"
import { openaiEmbeddings } from "./formats/openaiEmbeddings.ts"
import { openaiResponses } from "./formats/openaiResponses.ts"
import { firstSet, type JsonObject } from "./json.ts"
import type { WireFormat } from "./wireFormat.ts"

export type Endpoint =
  | { readonly _tag: "Metered"; readonly format: WireFormat }
  /** It may cost anything. */
  | { readonly _tag: "Unknown" }
  /** `responseId` is set if the reply may bring the usage of a background response. */
  | {
      readonly _tag: "Free"
      readonly responseId?: string | undefined
      readonly unless?: (request: JsonObject) => boolean
    }

const formats: ReadonlyArray<readonly [RegExp, WireFormat]> = [
  [/\/chat\/completions$/, openaiChat],
  [/\/(responses|v1\/agent)$/, openaiResponses],
  [/\/embeddings$/, openaiEmbeddings],
  [/(?<!\/threads\/[^/]+)\/messages$/, anthropicMessages],
  [/:(generateContent|streamGenerateContent)$/, geminiGenerate],
  [/:(embedContent|batchEmbedContents)$/, geminiEmbeddings],
  [/\/publishers\/anthropic\/models\/(?!count-tokens)[^/]+:(rawPredict|streamRawPredict)$/, vertexMessages],
  [/\/model\/.+\/converse(-stream)?$/, bedrockConverse],
  [/\/model\/.*anthropic\..+\/invoke(-with-response-stream)?$/, bedrockMessages],
  [/\/language-model$/, aiGatewayLanguage],
  [/\/embedding-model$/, aiGatewayEmbeddings]
]

const freePosts = [
  /(\/messages\/count_tokens|\/responses\/input_tokens|:countTokens|:computeTokens)$/,
  /\/count-tokens(:rawPredict)?$/,
  /\/moderations$/,
  /[/:]cancel$/,
  /\/(files|uploads(\/[^/]+\/(parts|complete))?)$/,
  /\/(oauth2?\/token|traces\/ingest)$/
]

const readOnlyMethods = new Set(["GET", "HEAD", "OPTIONS", "DELETE"])

/** At OpenAI a conversation is only stored. At Mistral, the same path runs a model. */
const runsAModel = (request: JsonObject): boolean => firstSet(request, ["model", "agent_id", "inputs"]) !== undefined

export const endpointOf = (method: string, url: URL): Endpoint => {
  const path = url.pathname.replace(/\/$/, "")
  const format = method === "POST" ? formats.find(([pattern]) => pattern.test(path))?.[1] : undefined
  if (format) return { _tag: "Metered", format }
  if (method === "POST" && /\/conversations(\/[^/]+(\/items)?)?$/.test(path))
    return { _tag: "Free", unless: runsAModel }
  if (!readOnlyMethods.has(method) && !freePosts.some((pattern) => pattern.test(path))) return { _tag: "Unknown" }
  return { _tag: "Free", responseId: /\/(?:responses|agent)\/([^/]+)(\/cancel)?$/.exec(path)?.[1] }
}

/** A path can hold ids and even keys, so only the plain words at its end are shown. */
export const describeEndpoint = (method: string, url: URL): string =>
  `${method} ${url.host}/…${/(\/[a-z_]{1,20}){0,2}(:[a-zA-Z]{1,30})?$/.exec(url.pathname)?.[0] ?? ""}`
