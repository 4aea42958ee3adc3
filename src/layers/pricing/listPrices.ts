/** List prices from `@pydantic/genai-prices`, without those that could let a cap be passed. */
import { isDeepStrictEqual } from "node:util"
import type * as Table from "@pydantic/genai-prices"
import type { ModelPrice } from "../../domain/price.ts"
import { BoundedMap } from "../../domain/util/boundedMap.ts"
import { maxInputTokensOf } from "../../domain/wire/bounds/modelLimits.ts"
import { normalizeModel, stemsOf } from "../../domain/wire/modelName.ts"
import type { PriceQuery } from "../../services/Pricing.ts"
import { type Catalogue, installedCatalogue } from "./catalogue.ts"
import { recentPrices } from "./recentPrices.ts"

const tokenPrices: Readonly<Record<string, keyof ModelPrice>> = {
  input_mtok: "inputPerMillion",
  output_mtok: "outputPerMillion",
  cache_read_mtok: "cacheReadPerMillion",
  cache_write_mtok: "cacheWritePerMillion",
  cache_write_1h_mtok: "cacheWriteHourPerMillion",
  input_audio_mtok: "audioInputPerMillion",
  cache_audio_read_mtok: "cachedAudioInputPerMillion",
  input_image_mtok: "imageInputPerMillion",
  input_video_mtok: "videoInputPerMillion",
  output_audio_mtok: "audioOutputPerMillion",
  output_image_mtok: "imageOutputPerMillion",
  output_video_mtok: "videoOutputPerMillion"
}

const fees: Readonly<Record<string, keyof ModelPrice>> = {
  requests_kcount: "perRequest",
  web_searches_kcount: "perWebSearch",
  storage_searches_kcount: "perFileSearch"
}

/** The table prices these models' audio as text, at a sixteenth or less of OpenAI's listed rate. */
const missingAudioPrices: ReadonlyArray<readonly [RegExp, Table.ModelPrice]> = [
  [/^gpt-4o-audio-preview-2024-10-01/, { input_audio_mtok: 100, output_audio_mtok: 200 }],
  [/^gpt-4o-audio-preview/, { input_audio_mtok: 40, output_audio_mtok: 80 }],
  [/^gpt-4o-mini-audio/, { input_audio_mtok: 10, output_audio_mtok: 20 }]
]

/** The table would price tokens at $0 on a model that is billed by the hour or the page. */
export const isBilledByToken = (prices: Table.ModelPrice): boolean =>
  prices["input_mtok"] !== undefined && Object.keys(prices).every((key) => key in tokenPrices || key in fees)

/** The table matches by prefix, which would give an invented `claude-sonnet-4-5-mega` the price of Sonnet. */
const matchesExactly = (match: Table.MatchLogic, stems: ReadonlyArray<string>): boolean => {
  if ("or" in match) return match.or.some((part) => matchesExactly(part, stems))
  if ("and" in match) return match.and.some((part) => matchesExactly(part, stems))
  if ("regex" in match) return match.regex.endsWith("$") && stems.some((stem) => new RegExp(match.regex).test(stem))
  const text = String(Object.values(match)[0]).toLowerCase()
  // A fine-tuned model's name goes on with its owner and id.
  return stems.includes(text) || (text.startsWith("ft:") && stems[0]!.startsWith(text))
}

/** What a catalogue says of a model. */
export interface Listing {
  readonly catalogue: Catalogue
  /** Whose price it is. */
  readonly provider: string
  readonly model: Table.ModelInfo
  /** Its price for each length of input, longest first. It is empty for a tier that is not listed. */
  readonly prices: ReadonlyArray<{ readonly aboveTokens: number; readonly price: ModelPrice }>
}

/** The day on which a model's price last changed. A catalogue keeps the earlier ones. */
const changedOn = ({ prices }: Table.ModelInfo): string =>
  (Array.isArray(prices) ? prices : [])
    .map(({ constraint }) => (constraint && "start_date" in constraint ? constraint.start_date : ""))
    .reduce((latest, day) => (day > latest ? day : latest), "")

