/** A model call's span attributes, by OpenTelemetry's semantic conventions for generative AI. */
import type { ModelCallFacts } from "../../domain/modelCallFacts.ts"

/** Behind a proxy or a router, the maker of a closed model is the best guess. */
const providersByModel: ReadonlyArray<readonly [RegExp, string]> = [
  [/(^|\/|^ft:)(gpt-(?!oss)|chatgpt|o\d|text-embedding-(3|ada))/i, "openai"],
  [/claude/i, "anthropic"],
  [/gemini/i, "gcp.gen_ai"],
  [/grok/i, "x_ai"]
]

const makerOf = (model = ""): string | undefined => providersByModel.find(([pattern]) => pattern.test(model))?.[1]

/**
 * Some values are `undefined`. `failure` is why the step failed, if it did. Token counts are the provider's, and never
 * estimates. A step that names a `model` gets these attributes too, unless it has a model call inside it.
 */
export const genAiAttributes = (call: ModelCallFacts, failure: string | undefined): Record<string, unknown> => {
  const model = call.requestModel ?? call.responseModel
  return {
    "gen_ai.operation.name": call.operation,
    "gen_ai.provider.name": call.provider ?? makerOf(model) ?? call.host,
    "gen_ai.request.model": call.requestModel,
    "gen_ai.request.max_tokens": call.outputLimit,
    "gen_ai.request.stream": call.streamed || undefined,
    "gen_ai.response.model": call.responseModel,
    "gen_ai.usage.input_tokens": call.inputTokens,
    "gen_ai.usage.output_tokens": call.outputTokens,
    "gen_ai.usage.cache_read.input_tokens": call.cacheReadTokens,
    "gen_ai.usage.cache_write.input_tokens": call.cacheWriteTokens,
    // The same count under its earlier name, which many dashboards still read.
    "gen_ai.usage.cache_creation.input_tokens": call.cacheWriteTokens,
    "server.address": call.host,
    "server.port": call.port,
    "error.type": call.errorStatus?.toString() ?? failure
  }
}
