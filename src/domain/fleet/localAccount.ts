/**
 * One process's copy of a named account. Inside a transaction that has locked the account, `begin` brings it up to date
 * and `finish` returns what must be written.
 */
import { type Amount, nothing, plus, unlimited } from "../amount.ts"
import { competes, judgeCharge, type Shortfall, shortfallAt, type ChargeVerdict } from "../balance.ts"
import type { NamedAccount } from "../ledger.ts"
import { add, type Charge, charged, empty, holding, type Tally } from "../tally.ts"
import { currentBucket, heldOn, limitsOf, newAccount } from "./account.ts"
import { type AccountHold, HoldTotals, netOfEnclosing } from "./holdTotals.ts"
import { type AccountRecord, decodeLease, type Entry, type Kill, lapsedName, type Lease } from "./record.ts"
import { amountOfCost, costOf, tallyOf } from "./spend.ts"
import type { WorkingCopy } from "./workingCopy.ts"

/** A waiting process tries again several times within this. If it stops, it loses its place in the queue. */
const WAITER_MILLIS = 1500

/** What a commit writes for one account. */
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
  /** Undoes each change that this transaction has made to a hold. */
  private undo: Array<() => void> = []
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
    return this.record.refused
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
    let promised = nothing
    for (const { writer, needs, sinceMillis } of this.record.waiters) {
      if (writer === this.waiterId || waitingSinceMillis === undefined) continue
      const isAhead = sinceMillis < waitingSinceMillis || (sinceMillis === waitingSinceMillis && writer < this.waiterId)
      if (isAhead) promised = plus(promised, amountOfCost(needs))
    }
    return shortfallAt(this, this.netOfEnclosing(enclosing, holding(worst, worst)), promised)
  }

  /** Joins the queue of processes that wait for the account if it `isShort`. A place that it already has is renewed. */
  wait(needs: Amount, sinceMillis: number, isShort: boolean): void {
    const { record, waiterId: writer, nowMillis, waiter } = this
    if (waiter ? waiter.expiresAtMillis - nowMillis > WAITER_MILLIS / 2 : !isShort) return
    const renewed = { writer, needs: costOf(needs), sinceMillis, expiresAtMillis: nowMillis + WAITER_MILLIS }
    record.waiters = [...record.waiters.filter((other) => other !== waiter), renewed]
  }

  /** Records whether a request finally fitted the budget, and leaves the queue. */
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

  settle(hold: AccountHold, charge: Charge, model: string | undefined, verdict: ChargeVerdict): ChargeVerdict {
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
