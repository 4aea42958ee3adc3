/** A user's own prices, in front of the list prices. */
import { type ModelPrice, type Prices, scaled } from "../../domain/price.ts"
import { normalizeModel, withoutDate } from "../../domain/wire/modelName.ts"
import type { PriceQuery } from "../../services/Pricing.ts"

export type PriceLookUp = (query: PriceQuery) => ModelPrice | undefined

/** Anthropic's surcharge for inference that stays in the US. */
const US_ONLY_FACTOR = 1.1

/** Models that are priced like each other in a circle have no price. */
const MAX_LIKE_DEPTH = 8

/** Finds a model's entry. One for `name` also covers `name-2026-01-31`. */
export const ownEntries = (prices: Prices) => {
  const own = new Map(Object.entries(prices).map(([model, price]) => [normalizeModel(model), { ...price }]))
  return (model: string | undefined, tier?: string): Prices[string] | undefined => {
    if (model === undefined || own.size === 0) return undefined
    const [name, suffix] = [normalizeModel(model), tier === undefined ? "" : `:${tier}`]
    return own.get(name + suffix) ?? own.get(withoutDate(name) + suffix)
  }
}

/** The given prices, and `otherwise` for every other model. */
export const withOwnPrices = (prices: Prices, otherwise: PriceLookUp): PriceLookUp => {
  const entryOf = ownEntries(prices)

  const lookUp = (query: PriceQuery, depth = 0): ModelPrice | undefined => {
    const { model, requestedAs, tier } = query
    const ofTier = entryOf(model, tier) ?? entryOf(requestedAs, tier)
    const entry = ofTier ?? entryOf(model) ?? entryOf(requestedAs)
    if (!entry) {
      const listedAs = query.isDeployment ? undefined : requestedAs
      return otherwise(query) ?? (listedAs === undefined ? undefined : otherwise({ ...query, model: listedAs }))
    }
    // If the user has priced a model, the list prices of its other tiers do not apply.
    if (!("like" in entry)) return ofTier && entry
    return depth < MAX_LIKE_DEPTH
      ? lookUp({ ...query, model: entry.like, requestedAs: undefined }, depth + 1)
      : undefined
  }

  const priceOf: PriceLookUp = (query) => {
    const price = lookUp(query)
    if (price || query.tier === undefined) return price
    // Flex is cheaper than the standard tier, so the standard price errs on the safe side.
    if (query.tier === "flex") return priceOf({ ...query, tier: undefined })
    if (!/(^|:)us$/.test(query.tier)) return undefined
    const anywhere = priceOf({ ...query, tier: query.tier.replace(/:?us$/, "") || undefined })
    return anywhere && scaled(anywhere, US_ONLY_FACTOR)
  }
  return priceOf
}
