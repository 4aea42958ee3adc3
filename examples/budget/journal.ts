/** A journal of holds and charges. No balance is stored: each is added up from the entries when it is needed. */
import type { Amount, Charge, Dimension, Tally } from "breakwater"

/** One step: its hold while it runs, and its charge once it has ended. */
export interface Entry {
  /** Every account that the step spends from. */
  readonly accounts: ReadonlyArray<Account>
  /** The entry of the step around this one. */
  readonly outer: Entry | undefined
  readonly worst: Amount
  own: Tally
}

/** A session's account has an `id`, and a named one has a `name`. */
export interface Account {
  readonly id?: string
  readonly name?: string
  limits: Amount
}

export const dimensions = ["steps", "nanoUsd", "tokens", "modelCalls"] as const

export const amountOf = (figure: (dimension: Dimension) => number): Amount => ({
  steps: figure("steps"),
  nanoUsd: figure("nanoUsd"),
  tokens: figure("tokens"),
  modelCalls: figure("modelCalls")
})

export const nothing = amountOf(() => 0)

export const held = (committed: Amount, spent: Amount): Tally => ({ committed, spent, confirmedNanoUsd: 0 })

export const charged = ({ amount, confirmed }: Charge): Tally => ({
  committed: amount,
  spent: amount,
  confirmedNanoUsd: confirmed ? amount.nanoUsd : 0
})

const combine = (a: Tally, b: Tally, figure: (a: number, b: number, dimension: Dimension) => number): Tally => ({
  committed: amountOf((dimension) => figure(a.committed[dimension], b.committed[dimension], dimension)),
  spent: amountOf((dimension) => figure(a.spent[dimension], b.spent[dimension], dimension)),
  confirmedNanoUsd: figure(a.confirmedNanoUsd, b.confirmedNanoUsd, "nanoUsd")
})

const sum = (entries: ReadonlyArray<Entry>, journal: ReadonlyArray<Entry>): Tally =>
  entries.reduce((total, entry) => combine(total, weigh(entry, journal), (a, b) => a + b), held(nothing, nothing))

/** An entry counts as the larger of its own figure and the sum of those inside it. Only its own steps count. */
export const weigh = (entry: Entry, journal: ReadonlyArray<Entry>): Tally => {
  const inside = journal.filter(({ outer }) => outer === entry)
  return combine(entry.own, sum(inside, journal), (own, inner, dimension) =>
    dimension === "steps" ? own : Math.max(own, inner)
  )
}

/** Adds up the account's outermost entries, which cover the rest. */
export const tallyOf = (account: Account, journal: ReadonlyArray<Entry>): Tally => {
  const entries = journal.filter(({ accounts }) => accounts.includes(account))
  const outermost = entries.filter(({ outer }) => !outer?.accounts.includes(account))
  return sum(outermost, entries)
}
