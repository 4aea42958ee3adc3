/** What an account or a hold stands at, and the one rule of nesting. */
import { type Amount, minus, nothing, plus } from "./amount.ts"

/** The running totals of an account or a hold. */
export interface Tally {
  /** Spent plus held. */
  readonly committed: Amount
  /** The charges, and the certain parts of the open holds. */
  readonly spent: Amount
  /** The part of the spent money that came from confirmed charges. */
  readonly confirmedNanoUsd: number
}

/** What a step ends up costing. */
export interface Charge {
  /** The whole cost, the certain part included. It is all zeros for a step that never started. */
  readonly amount: Amount
  /** False if the money is a worst case that stands in for an unknown cost. */
  readonly confirmed: boolean
  /** For reports. */
  readonly model?: string | undefined
}

/** The charge of a step that never started. */
export const noCharge: Charge = { amount: nothing, confirmed: true }

export const empty: Tally = { committed: nothing, spent: nothing, confirmedNanoUsd: 0 }

export const holding = (committed: Amount, spent: Amount): Tally => ({ committed, spent, confirmedNanoUsd: 0 })

export const charged = ({ amount, confirmed }: Charge): Tally => ({
  committed: amount,
  spent: amount,
  confirmedNanoUsd: confirmed ? amount.nanoUsd : 0
})

export const heldOf = ({ committed, spent }: Tally): Amount => minus(committed, spent)

const merge = (a: Tally, b: Tally, amounts: typeof plus, confirmedNanoUsd: number): Tally => ({
  committed: amounts(a.committed, b.committed),
  spent: amounts(a.spent, b.spent),
  confirmedNanoUsd
})

export const add = (a: Tally, b: Tally): Tally =>
  a === empty ? b : merge(a, b, plus, a.confirmedNanoUsd + b.confirmedNanoUsd)

export const subtract = (a: Tally, b: Tally): Tally =>
  b === empty ? a : merge(a, b, minus, a.confirmedNanoUsd - b.confirmedNanoUsd)

const covering = (own: Amount, inner: Amount): Amount => ({
  // Only outermost steps count toward `steps`.
  steps: own.steps,
  nanoUsd: Math.max(own.nanoUsd, inner.nanoUsd),
  tokens: Math.max(own.tokens, inner.tokens),
  modelCalls: Math.max(own.modelCalls, inner.modelCalls)
})

/**
 * A step weighs the larger of its own figure and the sum of the steps inside it. So an inner step draws on the outer
 * hold before it takes anything new, and spend that both report counts once.
 */
export const weight = (own: Tally, inner: Tally): Tally =>
  inner === empty ? own : merge(own, inner, covering, Math.max(own.confirmedNanoUsd, inner.confirmedNanoUsd))
