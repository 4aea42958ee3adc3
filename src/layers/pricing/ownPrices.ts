import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { type ModelPrice, type Prices, scaled } from "../../domain/price.ts"
import { normalizeModel, withoutDate } from "../../domain/wire/modelName.ts"
import { type PriceQuery, Pricing } from "../../services/Pricing.ts"

/** Anthropic's surcharge for inference that stays in the US. */
const US_ONLY_FACTOR = 1.1

/** The given prices, and `otherwise` for every other model. A price for `name` also covers `name-2026-01-31`. */
export const layerOwnPrices = (prices: Prices, otherwise: (query: PriceQuery) => ModelPrice | undefined) =>
  Layer.sync(Pricing, () => {
    const own = new Map(Object.entries(prices).map(([model, price]) => [normalizeModel(model), { ...price }]))

    const ownPrice = (model: string | undefined, tier: string | undefined) => {
      if (model === undefined || own.size === 0) return undefined
      const [name, suffix] = [normalizeModel(model), tier === undefined ? "" : `:${tier}`]
      return own.get(name + suffix) ?? own.get(withoutDate(name) + suffix)
    }

    const lookUp = (query: PriceQuery): ModelPrice | undefined => {
      const { model, requestedAs, tier } = query
      const price = ownPrice(model, tier) ?? ownPrice(requestedAs, tier)
      // If the user has priced a model, the list prices of its other tiers do not apply.
      if (price ?? ownPrice(model, undefined) ?? ownPrice(requestedAs, undefined)) return price
      return otherwise(query) ?? (requestedAs === undefined ? undefined : otherwise({ ...query, model: requestedAs }))
    }

    const priceOf = (query: PriceQuery): ModelPrice | undefined => {
      const price = lookUp(query)
      if (price || query.tier === undefined) return price
      // Flex is cheaper than the standard tier, so the standard price errs on the safe side.
      if (query.tier === "flex") return priceOf({ ...query, tier: undefined })
      if (!/(^|:)us$/.test(query.tier)) return undefined
      const anywhere = priceOf({ ...query, tier: query.tier.replace(/:?us$/, "") || undefined })
      return anywhere && scaled(anywhere, US_ONLY_FACTOR)
    }

    return { priceOf: (query) => Effect.sync(() => priceOf(query)) }
  })
