/** What a store keeps. These shapes are the stored format: changing one takes a migration. */
import * as Schema from "effect/Schema"
import type { Mutable } from "effect/Types"
import type { BudgetMode } from "./options.ts"
import { periods } from "./window.ts"

const { Boolean, Number, String } = Schema

const cost = { nanoUsd: Number, tokens: Number, modelCalls: Number }

const Cost = Schema.Struct(cost)
export type Cost = typeof Cost.Type

const Spend = Schema.Struct({ ...cost, unconfirmedNanoUsd: Number })
export type Spend = typeof Spend.Type

/** One line of an account's history. `model` is empty for spend that names none. */
const Entry = Schema.Struct({ ...Spend.fields, bucket: Number, agent: String, model: String })
export type Entry = typeof Entry.Type

/** All that one process has open on an account. */
const Lease = Schema.Struct({
  writer: String,
  expiresAtMillis: Number,
  /** Operations that have started and not ended. */
  running: Number,
  /** Its open holds, as they will be charged if the lease runs out. */
  holds: Schema.Array(Entry)
})
export type Lease = typeof Lease.Type

const Limit = Schema.NullOr(Number)

const StoredBudget = Schema.Struct({
  usd: Limit,
  tokens: Limit,
  modelCalls: Limit,
  per: Schema.Literals(periods),
  timeZone: String,
  alertAt: Schema.Array(Number)
})
/** Its mode is stored apart from the rest: see `shadowMarks`. */
export type StoredBudget = typeof StoredBudget.Type & { readonly mode: BudgetMode }

/** A process that is waiting for room, and what its first step needs. */
const Waiter = Schema.Struct({
  writer: String,
  needs: Cost,
  sinceMillis: Number,
  expiresAtMillis: Number,
  /** The id of that step. The process's other steps do not give its place up. */
  step: Schema.optional(String),
  /** The sum of the open holds that were placed after it joined. 0.1.0 drops this, and then nobody may pass it. */
  later: Schema.optional(Schema.Struct({ ...cost, afterRevision: Number }))
})
export type Waiter = typeof Waiter.Type

const Kill = Schema.Struct({
  /** Grows with each kill, so that a kill which was lifted before a process polled is still noticed. */
  serial: Number,
  active: Boolean,
  reason: String,
  atMillis: Number,
  receiptId: String,
  /** It came from a kill-all, and is lifted with it. */
  all: Boolean
})
export type Kill = typeof Kill.Type

const AccountFields = Schema.Struct({
  name: String,
  revision: Number,
  budget: StoredBudget,
  /** The budget that a program last asked for. It applies, except for the options that an operator has `overridden`. */
  registered: Schema.NullOr(StoredBudget),
  overridden: Schema.Array(String),
  window: Schema.Struct({ startMillis: Number, endMillis: Schema.NullOr(Number) }),
  /** In this window. */
  spent: Spend,
  lifetime: Spend,
  resetAtMillis: Number,
  /** A step did not fit a limit that was nearly spent, and no step has fitted since. */
  refused: Boolean,
  /** The keys of the alerts and notices that have already been given in this window. */
  said: Schema.Array(String),
  kill: Schema.NullOr(Kill),
  leases: Schema.Array(Lease),
  /**
   * The latest expiry among the leases that ran out and were charged. It tells a process so even if the clock is set
   * back.
   */
  lapsedUntilMillis: Number,
  /** The processes whose lease recently ran out with operations running. They may be dead, or only stalled. */
  silent: Schema.Array(Schema.Struct({ writer: String, sinceMillis: Number })),
  waiters: Schema.Array(Waiter),
  holdsEnded: Number,
  activeAtMillis: Schema.NullOr(Number)
})

const FleetFields = Schema.Struct({
  /** Grows with each kill and change of budget. It is all that running processes need to poll. */
  changes: Number,
  killAll: Schema.NullOr(Schema.Struct({ reason: String, atMillis: Number, receiptId: String }))
})

export interface AccountRecord extends Mutable<typeof AccountFields.Type> {
  budget: StoredBudget
  registered: StoredBudget | null
}
export type FleetRecord = Mutable<typeof FleetFields.Type>

/** The name under which the fleet's record is kept. No account can have it. */
export const FLEET = ""

const CLIENT = "client "

/** The writer of a lease that a gateway keeps for a client. */
export const clientWriter = (owner: string, lease: string): string => `${CLIENT}${lease} ${owner}`

export const isClientWriter = (writer: string): boolean => writer.startsWith(CLIENT)

/** The name of the item that keeps a client's lease after it has run out. A local process remembers its own. */
export const lapsedName = (writer: string, account: string): string => `lapsed ${writer}\n${account}`

export const decodeLease: (text: string) => Lease = Schema.decodeSync(Schema.fromJsonString(Lease))
export const decodeFleet: (text: string) => FleetRecord = Schema.decodeSync(Schema.fromJsonString(FleetFields))

/**
 * A budget's shadow mode is stored as an entry of `overridden`. A 0.1.0 process rewrites a record without the fields that
 * it does not know, but keeps that list. So it enforces the budget itself, and does not switch it for everyone else.
 */
const shadowMarks = { budget: "budget in shadow", registered: "registered in shadow" }

const decodeFields = Schema.decodeSync(Schema.fromJsonString(AccountFields))

export const decodeAccount = (text: string): AccountRecord => {
  const fields = decodeFields(text)
  const { budget, registered, overridden } = fields
  const modeBy = (mark: string) => (overridden.includes(mark) ? "shadow" : "enforce")
  return {
    ...fields,
    budget: { ...budget, mode: modeBy(shadowMarks.budget) },
    registered: registered && { ...registered, mode: modeBy(shadowMarks.registered) },
    overridden: overridden.filter((entry) => entry !== shadowMarks.budget && entry !== shadowMarks.registered)
  }
}

export const encodeAccount = (account: AccountRecord): string => {
  const { budget, registered, overridden } = account
  const marks = (["budget", "registered"] as const).filter((each) => account[each]?.mode === "shadow")
  return JSON.stringify({
    ...account,
    budget: { ...budget, mode: undefined },
    registered: registered && { ...registered, mode: undefined },
    overridden: [...overridden, ...marks.map((each) => shadowMarks[each])]
  })
}
