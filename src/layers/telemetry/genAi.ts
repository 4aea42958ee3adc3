/** A model call's span attributes, by OpenTelemetry's semantic conventions for generative AI. */
import type { ModelCallFacts } from "../../domain/modelCallFacts.ts"

type Table = ReadonlyArray<readonly [RegExp, string]>

const lookUp = (table: Table, text = ""): string | undefined => table.find(([pattern]) => pattern.test(text))?.[1]

/** These are the conventions' own names. */
const providersByHost: Table = [
  [/(^|\.)api\.openai\.com$/, "openai"],
  [/^api\.anthropic\.com$/, "anthropic"],
  [/\.(openai|cognitiveservices)\.azure\.(com|us)$/, "azure.ai.openai"],
  [/\.ai\.azure\.(com|us)$/, "azure.ai.inference"],
  [/(^|\.)bedrock-.*\.(amazonaws\.com|api\.aws)$/, "aws.bedrock"],
  [/aiplatform\..*googleapis\.com$/, "gcp.vertex_ai"],
  [/^generativelanguage\.googleapis\.com$/, "gcp.gemini"],
  [/^api\.cohere\.(ai|com)$/, "cohere"],
  [/^api\.deepseek\.com$/, "deepseek"],
  [/^api\.groq\.com$/, "groq"],
  [/\.mistral\.ai$/, "mistral_ai"],
  [/^api\.perplexity\.ai$/, "perplexity"],
  [/(^|\.)api\.x\.ai$/, "x_ai"]
]

/** Behind a proxy or a router, the maker of a closed model is the best guess. */
const providersByModel: Table = [
  [/(^|\/|^ft:)(gpt-(?!oss)|chatgpt|o\d|text-embedding-(3|ada))/i, "openai"],
  [/claude/i, "anthropic"],
  [/gemini/i, "gcp.gen_ai"],
  [/grok/i, "x_ai"]
]

/** Some values are `undefined`. `failure` is why the step failed, if it did. */
export const genAiAttributes = (call: ModelCallFacts, failure: string | undefined): Record<string, unknown> => {
  const model = call.requestModel ?? call.responseModel
  return {
    "gen_ai.operation.name": call.operation,
    "gen_ai.provider.name": lookUp(providersByHost, call.host) ?? lookUp(providersByModel, model) ?? call.host,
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
