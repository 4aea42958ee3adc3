/** The longest answers that models.dev lists. One model can have another at each host. */
import { normalizeModel, withoutDate } from "../../domain/wire/modelName.ts"
import type { PriceQuery } from "../../services/Pricing.ts"

export type OutputLimits = ReadonlyArray<{
  /** The host's id at models.dev. */
  readonly id: string
  readonly origin?: string | undefined
  /** By a model's name in lower case. */
  readonly tokens: Readonly<Record<string, number>>
}>

/** models.dev gives no address for a host that has an SDK of its own. */
const origins = new Map(
  Object.entries({
    "amazon-bedrock": /\/bedrock-[^/]*\.(amazonaws\.com|api\.aws)$/,
    azure: /\.azure\.com$/,
    cerebras: /\.cerebras\.ai$/,
    cohere: /\.cohere\.(ai|com)$/,
    deepinfra: /\.deepinfra\.com$/,
    "google-vertex": /aiplatform\.([a-z.]+\.)?googleapis\.com$/,
    groq: /\.groq\.com$/,
    openrouter: /[./]openrouter\.ai$/,
    togetherai: /\.together\.(ai|xyz)$/,
    vercel: /\/ai-gateway\.vercel\.sh$/
  })
)

/** At any other address, such as a proxy's, a model has its maker's limit. */
const makers = new Set(["openai", "anthropic", "google", "xai", "deepseek", "mistral", "perplexity"])

export const listedOutputTokens = (limits: OutputLimits, { model, url }: Pick<PriceQuery, "model" | "url">) => {
  const origin = URL.parse(url ?? "")?.origin ?? ""
  const hosts = limits.filter((host) => host.origin === origin || origins.get(host.id)?.test(origin))
  const name = normalizeModel(model)
  for (const { tokens } of [...hosts, ...limits.filter(({ id }) => makers.has(id))])
    for (const key of [name, withoutDate(name)]) if (Object.hasOwn(tokens, key)) return tokens[key]
  return undefined
}
