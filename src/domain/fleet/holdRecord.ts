/** A hold that a gateway has placed for a client. It is in the store, so that any gateway can end it, and only once. */
import * as Schema from "effect/Schema"
import { BudgetExceeded } from "../reasons.ts"
import { empty, type Tally } from "../tally.ts"
import type { AccountHold } from "./holdTotals.ts"
import type { Items } from "./items.ts"

const { Array, Boolean, Finite, String, Struct, Tuple, optional } = Schema

/** Committed and then spent, each in billionths of a dollar, tokens and model calls. Last, the confirmed money. */
const Figures = Tuple([Finite, Finite, Finite, Finite, Finite, Finite, Finite])

const Passing = Struct({ revision: Finite, nanoUsd: Finite, tokens: Finite, modelCalls: Finite })

const Fields = Struct({
  agent: String,
  lease: String,
  leaseMillis: Finite,
  /** The ids of the enclosing holds, the nearest first. */
  around: Array(String),
  /** The hold's part on each of its accounts, sorted by name. A hold that was cancelled before it was placed has none. */
  legs: Array(
    Struct({
      account: String,
      bucket: Finite,
      model: String,
      own: Figures,
      inner: optional(Figures),
      passing: optional(Passing)
    })
  ),
  receiptId: optional(String),
  /** Why a budget in shadow mode would have refused it, which is returned again for a repeated request. */
  shadow: optional(BudgetExceeded),
  /** The result of settling it, which is returned again for a repeated settle. */
  ended: optional(Struct({ nanoUsd: Finite, overrun: optional(Schema.Unknown), atFault: Boolean }))
})

export type HoldRecord = typeof Fields.Type
export type StoredAccountHold = HoldRecord["legs"][number]

const decode = Schema.decodeSync(Schema.fromJsonString(Fields))

/** Clients choose their own ids, so the name includes the owner. */
export const holdName = (owner: string, id: string): string => `hold ${owner}\n${id}`

export const holdIn = (items: Items, name: string): HoldRecord | undefined => {
  const record = items.get(name)
  return record === undefined ? undefined : decode(record)
}

export const figuresOf = ({ committed, spent, confirmedNanoUsd }: Tally): typeof Figures.Type => [
  committed.nanoUsd,
  committed.tokens,
  committed.modelCalls,
  spent.nanoUsd,
  spent.tokens,
  spent.modelCalls,
  confirmedNanoUsd
]

export const tallyFrom = (figures: typeof Figures.Type): Tally => ({
  committed: { steps: 0, nanoUsd: figures[0], tokens: figures[1], modelCalls: figures[2] },
  spent: { steps: 0, nanoUsd: figures[3], tokens: figures[4], modelCalls: figures[5] },
  confirmedNanoUsd: figures[6]
})

export const storedAccountHold = (account: string, { slot, own, inner, passing }: AccountHold): StoredAccountHold => ({
  account,
  bucket: slot.bucket,
  model: slot.model,
  own: figuresOf(own),
  inner: inner === empty ? undefined : figuresOf(inner),
  passing
})
