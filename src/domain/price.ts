import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { toNanoUsd } from "./money.ts"
import * as Check from "./options/validation.ts"
import {
  fieldsOfKinds,
  inputKinds,
  type ModelUsage,
  outputKinds,
  type TokenKind,
  tokenKinds,
  tokensOfKind
} from "./usage.ts"
import { normalizeModel } from "./wire/modelName.ts"

/** A model's prices in dollars. A kind of token with no price of its own costs what other input or output does. */
export type ModelPrice = { readonly [Kind in TokenKind as `${Kind}PerMillion`]?: number | undefined } & {
  readonly inputPerMillion: number
  readonly outputPerMillion: number
  /** A fee on every call. */
  readonly perRequest?: number | undefined
  readonly perWebSearch?: number | undefined
  readonly perFileSearch?: number | undefined
  /** In tokens, for input and output together. */
  readonly contextWindow?: number | undefined
  /** No more input than this is reserved, even for a request whose size does not show. By default the context window. */
  readonly maxInputTokens?: number | undefined
  /** The model's longest answer. No output limit that the guard writes into a request is above it. */
  readonly maxOutputTokens?: number | undefined
  /** A longest answer that is only reported. It limits what the guard writes into a request, and bounds no cost. */
  readonly listedOutputTokens?: number | undefined
}

/** Costs whatever another model does, in each tier and at each length. */
export interface PricedLike {
  readonly like: string
}

/** Prices by model name. A service tier's are under `name:tier`, such as `gpt-5.4:priority`. */
export type Prices = Readonly<Record<string, ModelPrice | PricedLike>>

const rateFields = fieldsOfKinds("PerMillion")

const requiredDollars = Schema.declare(
  (value): value is number => typeof value === "number" && value >= 0 && Number.isFinite(value),
  { expected: "a number of dollars, zero or more" }
)

const priceFields = {
  inputPerMillion: requiredDollars,
  outputPerMillion: requiredDollars,
  perRequest: Check.dollars,
  perWebSearch: Check.dollars,
  perFileSearch: Check.dollars,
  contextWindow: Check.wholeNumber(1),
  maxInputTokens: Check.wholeNumber(1),
  maxOutputTokens: Check.wholeNumber(1),
  listedOutputTokens: Check.wholeNumber(1),
  ...Object.fromEntries(Object.values(rateFields).map((field) => [field, Check.dollars]))
}

const likeFields = { like: Schema.declare(Check.isName, { expected: "a model's name" }) }

const [problemInPrice, problemInLike] = [Check.problemFinder(priceFields), Check.problemFinder(likeFields)]

/** The first mistake in a table of prices. Its path starts with the model. */
export const problemInPrices = (prices: unknown): Check.Problem | undefined => {
  if (!Check.isPlain(prices)) return { path: [], message: "must be an object with a price for each model's name" }
  const names = new Set<string>()
  for (const [model, price] of Object.entries(prices)) {
    const name = normalizeModel(model)
    if (name === "") return { path: [model], message: "must be a model's name" }
    if (names.has(name)) return { path: [model], message: "is priced twice, since case does not count in a name" }
    names.add(name)
    const problem = Predicate.hasProperty(price, "like") ? problemInLike(price) : problemInPrice(price)
    if (problem) return { ...problem, path: [model, ...problem.path] }
  }
  return undefined
}

export const pricesField = Schema.optional(
  Schema.Unknown.check(
    Schema.makeFilter((prices) => {
      const problem = prices === undefined ? undefined : problemInPrices(prices)
      return problem && { path: problem.path, issue: problem.message }
    })
  )
)

export const checkPriceOptions = Check.validator("options", { prices: pricesField })

const rateOf = (price: ModelPrice, kind: TokenKind): number | undefined => {
  const rate = price[rateFields[kind]]
  if (kind === "cacheWriteHour") return rate ?? price.cacheWritePerMillion
  if (kind === "cachedAudioInput") return rate ?? price.cacheReadPerMillion ?? price.audioInputPerMillion
  return rate
}

export const costNanoUsd = (price: ModelPrice, usage: ModelUsage): number => {
  const side = (kinds: ReadonlyArray<TokenKind>, tokens: number, plainRate: number) =>
    kinds.reduce((sum, kind) => {
      const ofKind = tokensOfKind(usage, kind)
      return ofKind === 0 ? sum : sum + ofKind * ((rateOf(price, kind) ?? plainRate) - plainRate)
    }, tokens * plainRate)
  const microUsd =
    side(inputKinds, usage.inputTokens ?? 0, price.inputPerMillion) +
    side(outputKinds, usage.outputTokens ?? 0, price.outputPerMillion)
  const fees =
    (price.perRequest ?? 0) +
    (usage.webSearches ?? 0) * (price.perWebSearch ?? 0) +
    (usage.fileSearches ?? 0) * (price.perFileSearch ?? 0)
  return toNanoUsd(microUsd / 1e6 + fees)
}

/** Whether `costNanoUsd` leaves out a fee, because the price does not have it. */
export const lacksFee = (price: ModelPrice, usage: ModelUsage): boolean =>
  Boolean(
    (usage.webSearches && price.perWebSearch === undefined) || (usage.fileSearches && price.perFileSearch === undefined)
  )

/** The dearest rates, per million, that input and output can have. */
export interface WorstRates {
  readonly input: number
  readonly output: number
  readonly perRequest: number
}

const outputs = new Set<TokenKind>(outputKinds)

export const dearest = (price: ModelPrice, possible: ReadonlyArray<TokenKind> = tokenKinds): WorstRates => {
  const rates = { input: price.inputPerMillion, output: price.outputPerMillion, perRequest: price.perRequest ?? 0 }
  for (const kind of possible) {
    const side = outputs.has(kind) ? "output" : "input"
    rates[side] = Math.max(rates[side], rateOf(price, kind) ?? 0)
  }
  return rates
}

export const worstNanoUsd = (rates: WorstRates, inputTokens: number, outputTokens: number): number =>
  toNanoUsd((inputTokens * rates.input + outputTokens * rates.output) / 1e6 + rates.perRequest)

/** Every token's price, multiplied. */
export const scaled = (price: ModelPrice, factor: number): ModelPrice => ({
  ...price,
  ...Object.fromEntries(
    Object.entries(price).flatMap(([key, rate]) => (key.endsWith("PerMillion") && rate ? [[key, rate * factor]] : []))
  )
})
