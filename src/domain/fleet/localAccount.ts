/**
 * A named account as one process works with it. It is brought up to date by `begin`, inside a transaction that has
 * locked the account, and `finish` gives what that transaction must write.
 */
import { type Amount, nothing, plus, unlimited } from "../amount.ts"
import { competes, judgeCharge, type Shortfall, shortfallAt, type Verdict } from "../balance.ts"
import type { NamedAccount } from "../ledger.ts"
import { add, type Charge, charged, empty, holding, type Tally } from "../tally.ts"
import { currentBucket, heldOn, limitsOf, newAccount } from "./account.ts"
import { type AccountHold, HoldTotals, netOfEnclosing } from "./holdTotals.ts"
import { type AccountRecord, decodeLease, type Entry, type Kill, lapsedName, type Lease } from "./record.ts"
import { amountOfCost, costOf, tallyOf } from "./spend.ts"
import type { WorkingCopy } from "./workingCopy.ts"

/** A waiting process looks again several times within this, and loses its place if it stops. */
const PLACE_IN_LINE_MILLIS = 1500

/** What a commit carries for one tab. */
export interface AccountWrite {
  readonly account: LocalAccount
  readonly spent: ReadonlyArray<Entry>
  readonly lease: Lease | undefined
}

export class LocalAccount implements NamedAccount {
  readonly name: string
  limits: Amount = unlimited
  tally: Tally = empty
  /** This process's operations that have started and not ended. */
  running = 0
  /** This process's lease as it was last committed. */
  lease: Lease | undefined
  /** Whose place it takes among the processes that wait. A gateway waits as one process for all that it queues. */
  waiterId: string
  private readonly writer: string
  private readonly totals = new HoldTotals()
  /** Undoes what this transaction has done to legs, last first. */
  private undo: Array<() => void> = []
  private record: AccountRecord
  private nowMillis = 0

  constructor(name: string, writer: string, record = newAccount(name)) {
    this.name = name
    this.writer = this.waiterId = writer
    this.record = record
  }

  /** Begins with a client's tab, from the lease that the store has for it, or had until it ran out. */
  static resume(copy: WorkingCopy, name: string, writer: string): LocalAccount {
    const account = new LocalAccount(name, writer, copy.account(name))
    account.lease = account.record.leases.find((lease) => lease.writer === writer)
    const lapsed = account.lease ? undefined : copy.items.get(lapsedName(writer, name))
    if (lapsed !== undefined) {
      account.lease = decodeLease(lapsed)
      copy.items.put(lapsedName(writer, name), null)
    }
    account.running = account.lease?.running ?? 0
    account.totals.restore(account.lease?.holds ?? [])
    account.begin(copy)
    return account
  }

  get kill(): Kill | null {
    return this.record.kill
  }

  get revision(): number {
    return this.record.revision
  }

  get refused(): boolean {
    return this.record.refused
  }

  get holdsEnded(): number {
    return this.record.holdsEnded
  }

  get renewsAtMillis(): number | undefined {
    return this.record.window.endMillis ?? undefined
  }

  /** Takes in a record that was read without a lock, unless a later one is already known. */
  update(record: AccountRecord): void {
    // A store that was restored from a backup has gone back in its revisions, and a new kill must still get through.
    const isNewKill = (record.kill?.atMillis ?? 0) > (this.record.kill?.atMillis ?? 0)
    if (record.revision >= this.record.revision || isNewKill) this.adopt(record, empty)
  }

  begin(copy: WorkingCopy): void {
    const record = copy.account(this.name)
    const own = record.leases.findIndex(({ writer }) => writer === this.writer)
    if (own >= 0) record.leases = record.leases.toSpliced(own, 1)
    else if (this.lease && this.lease.expiresAtMillis <= record.lapsedUntilMillis) copy.refundLease(record, this.lease)
    this.undo = []
    this.nowMillis = copy.nowMillis
    this.adopt(record, this.totals.tallySince(record.window.startMillis))
  }

  netOfEnclosing(enclosing: AccountHold | undefined, change: Tally): Tally {
    return netOfEnclosing(enclosing, change, this.record.window.startMillis)
  }

  /** Since when this process has waited for the account. For one that is not waiting, that is now. */
  get waitingSinceMillis(): number {
    return this.placeInLine?.sinceMillis ?? this.nowMillis
  }

