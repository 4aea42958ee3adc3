/** What a store keeps. These shapes are the stored format: changing one takes a migration. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Mutable } from "effect/Types"
import { recordCodec } from "../recordCodec.ts"
import { budgetModes } from "./options.ts"
import { periods } from "./window.ts"

const { Boolean, Number, String } = Schema

/** A field that a record of format 1 lacks. */
const added = <S extends Schema.Top>(schema: S, fallback: S["Encoded"]) =>
  schema.pipe(Schema.withDecodingDefaultKey(Effect.succeed(fallback)))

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

const Limits = Schema.Struct({ usd: Limit, tokens: Limit, modelCalls: Limit })
export type Limits = typeof Limits.Type

/** Limits in a window of their own. That is either a period or the length of a rolling window, such as "5 minutes". */
const FurtherLimit = Schema.Struct({
  ...Limits.fields,
  per: Schema.NullOr(Schema.Literals(periods)),
  rolling: Schema.NullOr(String)
})
export type FurtherLimit = typeof FurtherLimit.Type

const window = { startMillis: Number, endMillis: Schema.NullOr(Number) }

/** When some spend stops counting, and its nano-dollars, tokens and model calls. */
const Slice = Schema.Tuple([Number, Number, Number, Number])
export type Slice = typeof Slice.Type

/** What counts against a further limit, oldest first. A rolling window has no start or end. */
const Counter = Schema.Struct({ ...window, slices: Schema.Array(Slice) })
export type Counter = typeof Counter.Type

const StoredBudget = Schema.Struct({
  ...Limits.fields,
  per: Schema.Literals(periods),
  timeZone: String,
  alertAt: Schema.Array(Number),
  mode: added(Schema.Literals(budgetModes), "enforce"),
  billingDay: added(Number, 1),
  also: added(Schema.Array(FurtherLimit), [])
})
export type StoredBudget = typeof StoredBudget.Type

/** A process that is waiting for room, and what its first step needs. */
const Waiter = Schema.Struct({
  writer: String,
  needs: Cost,
  sinceMillis: Number,
  expiresAtMillis: Number,
  /** The id of that step. The process's other steps do not give its place up. */
  step: Schema.optional(String),
  /** The sum of the open holds that were placed after it joined. Without it, nobody may pass. */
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
  /** Grows with each change that is not an amendment. */
  epoch: added(Number, 0),
  budget: StoredBudget,
  /** The budget that a program last asked for. It applies, except for the options that an operator has `overridden`. */
  registered: Schema.NullOr(StoredBudget),
  overridden: Schema.Array(String),
  /** The pattern whose default budget stands in for the program's, and the revision of the defaults when that was settled. */
  defaultPattern: added(Schema.NullOr(String), null),
  defaultsSeen: added(Number, 0),
  window: Schema.Struct(window),
  /** In this window. */
  spent: Spend,
  /** One for each of the budget's further limits. */
  counters: added(Schema.Array(Counter), []),
  lifetime: Spend,
  resetAtMillis: Number,
  /** A step did not fit a limit that was nearly spent, and no step has fitted since. */
  refused: Boolean,
  /** The keys of the alerts and notices that have already been given in this window. */
  said: Schema.Array(String),
  kill: Schema.NullOr(Kill),
  /** How many of the fleet's kill-alls `kill` takes account of. */
  killAllsSeen: added(Number, 0),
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

/** What one process changed in one commit: its own lease, and its spend. */
const Amendment = Schema.Struct({
  writer: String,
  lease: Schema.NullOr(Lease),
  spent: Schema.Array(Entry),
  atMillis: Number,
  holdsEnded: Number,
  activeAtMillis: Schema.NullOr(Number)
})
export type Amendment = typeof Amendment.Type

const KillAll = Schema.NullOr(Schema.Struct({ reason: String, atMillis: Number, receiptId: String }))

const FleetFields = Schema.Struct({
  /** Grows with each kill and change of budget. It is all that running processes need to poll. */
  changes: Number,
  /** Grows with each API key that is made or revoked, so that gateways reload their keys only then. */
  keyChanges: added(Number, 0),
  /** The one in force. */
  killAll: KillAll,
  /** The latest, even if it has been lifted, and how many there have been. */
  lastKillAll: added(KillAll, null),
  killAlls: added(Number, 0),
  defaults: added(Schema.Array(Schema.Struct({ pattern: String, budget: StoredBudget })), []),
  /** The receipt ids of the kills that waited in a file and are written, so that none is made twice. */
  writtenKills: added(Schema.Array(String), []),
  defaultsRevision: added(Number, 0),
  /** A new account starts here, above every removed one, so that no process takes it for an older copy of that. */
  firstRevision: added(Number, 0)
})

const ApprovalsFields = Schema.Struct({
  /** The earliest time when a request may expire. */
  sweepAtMillis: Schema.NullOr(Number)
})

export type AccountRecord = Mutable<typeof AccountFields.Type>
export type FleetRecord = Mutable<typeof FleetFields.Type>
export type ApprovalsRecord = Mutable<typeof ApprovalsFields.Type>

/** The names under which the fleet's record and the approvals' are kept. */
export const FLEET = ""
export const APPROVALS = " approvals"

/** No account's name is empty or starts with a space. */
export const isAccountName = (name: string): boolean => name !== FLEET && !name.startsWith(" ")

const CLIENT = "client "

/** The writer of a lease that a gateway keeps for a client. */
export const clientWriter = (owner: string, lease: string): string => `${CLIENT}${lease} ${owner}`

export const isClientWriter = (writer: string): boolean => writer.startsWith(CLIENT)

/** The name of the item that keeps a client's lease after it has run out. A local process remembers its own. */
export const lapsedName = (writer: string, account: string): string => `lapsed ${writer}\n${account}`

const decoder = <A, I>(schema: Schema.Codec<A, I>): ((text: string) => A) =>
  Schema.decodeSync(Schema.fromJsonString(schema))

export const decodeLease = decoder(Lease)
export const decodeAmendment = decoder(Amendment)
export const accountCodec = recordCodec(AccountFields)
export const decodeFleet: (text: string) => FleetRecord = recordCodec(FleetFields).decode
export const decodeApprovals: (text: string) => ApprovalsRecord = recordCodec(ApprovalsFields).decode
