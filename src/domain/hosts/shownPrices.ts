/** What replies have shown of a model's price, where its name alone does not say. */
import type { ModelPrice, WorstRates } from "../price.ts"

/** Stands in for a deployment or a route with no listed price. Only the "pro" models cost more. */
export const assumedPrice: ModelPrice = { inputPerMillion: 15, cacheReadPerMillion: 1.5, outputPerMillion: 75 }

/** Output costs 1 to 25 times what input does, so a total can put either rate this far from `assumedPrice`'s share. */
const ASSUMED_SPLIT_MARGIN = 5

/** No provider's rate is this many times another's, so the rest of a higher cost is a fee on each call. */
const MAX_FACTOR = 10

const MAX_MODELS = 8

export interface ShownPrices {
  /** The models that have answered to the name, the latest last. */
  readonly models: ReadonlyArray<string>
  /** The most that a reported cost has been, as a multiple of the listed one. */
  readonly factor?: number
  /** The same for models with no listed price, as a multiple of `assumedPrice`. */
  readonly assumedFactor?: number
  readonly feeUsd?: number
}

export const nothingShown: ShownPrices = { models: [] }

export const withModel = (shown: ShownPrices, model: string): ShownPrices =>
  shown.models.includes(model) ? shown : { ...shown, models: [...shown.models.slice(1 - MAX_MODELS), model] }

/** `expectedUsd` is the same usage at the listed price, or else at the assumed one. */
export const withCost = (shown: ShownPrices, usd: number, expectedUsd: number, isListed: boolean): ShownPrices => {
  if (usd === 0 && expectedUsd > 0) return shown
  const factor = Math.min(MAX_FACTOR, expectedUsd > 0 ? usd / expectedUsd : 1)
  const feeUsd = Math.max(shown.feeUsd ?? 0, usd - factor * expectedUsd)
  if (isListed) return { ...shown, feeUsd, factor: Math.max(shown.factor ?? 1, factor) }
  const withMargin = Math.max(factor, Math.min(1, factor * ASSUMED_SPLIT_MARGIN))
  return { ...shown, feeUsd, assumedFactor: Math.max(shown.assumedFactor ?? 0, withMargin) }
}

export const atShownRates = (rates: WorstRates, shown: ShownPrices, isListed: boolean): WorstRates => {
  const factor = (isListed ? shown.factor : shown.assumedFactor) ?? 1
  return {
    input: rates.input * factor,
    output: rates.output * factor,
    perRequest: rates.perRequest * factor + (shown.feeUsd ?? 0)
  }
}

export const dearerOf = (a: WorstRates, b: WorstRates): WorstRates => ({
  input: Math.max(a.input, b.input),
  output: Math.max(a.output, b.output),
  perRequest: Math.max(a.perRequest, b.perRequest)
})
