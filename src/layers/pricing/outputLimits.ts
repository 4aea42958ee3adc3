/** The longest answers that models.dev lists. One model can have another at each host. */
import { hostLookup } from "../../domain/hosts/lookup.ts"
import { normalizeModel, withoutDate } from "../../domain/wire/modelName.ts"
import type { PriceQuery } from "../../services/Pricing.ts"

export type OutputLimits = ReadonlyArray<{
  /** The host's id at models.dev. */
  readonly id: string
  readonly origin?: string | undefined
  /** By a model's name in lower case. */
  readonly tokens: Readonly<Record<string, number>>
}>

const hostAt = hostLookup()

/** models.dev gives no address for a host that has an SDK of its own. Such a host's id is usually in its name. */
const isAt = ({ id, origin }: OutputLimits[number], url: URL): boolean =>
  origin === undefined ? id === (hostAt(url).limitList ?? url.hostname.split(".").at(-2)) : origin === url.origin

/** At any other address, such as a proxy's, a model has its maker's limit. */
const makers = new Set(["openai", "anthropic", "google", "xai", "deepseek", "mistral", "perplexity"])

export const listedOutputTokens = (limits: OutputLimits, { model, url }: Pick<PriceQuery, "model" | "url">) => {
  const address = URL.parse(url ?? "")
  const hosts = address ? limits.filter((host) => isAt(host, address)) : []
  const name = normalizeModel(model)
  for (const { tokens } of [...hosts, ...limits.filter(({ id }) => makers.has(id))])
    for (const key of [name, withoutDate(name)]) if (Object.hasOwn(tokens, key)) return tokens[key]
  return undefined
}
