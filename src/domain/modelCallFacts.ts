/** What events say of a model call: names and figures, and no content. */
import * as Schema from "effect/Schema"
import { isName } from "./options/validation.ts"
import { hasTokens, type ModelUsage, tokensOfKind } from "./usage.ts"

const optionalText = Schema.optional(Schema.String)
const optionalNumber = Schema.optional(Schema.Number)

/** The counts of tokens are what the provider reported, and never an estimate. Cached tokens are part of the input. */
export const ModelCallFacts = Schema.Struct({
  operation: Schema.Literals(["chat", "generate_content", "embeddings"]),
  /** OpenTelemetry's name for the host, if it has one. */
  provider: optionalText,
  host: optionalText,
  port: optionalNumber,
  requestModel: optionalText,
  responseModel: optionalText,
  /** As it was sent, so the guard may have lowered it. */
  outputLimit: optionalNumber,
  streamed: Schema.optional(Schema.Boolean),
  errorStatus: optionalNumber,
  inputTokens: optionalNumber,
  outputTokens: optionalNumber,
  cacheReadTokens: optionalNumber,
  cacheWriteTokens: optionalNumber
})

export type ModelCallFacts = typeof ModelCallFacts.Type

/** A call that involved several models has a usage for each, and the first is of the one that answered. */
export const usageFacts = (usages: ReadonlyArray<ModelUsage>): Partial<ModelCallFacts> => {
  const total = (count: (usage: ModelUsage) => number) => usages.reduce((sum, usage) => sum + count(usage), 0)
  const model = usages[0]?.model
  const responseModel = isName(model) ? model : undefined
  if (!usages.some(hasTokens)) return { responseModel }
  return {
    responseModel,
    inputTokens: total((usage) => usage.inputTokens ?? 0),
    outputTokens: total((usage) => usage.outputTokens ?? 0),
    cacheReadTokens: total((usage) => tokensOfKind(usage, "cacheRead") + tokensOfKind(usage, "cachedAudioInput")),
    cacheWriteTokens: total((usage) => tokensOfKind(usage, "cacheWrite") + tokensOfKind(usage, "cacheWriteHour"))
  }
}
