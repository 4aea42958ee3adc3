import { toUsd } from "./money.ts"

/** A quantity of everything that a budget counts. Every figure is an integer. */
export interface Amount {
  readonly steps: number
  /** Billionths of a dollar. */
  readonly nanoUsd: number
  readonly tokens: number
  readonly modelCalls: number
}

/** One of the things that a budget counts. */
export type Dimension = keyof Amount

/** What an open hold can give back, and so what is worth waiting for. */
export const returnable = ["nanoUsd", "tokens", "modelCalls"] as const

export type Returnable = (typeof returnable)[number]

export const dimensions: ReadonlyArray<Dimension> = ["steps", ...returnable]

export const nothing: Amount = { steps: 0, nanoUsd: 0, tokens: 0, modelCalls: 0 }

export const unlimited: Amount = { steps: Infinity, nanoUsd: Infinity, tokens: Infinity, modelCalls: Infinity }

export const plus = (a: Amount, b: Amount): Amount => ({
  steps: a.steps + b.steps,
  nanoUsd: a.nanoUsd + b.nanoUsd,
  tokens: a.tokens + b.tokens,
  modelCalls: a.modelCalls + b.modelCalls
})

export const minus = (a: Amount, b: Amount): Amount => ({
  steps: a.steps - b.steps,
  nanoUsd: a.nanoUsd - b.nanoUsd,
  tokens: a.tokens - b.tokens,
  modelCalls: a.modelCalls - b.modelCalls
})

export const least = (a: Amount, b: Amount): Amount => ({
  steps: Math.min(a.steps, b.steps),
  nanoUsd: Math.min(a.nanoUsd, b.nanoUsd),
  tokens: Math.min(a.tokens, b.tokens),
  modelCalls: Math.min(a.modelCalls, b.modelCalls)
})

export const most = (a: Amount, b: Amount): Amount => ({
  steps: Math.max(a.steps, b.steps),
  nanoUsd: Math.max(a.nanoUsd, b.nanoUsd),
  tokens: Math.max(a.tokens, b.tokens),
  modelCalls: Math.max(a.modelCalls, b.modelCalls)
})

/** Whether `a` and `b` together are within `limits`. */
export const fits = (a: Amount, b: Amount, limits: Amount): boolean =>
  a.steps + b.steps <= limits.steps &&
  a.nanoUsd + b.nanoUsd <= limits.nanoUsd &&
  a.tokens + b.tokens <= limits.tokens &&
  a.modelCalls + b.modelCalls <= limits.modelCalls

/** A dimension by the name of its option in `limits`. */
export const limitName = <D extends Dimension>(dimension: D) =>
  (dimension === "nanoUsd" ? "usd" : dimension) as D extends "nanoUsd" ? "usd" : D

/** One figure in the unit of its option in `limits`. */
export const figureOf = (amount: Amount, dimension: Dimension): number =>
  dimension === "nanoUsd" ? toUsd(amount.nanoUsd) : amount[dimension]
