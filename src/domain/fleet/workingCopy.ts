/**
 * One transaction's working copy of some named accounts, the head of the log and some items.
 *
 * An account is brought up to date when it is read: a new window starts if it is due, and leases that have run out are
 * charged. So no background job is needed, and a reader sees what the next writer will.
 */
import { LogAppender, LOG, type LogSigner, type Row } from "../log/appender.ts"
import { toUsd } from "../money.ts"
import { isInWindow, newAccount, openWindow, silentOn } from "./account.ts"
import { type Item, Items } from "./items.ts"
import {
  type AccountRecord,
  decodeAccount,
  decodeFleet,
  encodeAccount,
  type Entry,
  FLEET,
  type FleetRecord,
  isClientWriter,
  lapsedName,
  type Lease
} from "./record.ts"
import { addSpend, isNoSpend, noSpend, sumOf, withoutCredit } from "./spend.ts"
import { LONGEST_WINDOW_MILLIS } from "./window.ts"

/** What a store has read. Records are JSON, which a store never looks into. */
export interface Snapshot {
  /** By the store's clock. */
  readonly nowMillis: number
  readonly records: ReadonlyMap<string, string>
  readonly items?: ReadonlyArray<Item>
}

export interface Posting extends Entry {
  readonly account: string
}

/** What a store must write, all or nothing. No two postings have the same account, bucket, agent and model. */
export interface Changes {
  readonly records: ReadonlyArray<readonly [name: string, record: string]>
  readonly postings: ReadonlyArray<Posting>
  readonly receipts: ReadonlyArray<Row>
  readonly items: ReadonlyArray<Item>
}

export const keyOf = (...parts: ReadonlyArray<string | number>): string => parts.join("\n")

export class WorkingCopy {
  readonly nowMillis: number
  readonly log: LogAppender
  readonly items: Items
  private readonly stored: Snapshot["records"]
  private readonly accounts = new Map<string, AccountRecord>()
  private readonly postings = new Map<string, Posting>()
  private fleetRecord: FleetRecord | undefined

  constructor({ nowMillis, records, items }: Snapshot, logSigner: LogSigner = () => []) {
    this.nowMillis = nowMillis
    this.log = new LogAppender(records.get(LOG), logSigner)
    this.items = new Items(items)
    this.stored = records
  }

  get names(): Array<string> {
    return [...this.stored.keys()].filter((name) => name !== FLEET && name !== LOG)
  }

  /** The accounts that have been asked for. */
  get opened(): Array<AccountRecord> {
    return [...this.accounts.values()]
  }

  /** The spend that this copy has posted, and that is not yet in the store's history. */
  get unwritten(): Array<Posting> {
    return [...this.postings.values()].filter((posting) => !isNoSpend(posting))
  }

  /** Valid only if the copy was read with the fleet's record. */
  get fleet(): FleetRecord {
    const text = this.stored.get(FLEET)
    return (this.fleetRecord ??= text ? decodeFleet(text) : { changes: 0, killAll: null })
  }

  has(name: string): boolean {
    return this.stored.has(name)
  }

  /** An account that does not exist is made, with no budget. */
  account(name: string): AccountRecord {
    let account = this.accounts.get(name)
    if (account) return account
    const text = this.stored.get(name)
    account = text === undefined ? this.create(name) : decodeAccount(text)
    this.accounts.set(name, account)

    const isOver = ({ expiresAtMillis }: { expiresAtMillis: number }) => expiresAtMillis <= this.nowMillis
    if (this.nowMillis >= (account.window.endMillis ?? Infinity)) openWindow(account, this.nowMillis)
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

  post(account: AccountRecord, entry: Entry, inWindow = isInWindow(account, entry.bucket)): void {
    const key = keyOf(account.name, entry.bucket, entry.agent, entry.model)
    const sum = addSpend(this.postings.get(key) ?? noSpend, entry)
    this.postings.set(key, { ...entry, ...sum, account: account.name })
    account.lifetime = addSpend(account.lifetime, entry)
    if (inWindow) account.spent = withoutCredit(addSpend(account.spent, entry))
  }

  /** Refunds what a lease was charged when it ran out, since its process turns out to be alive. */
  refundLease(account: AccountRecord, lease: Lease): void {
    // What an operator has already corrected is no longer unconfirmed, and is not refunded twice.
    let unconfirmed = account.lifetime.unconfirmedNanoUsd
    const holds = lease.holds.map((hold) => {
      const nanoUsd = Math.max(0, Math.min(hold.nanoUsd, unconfirmed))
      unconfirmed -= nanoUsd
      return { ...hold, nanoUsd, unconfirmedNanoUsd: nanoUsd }
    })
    this.chargeLease(account, { ...lease, holds }, -1)
    if (lease.holds.length > 0) account.refused = false
  }

  changes(): Changes {
    const records: Array<[string, string]> = []
    for (const [name, account] of this.accounts) {
      if (encodeAccount(account) === this.stored.get(name)) continue
      account.revision++
      records.push([name, encodeAccount(account)])
    }
    const fleet = this.fleetRecord && JSON.stringify(this.fleetRecord)
    if (fleet && fleet !== this.stored.get(FLEET)) records.push([FLEET, fleet])
    const { head, rows, subtrees } = this.log.seal(this.nowMillis)
    if (head) records.push([LOG, head])
    for (const [name, hash] of subtrees) this.items.put(name, hash)
    return { records, postings: this.unwritten, receipts: rows, items: this.items.changes }
  }

  private create(name: string): AccountRecord {
    const { killAll } = this.fleet
    const kill = killAll && { serial: 1, active: true, ...killAll, all: true }
    return { ...newAccount(name), kill }
  }

  private chargeLease(account: AccountRecord, { writer, holds, running, expiresAtMillis }: Lease, sign: 1 | -1): void {
    // A lease that ran out before a reset was cleared by that reset.
    const counts = expiresAtMillis > account.resetAtMillis
    for (const hold of holds) {
      this.post(account, { ...hold, ...addSpend(noSpend, hold, sign) }, counts && isInWindow(account, hold.bucket))
    }
    const others = account.silent.filter((each) => each.writer !== writer)
    account.silent = sign > 0 && running > 0 ? [...others, { writer, sinceMillis: expiresAtMillis }] : others
    if (holds.length === 0) return
    account.holdsEnded++
    this.log.note({ type: "lapse", agent: account.name, costUsd: sign * toUsd(sumOf(holds).nanoUsd) })
  }
}
