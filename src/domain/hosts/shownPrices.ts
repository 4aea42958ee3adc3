/** What replies have shown of a model's price, where its name alone does not say. */
import type { ModelPrice, WorstRates } from "../price.ts"
import type { ModelUsage } from "../usage.ts"

const priceAt = (inputPerMillion: number, outputPerMillion: number): ModelPrice => ({
  inputPerMillion,
  cacheWritePerMillion: inputPerMillion * 1.25,
  cacheWriteHourPerMillion: inputPerMillion * 2,
  outputPerMillion
})

/** Stands in for a deployment or a route with no listed price, until a reply shows one. Only "pro" models cost more. */
export const assumedPrice = priceAt(15, 75)

/** Output costs between once and this many times what input does. */
const MAX_OUTPUT_RATIO = 25

/** No provider's rate is this many times another's, so the rest of a higher cost is a fee on each call. */
const MAX_FACTOR = 10

const MAX_MODELS = 8

export interface ShownPrices {
  /** The models that have answered to the name, the latest last. */
  readonly models: ReadonlyArray<string>
  /** The most that a reported cost has been, as a multiple of the listed one. */
  readonly factor: number
  readonly feeUsd: number
  /** For models with no listed price, the dearest rates that fit the reported costs. */
  readonly estimate?: ModelPrice
}

export const nothingShown: ShownPrices = { models: [], factor: 1, feeUsd: 0 }

export const withModel = (shown: ShownPrices, model: string): ShownPrices =>
  shown.models.includes(model) ? shown : { ...shown, models: [...shown.models.slice(1 - MAX_MODELS), model] }

/** After a reported cost of `usd`, for usage whose listed price is `listedUsd`. */
export const withListedCost = (shown: ShownPrices, usd: number, listedUsd: number): ShownPrices => {
  const factor = listedUsd > 0 ? Math.min(MAX_FACTOR, usd / listedUsd) : 1
  return { ...shown, factor: Math.max(shown.factor, factor), feeUsd: Math.max(shown.feeUsd, usd - factor * listedUsd) }
}

/** After a reported cost for a model with no listed price. A total does not say how it splits, so each rate gets its most. */
export const withUnlistedCost = (shown: ShownPrices, usd: number, usage: ModelUsage): ShownPrices => {
  const [inputTokens, outputTokens] = [usage.inputTokens ?? 0, usage.outputTokens ?? 0]
  const uncachedTokens = inputTokens - (usage.cacheReadTokens ?? 0)
  // A call that was let off, or had no output, does not show what one can cost.
  if (usd === 0 || outputTokens === 0) return shown
  const rate = (tokens: number, field: "inputPerMillion" | "outputPerMillion") =>
    Math.max(shown.estimate?.[field] ?? 0, Math.min(MAX_FACTOR * assumedPrice[field], (usd * 1e6) / tokens))
  const input = rate(uncachedTokens + outputTokens, "inputPerMillion")
  const output = rate(uncachedTokens / MAX_OUTPUT_RATIO + outputTokens, "outputPerMillion")
  const feeUsd = Math.max(shown.feeUsd, usd - (inputTokens * input + outputTokens * output) / 1e6)
  return { ...shown, feeUsd, estimate: priceAt(input, output) }
}

export const atShownRates = (rates: WorstRates, shown: ShownPrices, isListed: boolean): WorstRates => {
  const factor = isListed ? shown.factor : 1
  return {
    input: rates.input * factor,
    output: rates.output * factor,
    perRequest: rates.perRequest * factor + shown.feeUsd
  }
}

export const dearerOf = (a: WorstRates, b: WorstRates): WorstRates => ({
  input: Math.max(a.input, b.input),
  output: Math.max(a.output, b.output),
  perRequest: Math.max(a.perRequest, b.perRequest)
})
