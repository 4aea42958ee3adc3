/** The hosts that are known by their address. docs/hosts.md says what each description guarantees. */
import { words } from "../wire/json.ts"
import type { Host, HostName } from "./host.ts"
import { openRouterCost, vercelCost, xaiCost } from "./reportedCost.ts"

/** From Claude 4.5 on, a regional endpoint costs a tenth more than the global one. */
const regionalClaude = (model: string, url: URL): number =>
  /claude-(?!3|\w+-4(-[01])?(@|-\d{8}|$))/.test(model) && !url.pathname.includes("/locations/global/") ? 1.1 : 1

/** OpenAI's reasoning models refuse the older field. */
const newerFieldFirst = ["max_completion_tokens", "max_tokens"] as const

interface BuiltInHost extends Host {
  /** Matches the end of its host name and port. */
  readonly at: RegExp
  /** Matches a path that only it has, by which it is known behind a proxy or a private endpoint too. */
  readonly path?: RegExp
}

export const builtInHosts: Record<HostName, BuiltInHost> = {
  openai: {
    at: /api\.openai\.com/,
    priceList: "openai",
    telemetryName: "openai",
    limitFields: newerFieldFirst,
    stopsOnHangUp: true
  },
  // It serves subscriptions, so no bill is at stake. Its longest answer alone would not fit in most caps.
  chatgpt: {
    at: /chatgpt\.com/,
    path: /\/backend-api\/codex\//,
    priceList: "openai",
    telemetryName: "openai",
    refusesOutputLimit: true,
    stopsOnHangUp: true
  },
  anthropic: { at: /api\.anthropic\.com/, priceList: "anthropic", telemetryName: "anthropic" },
  azure: {
    at: /(openai|services\.ai|cognitiveservices)\.azure\.(com|us)/,
    path: /\/openai\/deployments\//,
    priceList: "azure",
    telemetryName: "azure.ai.openai",
    pricesVary: true,
    limitFields: newerFieldFirst,
    stopsOnHangUp: true,
    billedStatuses: [400, 408]
  },
  bedrock: {
    at: /bedrock-(runtime|mantle)[\w.-]*\.(amazonaws\.com|api\.aws)/,
    path: /\/model\/.+\/(converse|invoke)[\w-]*$/,
    priceList: "aws",
    limitList: "amazon-bedrock",
    telemetryName: "aws.bedrock"
  },
  vertex: {
    at: /([\w-]+-)?aiplatform\.(\w+\.rep\.)?googleapis\.com/,
    path: /\/locations\/[^/]+\/publishers\//,
    priceList: "google",
    limitList: "google-vertex",
    telemetryName: "gcp.vertex_ai",
    markup: regionalClaude
  },
  gemini: { at: /generativelanguage\.googleapis\.com/, priceList: "google", telemetryName: "gcp.gemini" },
  openrouter: {
    at: /openrouter\.ai/,
    priceList: "openrouter",
    pricesVary: true,
    routedBy: ["provider"],
    harmless: words("provider transforms usage session_id trace debug"),
    costIn: openRouterCost,
    freeModels: /:free$/,
    agentModels: /@preset\//,
    streamsUsage: "always"
  },
  vercel: {
    at: /ai-gateway\.vercel\.sh/,
    path: /\/ai\/(language|embedding)-model$/,
    pricesVary: true,
    routedBy: words("order only sort has headquarters").map((option) => `providerOptions.gateway.${option}`),
    harmless: ["providerOptions"],
    costIn: (reply) => vercelCost(reply) ?? openRouterCost(reply)
  },
  xai: {
    at: /api\.x\.ai/,
    priceList: "x-ai",
    telemetryName: "x_ai",
    costIn: xaiCost,
    agentModels: /multi-agent/,
    stopsOnHangUp: true
  },
  deepseek: {
    at: /api\.deepseek\.com/,
    priceList: "deepseek",
    telemetryName: "deepseek",
    limitFields: ["max_tokens"],
    stopsOnHangUp: true
  },
  groq: {
    at: /api\.groq\.com/,
    priceList: "groq",
    telemetryName: "groq",
    agentModels: /compound/,
    streamsUsage: "always"
  },
  mistral: {
    at: /(api|codestral)\.mistral\.ai/,
    priceList: "mistral",
    telemetryName: "mistral_ai",
    limitFields: ["max_tokens"],
    streamsUsage: "always"
  },
  perplexity: {
    at: /api\.perplexity\.ai/,
    priceList: "perplexity",
    telemetryName: "perplexity",
    pricesVary: true,
    // Further steps need a hosted tool or a preset, each of which is unbounded by itself.
    harmless: words(`max_steps language_preference response_format disable_search search_mode search_domain_filter
      search_recency_filter return_images return_related_questions`),
    costAt: "usage.cost.total_cost",
    agentModels: /pro-search/,
    streamsUsage: "always"
  },
  together: {
    at: /api\.together\.(xyz|ai)/,
    priceList: "together",
    limitList: "togetherai",
    limitFields: ["max_tokens"],
    stopsOnHangUp: true
  },
  huggingface: { at: /router\.huggingface\.co/, streamsUsage: "sometimes" },
  ollama: { at: /[^/]+:11434/, limitFields: ["max_tokens"], harmless: words("options keep_alive think") }
}