/** A download comes first, unless the package has been upgraded since and knows of a later change in price. */
const findIn = (catalogues: ReadonlyArray<Catalogue>, model: string, options: Table.PriceOptions) =>
  catalogues
    .flatMap((catalogue) => {
      const found = catalogue.find(model, options)
      const isSound = found && matchesExactly(found.model.match, stemsOf(model)) && isBilledByToken(found.model_price)
      return isSound ? [{ ...found, catalogue }] : []
    })
    .reduce<(Table.PriceCalculation & { catalogue: Catalogue }) | undefined>((best, found) => {
      const lacksOutput = best?.model_price["output_mtok"] === undefined && "output_mtok" in found.model_price
      return !best || lacksOutput || changedOn(found.model) > changedOn(best.model) ? found : best
    }, undefined)

export const listingOf = (query: PriceQuery, downloaded?: Catalogue): Listing | undefined => {
  const { atMillis, url, tier } = query
  const model = normalizeModel(query.model)
  const catalogues = [...(downloaded ? [downloaded] : []), installedCatalogue, recentPrices]
  // The host's own price comes first. Some names, such as `text-embedding-3-small`, do not say whose they are.
  const providers = [
    ...(query.provider ? [{ providerId: query.provider }] : url ? [{ providerApiUrl: url }] : []),
    {},
    // A router's price is its own, so it stands in only where no host is named.
    { providerId: model.includes("/") && !url ? "openrouter" : "openai" }
  ]
  for (const provider of providers) {
    const options = { ...provider, timestamp: new Date(atMillis) }
    const found = findIn(catalogues, model, options)
    if (!found) continue
    const listing = { catalogue: found.catalogue, provider: found.provider.name, model: found.model }

    // Anthropic's fast mode is listed as a speed.
    const prices = tier
      ? found.catalogue.find(model, { ...options, priceContext: { service_tier: tier, speed: tier } })?.model_price
      : found.model_price
    // For a tier that it does not list, the table silently returns the standard price.
    if (!prices || (tier && isDeepStrictEqual(prices, found.model_price))) return { ...listing, prices: [] }
    const audio = missingAudioPrices.find(([pattern]) => pattern.test(model))?.[1]
    const thresholds = Object.values(prices).flatMap((listed) =>
      typeof listed === "object" ? listed.tiers.map((each) => each.start) : []
    )
    const contextWindow = found.model.context_window
    const sizes = contextWindow ? { contextWindow, maxInputTokens: maxInputTokensOf(model, contextWindow) } : {}
    const byLength = [...new Set([-1, ...thresholds])]
      .toSorted((a, b) => b - a)
      .map((aboveTokens) => ({
        aboveTokens,
        price: { ...priceAt({ ...audio, ...prices }, aboveTokens + 1), ...sizes }
      }))
    return { ...listing, prices: byLength }
  }
  return undefined
}

const priceAt = (prices: Table.ModelPrice, inputTokens: number): ModelPrice => {
  const price: { -readonly [Key in keyof ModelPrice]: ModelPrice[Key] } = {
    inputPerMillion: 0,
    outputPerMillion: 0
  }
  for (const [key, listed] of Object.entries(prices)) {
    if (listed === undefined) continue
    const rate =
      typeof listed === "number"
        ? listed
        : (listed.tiers.findLast((tier) => inputTokens > tier.start)?.price ?? listed.base)
    if (tokenPrices[key]) price[tokenPrices[key]] = rate
    else if (fees[key]) price[fees[key]] = rate / 1000
  }
  return price
}

const MAX_REMEMBERED = 1000

/** A look-up costs several times a whole step, and prices only change on the minute, so answers are remembered. */
export const makeListPrices = (downloaded?: Catalogue): ((query: PriceQuery) => ModelPrice | undefined) => {
  const remembered = new BoundedMap<string, Listing["prices"]>(MAX_REMEMBERED)
  return (query) => {
    const key = `${Math.floor(query.atMillis / 60_000)} ${query.url} ${query.provider} ${query.tier} ${query.model}`
    let prices = remembered.get(key)
    if (!prices) remembered.set(key, (prices = listingOf(query, downloaded)?.prices ?? []))
    return prices.find(({ aboveTokens }) => query.inputTokens > aboveTokens)?.price
  }
}
