import * as Context from "effect/Context"
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import type { ItemQuery } from "../domain/fleet/items.ts"
import type { Entry } from "../domain/fleet/record.ts"
import type { Total } from "../domain/fleet/report.ts"
import type { Changes, History, Snapshot } from "../domain/fleet/workingCopy.ts"
import type { Row } from "../domain/log/appender.ts"
import type { QueuedBatch } from "../domain/log/queue.ts"
import type { LeafRange } from "../domain/log/treeShape.ts"

/** How a store's operation fails. */
export class StoreError extends Data.TaggedError("StoreError")<{
  /** Completes "The store …". */
  readonly problem: string
  /** Trying again may help. */
  readonly transient: boolean
}> {}

/** Identifies a commit, so that a writer that got no reply can find out whether it happened. */
export interface Stamp {
  readonly writer: string
  readonly commit: number
}

/** What a transaction locks and reads. */
export interface Transaction {
  /** The records that it may write, which need not exist yet. Transactions that share one of these take turns. */
  readonly names: ReadonlyArray<string>
  /** Records that it only reads. They may be out of date, but never miss what an exclusive transaction wrote. */
  readonly shared: ReadonlyArray<string>
  /** It takes its turn with every other transaction, whatever their names. */
  readonly exclusive: boolean
  readonly stamp: Stamp
  /** An earlier commit of this writer got no reply. `lastCommit` must be read, and must not be overtaken by that commit. */
  readonly inDoubt: boolean
  /** How many tries have failed in a row. Each one lets the next hold its locks for longer. */
  readonly failedTries?: number
  /** Reads the last 32 days of these accounts' history. */
  readonly historyOf?: ReadonlyArray<string> | undefined
  /** The items to read. They need no lock, since `names` has a record that stands for them. */
  readonly items?: ItemQuery | undefined
  /** Reads the oldest batches of the queue: at least one, and as many more as suits the store. */
  readonly readsQueue?: boolean | undefined
}

/** What a transaction has read. */
export interface Locked extends Snapshot {
  /** The number of the writer's last commit, or 0. It matters only to a transaction that is `inDoubt`. */
  readonly lastCommit: number
  readonly history: History
  readonly queued?: ReadonlyArray<QueuedBatch>
}

/** A page of accounts. A record is an account's unless its name is empty or starts with a space. */
export interface AccountRange {
  /** The last name of the page before. */
  readonly after?: string | undefined
  /** Only names that contain this text, in either letter case. */
  readonly nameHas?: string | undefined
  /** The store may leave out the records whose last write was not `isBusy`. */
  readonly onlyBusy?: boolean | undefined
  readonly limit: number
}

/** With no account, each cost is counted once: on the account of the agent that incurred it. */
export interface SpendQuery {
  readonly account: string | undefined
  /** With no account, this matches the rows of every account instead. */
  readonly byAccount?: boolean | undefined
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

/** The ids of the oldest and the newest batch in the queue, and the writer of the oldest. */
export interface QueueEnds {
  readonly first: number
  readonly last: number
  readonly writer: string
}

type StoreEffect<A> = Effect.Effect<A, StoreError>

/** Keeps accounts, their history, approvals and receipts. A store applies no rules: it only makes changes atomic. */
export interface Store {
  /** Where the store is, for messages. It holds no password. */
  readonly label: string
  /** The store is in this process's memory, so no operation suspends and nobody else can write. */
  readonly isLocal?: boolean
  /**
   * Locks some records, and durably writes the changes that `decide` returns, with the stamp. `decide` may be called
   * again, and then what it returned before was not written. If it throws, nothing is written.
   */
  readonly transact: (transaction: Transaction, decide: (locked: Locked) => Changes | undefined) => StoreEffect<void>
  /** Reads with no lock. The records are as they all were at one moment. */
  readonly read: (names: ReadonlyArray<string>, items?: ItemQuery) => StoreEffect<Snapshot>
  /** Reads accounts in the store's own order of names, which must not change. */
  readonly list: (range: AccountRange) => StoreEffect<Snapshot>
  /**
   * Only for a store whose transactions can run side by side. They then put their receipts in its queue, and do not
   * lock the head of the log. Gives `undefined` while the queue is empty.
   */
  readonly queueEnds?: StoreEffect<QueueEnds | undefined> | undefined
  readonly receipts: (query: RowQuery) => StoreEffect<ReadonlyArray<Row>>
  /** Deletes these receipts. */
  readonly prune: (leaves: LeafRange) => StoreEffect<void>
  /** The first bucket with any history. */
  readonly firstBucket: (query: SpendQuery) => StoreEffect<number | undefined>
  /** The dollars of each bucket and model, up to but not including `toMillis`. Several rows may share both. */
  readonly series: (
    query: SpendQuery,
    toMillis: number
  ) => StoreEffect<ReadonlyArray<Pick<Entry, "bucket" | "model" | "nanoUsd" | "unconfirmedNanoUsd">>>
  /** By account, agent and model, up to but not including `toMillis`. Several rows may share all three. */
  readonly totals: (query: SpendQuery, toMillis: number) => StoreEffect<ReadonlyArray<Total>>
}

/** Provide one under `Breakwater.layerStore()` to keep a fleet in a database of your own. */
export const Store = Context.Service<Store>("breakwater/Store")
