/** What the fleet's services need of memory, SQLite or PostgreSQL. A store applies no rules: it only makes changes atomic. */
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import type { ItemQuery } from "../domain/fleet/items.ts"
import type { History } from "../domain/fleet/operations.ts"
import type { Entry } from "../domain/fleet/record.ts"
import type { Total } from "../domain/fleet/report.ts"
import type { Changes, Snapshot } from "../domain/fleet/workingCopy.ts"
import type { Row } from "../domain/log/appender.ts"
import type { Span } from "../domain/log/spans.ts"

export class StoreError extends Data.TaggedError("StoreError")<{
  /** Completes "The store …". */
  readonly problem: string
  /** Trying again may help. */
  readonly transient: boolean
}> {}

export type Selection = ReadonlyArray<string> | "all"

/** Identifies a commit, so that a writer that got no reply can find out whether it happened. */
export interface Stamp {
  readonly writer: string
  readonly commit: number
}

export interface Transaction {
  readonly names: Selection
  readonly stamp: Stamp
  /** Locks and reads the fleet's record first. A transaction that adds an account must set it. */
  readonly exclusive: boolean
  /** An earlier commit got no reply, so `lastCommit` must be read. */
  readonly inDoubt: boolean
  /** How many tries have failed in a row. Each one lets the next hold its locks for longer. */
  readonly failedTries?: number
  /** Reads this account's recent history. */
  readonly historyOf?: string | undefined
  /** The items to read. Every writer locks the head of the log, so items need no lock of their own. */
  readonly items?: ItemQuery | undefined
}

export interface Locked extends Snapshot {
  readonly lastCommit: number
  readonly history: History
}

/** With no account, each cost is counted once: on the account of the agent that incurred it. */
export interface SpendQuery {
  readonly account: string | undefined
  readonly fromMillis: number
}

/** A receipt must match every field that is given. */
export interface RowQuery {
  readonly id?: string | undefined
  readonly agent?: string | undefined
  readonly follows?: string | undefined
  /** The first index, and the one after the last. */
  readonly from?: number | undefined
  readonly to?: number | undefined
  /** Texts that the receipt must contain. */
  readonly leafHas?: ReadonlyArray<string> | undefined
  readonly newestFirst?: boolean | undefined
  readonly limit: number
}

export interface Store {
  /** Where the store is, for messages. It holds no password. */
  readonly label: string
  /** The store is in this process's memory, so no operation suspends and nobody else can write. */
  readonly isLocal: boolean
  /**
   * Locks some records, and durably writes the changes that `decide` returns. `decide` may be called again, and then
   * what it returned before was not written.
   */
  readonly transact: (
    transaction: Transaction,
    decide: (locked: Locked) => Changes | undefined
  ) => Effect.Effect<void, StoreError>
  readonly read: (names: Selection, items?: ItemQuery) => Effect.Effect<Snapshot, StoreError>
  readonly receipts: (query: RowQuery) => Effect.Effect<ReadonlyArray<Row>, StoreError>
  /** Erases these receipts, all but their hashes. */
  readonly prune: (span: Span) => Effect.Effect<void, StoreError>
  /** The first bucket with any history. */
  readonly firstBucket: (query: SpendQuery) => Effect.Effect<number | undefined, StoreError>
  /** The dollars of each bucket and model. */
  readonly series: (
    query: SpendQuery
  ) => Effect.Effect<ReadonlyArray<Pick<Entry, "bucket" | "model" | "nanoUsd">>, StoreError>
  /** By agent and model, up to but not including `toMillis`. */
  readonly totals: (query: SpendQuery, toMillis: number) => Effect.Effect<ReadonlyArray<Total>, StoreError>
}
