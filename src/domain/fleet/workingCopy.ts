/**
 * One transaction's working copy of some named accounts, the head of the log and some items.
 *
 * An account is brought up to date when it is read: a new window starts if it is due, and leases that have run out are
 * charged. So no background job is needed, and a reader sees what the next writer will.
 */
import { isDeepStrictEqual } from "node:util"
import { type Appended, LogAppender, LOG, type LogSigner } from "../log/appender.ts"
import { toUsd } from "../money.ts"
import { book, newAccount, renewWindows, silentOn } from "./account.ts"
import { decodeAmended, type Merge, mergeOf, type OwnChange } from "./amendment.ts"
import { followDefaults } from "./applyBudget.ts"
import { type Item, Items } from "./items.ts"
import { followKillAll } from "./killAll.ts"
import {
  accountCodec,
  type AccountRecord,
  APPROVALS,
  type ApprovalsRecord,
  decodeApprovals,
  decodeFleet,
  isAccountName,
  type Entry,
  FLEET,
  type FleetRecord,
  isClientWriter,
  lapsedName,
  type Lease,
  type Spend
} from "./record.ts"
import { addSpend, isNoSpend, noSpend, sumOf } from "./spend.ts"
import { LONGEST_WINDOW_MILLIS } from "./window.ts"

/** What a store has read. Records are texts, which a store never looks into. */
export interface Snapshot {
  /** By the store's clock. */
  readonly nowMillis: number
  readonly records: ReadonlyMap<string, string>
  readonly items?: ReadonlyArray<Item>
}

/** Some accounts' spend in each recent bucket. Several rows may share an account and a bucket. */
export type History = ReadonlyArray<Spend & { readonly account: string; readonly bucket: number }>

/** Spend to add to the row of history with the same account, bucket, agent and model. */
export interface Posting extends Entry {
  readonly account: string
}

/** A record to add, or to replace. */
export interface RecordChange {
  readonly name: string
  readonly record: string
  /** It is an account with operations in flight, or whose process went silent. */
  readonly isBusy: boolean
  /** For a store with a queue, which is free to ignore it. */
  readonly merge?: Merge | undefined
}

/** What a store must write, all or nothing. No two postings have the same account, bucket, agent and model. */
export interface Changes extends Pick<Appended, "receipts" | "enqueued" | "dequeued"> {
  readonly records: ReadonlyArray<RecordChange>
  readonly postings: ReadonlyArray<Posting>
  readonly items: ReadonlyArray<Item>
  /** The accounts to delete, each with every row of its history. They come with a change to the fleet's record. */
  readonly removed?: ReadonlyArray<string> | undefined
}

export const isEmpty = ({ records, items, enqueued, dequeued = [] }: Changes): boolean =>
  records.length === 0 && items.length === 0 && !enqueued && dequeued.length === 0

/** How a transaction writes. A reader needs none of it. */
export interface Writing {
  readonly logSigner?: LogSigner | undefined
  /** Other transactions may be running, so changes to accounts say how they can be merged. */
  readonly isConcurrent?: boolean
  /** It has not locked the head of the log, so its receipts go to the store's queue. */
  readonly queuesReceipts?: boolean
  /** The recent history that was read, and whose it is. */
  readonly history?: { readonly of: ReadonlyArray<string>; readonly rows: History }
}

export const keyOf = (...parts: ReadonlyArray<string | number>): string => parts.join("\n")

export class WorkingCopy {
  readonly nowMillis: number
  readonly log: LogAppender
  readonly items: Items
  /** The accounts that took on a new window without the history that its count needs. */
  readonly lacksHistory = new Set<string>()
  private readonly removed: Array<string> = []
  private readonly stored: Snapshot["records"]
  private readonly accounts = new Map<string, AccountRecord>()
  private readonly postings = new Map<string, Posting>()
  private readonly writing: Writing
  /** Each record as it was decoded, and what a process has done to it. */
  private readonly originals = new Map<string, object>()
  private readonly ownChanges = new Map<string, OwnChange>()
  private readonly others = new Map<string, object>()

  /** The snapshot must have the fleet's record if it has any account. */
  constructor({ nowMillis, records, items }: Snapshot, writing: Writing = {}) {
    this.nowMillis = nowMillis
    this.log = new LogAppender(records.get(LOG), writing.logSigner)
    this.items = new Items(items)
    this.stored = records
    this.writing = writing
  }

  get names(): Array<string> {
    return [...this.stored.keys()].filter(isAccountName)
  }

  /** The accounts that have been asked for. */
  get opened(): Array<AccountRecord> {
    return [...this.accounts.values()]
  }

  /** The spend that this copy has posted, and that is not yet in the store's history. */
  get unwritten(): Array<Posting> {
    return [...this.postings.values()].filter((posting) => !isNoSpend(posting))
  }

  get fleet(): FleetRecord {
    return this.other(FLEET, (text) => decodeFleet(text ?? '{"changes":0,"killAll":null}'))
  }

  get approvals(): ApprovalsRecord {
    // Format 1 kept this in the head of the log.
    return this.other(APPROVALS, (text) =>
      text ? decodeApprovals(text) : { sweepAtMillis: this.log.head.sweepAtMillis }
    )
  }

  has(name: string): boolean {
    return this.stored.has(name)
  }