  /** A claim that can wait leaves room for the processes that have waited longer. */
  shortfall(
    worst: Amount,
    enclosing: AccountHold | undefined,
    waitingSinceMillis: number | undefined
  ): Shortfall | undefined {
    let promised = nothing
    for (const { writer, needs, sinceMillis } of this.record.waiters) {
      if (writer === this.waiterId || waitingSinceMillis === undefined) continue
      const isAhead = sinceMillis < waitingSinceMillis || (sinceMillis === waitingSinceMillis && writer < this.waiterId)
      if (isAhead) promised = plus(promised, amountOfCost(needs))
    }
    return shortfallAt(this, this.netOfEnclosing(enclosing, holding(worst, worst)), promised)
  }

  /** Takes a place among the processes that wait for the account if it `isShort`, and keeps one that it has. */
  wait(needs: Amount, sinceMillis: number, isShort: boolean): void {
    const { record, waiterId: writer, nowMillis, placeInLine } = this
    if (placeInLine ? placeInLine.expiresAtMillis - nowMillis > PLACE_IN_LINE_MILLIS / 2 : !isShort) return
    const renewed = { writer, needs: costOf(needs), sinceMillis, expiresAtMillis: nowMillis + PLACE_IN_LINE_MILLIS }
    record.waiters = [...record.waiters.filter((waiter) => waiter !== placeInLine), renewed]
  }

  /** A claim that needed some of the budget has had its final answer. */
  recordAdmission(fitted: boolean): void {
    const { record } = this
    record.refused = !fitted
    if (record.waiters.length > 0) record.waiters = record.waiters.filter(({ writer }) => writer !== this.waiterId)
  }

  /** Places a hold whether or not it fits. */
  place(worst: Amount, certain: Amount, enclosing: AccountHold | undefined, agent: string, model: string): AccountHold {
    const slot = { bucket: currentBucket(this.record, this.nowMillis), agent, model }
    const hold: AccountHold = { slot, enclosing, own: empty, inner: empty }
    this.post(hold, holding(worst, certain), 1)
    return hold
  }

  settle(hold: AccountHold, charge: Charge, model: string | undefined, verdict: Verdict): Verdict {
    const worst = hold.own.committed
    const added = this.post(hold, charged(charge), -1, model)
    this.record.activeAtMillis = this.nowMillis
    if (competes(worst, this)) this.record.holdsEnded++
    return judgeCharge(verdict, this, added.spent, charge.amount, worst)
  }

  finish(copy: WorkingCopy, leaseMillis: number): AccountWrite {
    const { record, writer, running, totals } = this
    const spent = totals.takeSpent()
    for (const entry of spent) copy.post(record, entry)
    const holds = totals.holds()
    if (running === 0 && holds.length === 0) return { account: this, spent, lease: undefined }
    const lease = { writer, expiresAtMillis: this.nowMillis + leaseMillis, running, holds }
    record.leases = [...record.leases, lease]
    record.activeAtMillis = this.nowMillis
    return { account: this, spent, lease }
  }

  /** Takes back every hold that was placed or settled since `begin`, so that it can be decided again. */
  rollBack(): void {
    for (const undo of this.undo.splice(0).toReversed()) undo()
  }

  /** Keeps the spend of a commit that did not happen, for the next one to write. */
  restoreSpent(spent: AccountWrite["spent"]): void {
    this.totals.restoreSpent(spent)
  }

  private get placeInLine() {
    return this.record.waiters.find(({ writer }) => writer === this.waiterId)
  }

  private adopt(record: AccountRecord, unwritten: Tally): void {
    this.record = record
    this.limits = limitsOf(record.budget)
    this.tally = add(tallyOf(record.spent, heldOn(record)), unwritten)
  }

  private post(hold: AccountHold, own: Tally, starts: 1 | -1, model?: string): Tally {
    const [before, slot] = [hold.own, hold.slot]
    this.undo.push(() => {
      this.totals.post(hold, before, 0, slot.model)
      this.running -= starts
    })
    const change = this.totals.post(hold, own, this.record.window.startMillis, model)
    this.tally = add(this.tally, change)
    this.running += starts
    return change
  }
}
