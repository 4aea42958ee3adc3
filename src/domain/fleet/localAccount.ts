/**
 * One process's copy of a named account. Inside a transaction that has locked the account, `begin` brings it up to date
 * and `finish` returns what must be written.
 */
import { type Amount, nothing, plus, returnable, unlimited } from "../amount.ts"
import {
  asEnforced,
  balanceOf,
  competes,
  judgeCharge,
  type Shortfall,
  shortfallAt,
  type ChargeVerdict
} from "../balance.ts"
import type { NamedAccount } from "../ledger.ts"
import type { BudgetExceeded } from "../reasons.ts"
import { add, type Charge, charged, empty, heldOf, holding, type Tally } from "../tally.ts"
import { currentBucket, heldOn, isExhaustedBy, isRefused, limitsOf, newAccount } from "./account.ts"
import { type AccountHold, HoldTotals, netOfEnclosing } from "./holdTotals.ts"
import {
  type AccountRecord,
  decodeLease,
  type Entry,
  type Kill,
  lapsedName,
  type Lease,
  type Waiter
} from "./record.ts"
import { costOf, tallyOf } from "./spend.ts"
import { countPassing, helpsNoWaiter, promisedTo } from "./waiters.ts"
import type { WorkingCopy } from "./workingCopy.ts"

/** A waiting process tries again several times within this. If it stops, it loses its place in the queue. */
const WAITER_MILLIS = 1500

const isPlaceOf = (waiter: Waiter, step: string | undefined): boolean => (waiter.step ?? step) === step

/** What a commit writes for one account. */
export interface AccountWrite {
  readonly account: LocalAccount
  readonly spent: ReadonlyArray<Entry>
  readonly lease: Lease | undefined
}

export class LocalAccount implements NamedAccount {
  readonly name: string
  limits: Amount = unlimited
  shadowLimits: Amount | undefined
  tally: Tally = empty
  /** This process's operations that have started and not ended. */
  running = 0
  /** This process's lease as it was last committed. */
  lease: Lease | undefined
  /** Whose place it takes among the processes that wait. A gateway waits as one process for all that it queues. */
  waiterId: string
  private readonly writer: string
  private readonly totals = new HoldTotals()
  /** Undoes each change that this transaction has made to a hold. */
  private undo: Array<() => void> = []
  /** All that this transaction has asked room for, and has charged. */
  private used: Amount = nothing
  private record: AccountRecord
  private nowMillis = 0

  constructor(name: string, writer: string, record = newAccount(name)) {
    this.name = name
    this.writer = this.waiterId = writer
    this.record = record
  }