  /** An account that does not exist is made, with no budget but a default one. */
  account(name: string): AccountRecord {
    let account = this.accounts.get(name)
    if (account) return account
    const text = this.stored.get(name)
    account = text === undefined ? this.create(name) : decodeAmended(text, name)
    if (text !== undefined && this.writing.isConcurrent) this.originals.set(name, { ...account })
    this.accounts.set(name, account)
    followKillAll(account, this.fleet)

    const isOver = ({ expiresAtMillis }: { expiresAtMillis: number }) => expiresAtMillis <= this.nowMillis
    renewWindows(account, this.nowMillis)
    followDefaults(this, account)
    for (const lease of account.leases.filter(isOver)) {
      this.chargeLease(account, lease, 1)
      account.lapsedUntilMillis = Math.max(account.lapsedUntilMillis, lease.expiresAtMillis)
      const forgetAtMillis = this.nowMillis + LONGEST_WINDOW_MILLIS
      if (isClientWriter(lease.writer))
        this.items.put(lapsedName(lease.writer, name), JSON.stringify(lease), { forgetAtMillis })
    }
    account.leases = account.leases.filter((lease) => !isOver(lease))
    account.silent = silentOn(account, this.nowMillis)
    account.waiters = account.waiters.filter((waiter) => !isOver(waiter))
    return account
  }

  post(account: AccountRecord, entry: Entry, atMillis = this.nowMillis, counts = true): void {
    const key = keyOf(account.name, entry.bucket, entry.agent, entry.model)
    const sum = addSpend(this.postings.get(key) ?? noSpend, entry)
    this.postings.set(key, { ...entry, ...sum, account: account.name })
    book(account, entry, atMillis, counts)
  }

  /** An account's recent spend, with what this copy has posted. */
  historyOf({ name, lifetime }: AccountRecord): History {
    const { of = [], rows = [] } = this.writing.history ?? {}
    if (this.has(name) && !isNoSpend(lifetime) && !of.includes(name)) this.lacksHistory.add(name)
    return [...rows, ...this.unwritten].filter(({ account }) => account === name)
  }

  remove(name: string): void {
    this.removed.push(name)
  }

  /** Says what one process has done to an account, which may let the store merge it with other processes' commits. */
  describeChange(name: string, change: OwnChange): void {
    this.ownChanges.set(name, change)
  }

  /** Refunds what a lease was charged when it ran out, since its process turns out to be alive. */
  refundLease(account: AccountRecord, lease: Lease): void {
    // What an operator has already corrected is no longer unconfirmed, and is not refunded twice.
    let unconfirmed = Math.max(0, account.lifetime.unconfirmedNanoUsd)
    // A step that was charged while a step inside it is still open has a negative hold. Negative holds go first, and are reversed in full.
    const holds = lease.holds
      .toSorted((a, b) => a.nanoUsd - b.nanoUsd)
      .map((hold) => {
        const nanoUsd = Math.min(hold.nanoUsd, unconfirmed)
        unconfirmed -= nanoUsd
        return { ...hold, nanoUsd, unconfirmedNanoUsd: nanoUsd }
      })
    this.chargeLease(account, { ...lease, holds }, -1)
    if (lease.holds.length > 0) account.refused = false
  }

  changes(): Changes {
    const { removed } = this
    const records: Array<RecordChange> = []
    for (const [name, account] of this.accounts) {
      if (JSON.stringify(account) === this.stored.get(name) || removed.includes(name)) continue
      const original = this.originals.get(name) as AccountRecord | undefined
      const merge = this.writing.isConcurrent ? mergeOf(original, account, this.ownChanges.get(name)) : undefined
      account.revision++
      const isBusy = account.leases.length > 0 || account.silent.length > 0
      records.push({ name, record: accountCodec.encode(account, name), isBusy, merge })
    }
    for (const [name, record] of this.others) {
      if (!isDeepStrictEqual(record, this.originals.get(name)))
        records.push({ name, record: JSON.stringify(record), isBusy: false })
    }
    const { log, nowMillis } = this
    const { head, subtrees, ...receipts } = this.writing.queuesReceipts ? log.enqueue(nowMillis) : log.append(nowMillis)
    if (head) records.push({ name: LOG, record: head, isBusy: false })
    for (const [name, hash] of subtrees) this.items.put(name, hash)
    const postings = this.unwritten.filter(({ account }) => !removed.includes(account))
    return { records, postings, removed, items: this.items.changes, ...receipts }
  }

  /** A record that is no account's. */
  private other<A extends object>(name: string, decode: (text: string | undefined) => A): A {
    if (!this.others.has(name)) {
      const record = decode(this.stored.get(name))
      this.originals.set(name, { ...record })
      this.others.set(name, record)
    }
    return this.others.get(name) as A
  }

  private create(name: string): AccountRecord {
    const { killAll, killAlls, firstRevision } = this.fleet
    const kill = killAll && { serial: 1, active: true, ...killAll, all: true }
    return { ...newAccount(name), revision: firstRevision, epoch: firstRevision, kill, killAllsSeen: killAlls }
  }

  private chargeLease(account: AccountRecord, { writer, holds, running, expiresAtMillis }: Lease, sign: 1 | -1): void {
    // A lease that ran out before a reset was cleared by that reset.
    const counts = expiresAtMillis > account.resetAtMillis
    for (const hold of holds) {
      this.post(account, { ...hold, ...addSpend(noSpend, hold, sign) }, expiresAtMillis, counts)
    }
    renewWindows(account, this.nowMillis)
    const others = account.silent.filter((each) => each.writer !== writer)
    account.silent = sign > 0 && running > 0 ? [...others, { writer, sinceMillis: expiresAtMillis }] : others
    if (holds.length === 0) return
    account.holdsEnded++
    this.log.note({ type: "lapse", agent: account.name, costUsd: sign * toUsd(sumOf(holds).nanoUsd) })
  }
}