  /** For a gateway: rebuilds a client's copy of an account from its stored lease, even one that has run out. */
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
    return isRefused(this.record)
  }

  get holdsEnded(): number {
    return this.record.holdsEnded
  }

  get renewsAtMillis(): number | undefined {
    return this.record.window.endMillis ?? undefined
  }

  /** Updates from a record that was read without a lock, unless a later one is already known. */
  update(record: AccountRecord): void {
    // A store that was restored from a backup has older revisions, and a new kill must still get through.
    const isNewKill = (record.kill?.atMillis ?? 0) > (this.record.kill?.atMillis ?? 0)
    if (record.revision >= this.record.revision || isNewKill) this.adopt(record, empty)
  }

  begin(copy: WorkingCopy): void {
    const record = copy.account(this.name)
    const own = record.leases.findIndex(({ writer }) => writer === this.writer)
    if (own >= 0) record.leases = record.leases.toSpliced(own, 1)
    else if (this.lease && this.lease.expiresAtMillis <= record.lapsedUntilMillis) copy.refundLease(record, this.lease)
    this.undo = []
    this.used = nothing
    this.nowMillis = copy.nowMillis
    this.adopt(record, this.totals.tallySince(record.window.startMillis))
  }

  netOfEnclosing(enclosing: AccountHold | undefined, change: Tally): Tally {
    return netOfEnclosing(enclosing, change, this.record.window.startMillis)
  }

  /** When this process began to wait for the account, or now if it is not waiting. */
  get waitingSinceMillis(): number {
    return this.waiter?.sinceMillis ?? this.nowMillis
  }

  /** A request that can wait leaves room for the processes that have waited longer. */
  shortfall(
    worst: Amount,
    enclosing: AccountHold | undefined,
    waitingSinceMillis: number | undefined
  ): Shortfall | undefined {
    const isAhead = ({ writer, sinceMillis }: Waiter) =>
      writer !== this.waiterId &&
      waitingSinceMillis !== undefined &&
      (sinceMillis < waitingSinceMillis || (sinceMillis === waitingSinceMillis && writer < this.waiterId))
    this.used = plus(this.used, worst)
    const promised = promisedTo(this.record.waiters.filter(isAhead), this)
    return shortfallAt(this, this.netOfEnclosing(enclosing, holding(worst, worst)), promised)
  }

  /** Why its budget would refuse a request for good, if that is in shadow mode. */
  shadowRefusal(worst: Amount, enclosing: AccountHold | undefined): BudgetExceeded | undefined {
    if (!this.shadowLimits) return undefined
    const shortfall = shortfallAt(asEnforced(balanceOf(this)), this.netOfEnclosing(enclosing, holding(worst, worst)))
    return shortfall?._tag === "Exceeded" && shortfall.reason._tag === "BudgetExceeded" ? shortfall.reason : undefined
  }

  /** Joins the queue of processes that wait for the account if it `isShort`. A place that it already has is renewed. */
  wait(step: string | undefined, needs: Amount, sinceMillis: number, isShort: boolean): void {
    const { record, waiterId: writer, nowMillis, waiter } = this
    if (waiter ? waiter.expiresAtMillis - nowMillis > WAITER_MILLIS / 2 : !isShort) return
    if (waiter && !isPlaceOf(waiter, step) && returnable.every((each) => needs[each] <= waiter.needs[each])) return
    const expiresAtMillis = nowMillis + WAITER_MILLIS
    const later = waiter ? waiter.later : { ...costOf(nothing), afterRevision: record.revision }
    const renewed = { writer, needs: costOf(needs), sinceMillis, expiresAtMillis, step, later }
    record.waiters = [...record.waiters.filter((other) => other !== waiter), renewed]
  }

  recordAdmission(step: string | undefined): void {
    this.record.refused = false
    this.leaveQueue(step)
  }

  /** Records a request that does not fit beside what is spent, which may exhaust the account. */
  recordRefusal(step: string | undefined, worst: Amount, enclosing: AccountHold | undefined): void {
    const needed = this.netOfEnclosing(enclosing, holding(worst, worst)).spent
    if (isExhaustedBy(this.record, this.tally.spent, needed)) this.record.refused = true
    this.leaveQueue(step)
  }

  /** Places a hold whether or not it fits. */
  place(worst: Amount, certain: Amount, enclosing: AccountHold | undefined, agent: string, model: string): AccountHold {
    const slot = { bucket: currentBucket(this.record, this.nowMillis), agent, model }
    const hold: AccountHold = { slot, enclosing, own: empty, inner: empty }
    const change = this.post(hold, holding(worst, certain), 1)
    const { record } = this
    if (record.waiters.length > 0) {
      hold.passing = { ...costOf(heldOf(change)), revision: record.revision }
      record.waiters = countPassing(record.waiters, hold.passing, 1)
    }
    return hold
  }

  settle(hold: AccountHold, charge: Charge, model: string | undefined, verdict: ChargeVerdict): ChargeVerdict {
    const [{ record }, { passing }, worst] = [this, hold, hold.own.committed]
    if (competes(worst, this) && !(passing && helpsNoWaiter(record.waiters, passing, this))) record.holdsEnded++
    if (passing) record.waiters = countPassing(record.waiters, passing, -1)
    this.used = plus(this.used, charge.amount)
    const added = this.post(hold, charged(charge), -1, model)
    record.activeAtMillis = this.nowMillis
    return judgeCharge(verdict, this, added.spent, charge.amount, worst)
  }

  finish(copy: WorkingCopy, leaseMillis: number): AccountWrite {
    const { record, writer, running, totals } = this
    const spent = totals.takeSpent()
    for (const entry of spent) copy.post(record, entry)
    const holds = totals.holds()
    const isIdle = running === 0 && holds.length === 0
    const lease = isIdle ? undefined : { writer, expiresAtMillis: this.nowMillis + leaseMillis, running, holds }
    if (lease) {
      record.leases = [...record.leases, lease]
      record.activeAtMillis = this.nowMillis
    }
    copy.describeChange(this.name, { writer, lease: lease ?? null, spent, uses: costOf(this.used) })
    return { account: this, spent, lease }
  }

  /** Undoes every reserve and settle since `begin`, so that they can be decided again. */
  rollBack(): void {
    for (const undo of this.undo.splice(0).toReversed()) undo()
  }

  /** Keeps the spend of a commit that did not happen, for the next one to write. */
  restoreSpent(spent: AccountWrite["spent"]): void {
    this.totals.restoreSpent(spent)
  }

  private get waiter() {
    return this.record.waiters.find(({ writer }) => writer === this.waiterId)
  }

  private leaveQueue(step: string | undefined): void {
    const { record, waiter } = this
    if (waiter && isPlaceOf(waiter, step)) record.waiters = record.waiters.filter((other) => other !== waiter)
  }

  private adopt(record: AccountRecord, unwritten: Tally): void {
    this.record = record
    this.shadowLimits = record.budget.mode === "shadow" ? limitsOf(record.budget) : undefined
    this.limits = this.shadowLimits ? unlimited : limitsOf(record.budget)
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
