/**
 * One process's copy of a named account. Inside a transaction that has locked the account, `begin` brings it up to date
 * and `finish` returns what must be written.
 */
import { type Amount, nothing, plus, returnable, unlimited } from "../amount.ts"
import {
  type Balance,
  competes,
  graver,
  judgeCharge,
  type Shortfall,
  shortfallAt,
  type ChargeVerdict
} from "../balance.ts"
import type { NamedAccount } from "../ledger.ts"
import type { BudgetExceeded } from "../reasons.ts"
import { add, type Charge, charged, empty, heldOf, holding, type Tally } from "../tally.ts"
import { currentBucket, isExhaustedBy, isRefused, newAccount } from "./account.ts"
import { type AccountHold, HoldTotals, netOfEnclosing, sumSince } from "./holdTotals.ts"
import {
  type AccountRecord,
  decodeLease,
  type Entry,
  type Kill,
  lapsedName,
  type Lease,
  type Waiter
} from "./record.ts"
import { costOf } from "./spend.ts"
import { countPassing, helpsNoWaiter, promisedTo } from "./waiters.ts"
import { asNeeding, tightestOf, type WindowBalance, windowBalancesOf } from "./windowBalances.ts"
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
  renewsAtMillis: number | undefined
  windows: Balance["windows"]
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
  /** One for each of the budget's windows. The public figures above are those of the tightest. */
  private balances: ReadonlyArray<WindowBalance> = []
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

  /** Updates from a record that was read without a lock, unless a later one is already known. */
  update(record: AccountRecord): void {
    // A store that was restored from a backup has older revisions, and a new kill must still get through.
    const isNewKill = (record.kill?.atMillis ?? 0) > (this.record.kill?.atMillis ?? 0)
    if (record.revision >= this.record.revision || isNewKill) this.adopt(record, () => empty)
  }

  begin(copy: WorkingCopy): void {
    const record = copy.account(this.name)
    const own = record.leases.findIndex(({ writer }) => writer === this.writer)
    if (own >= 0) record.leases = record.leases.toSpliced(own, 1)
    else if (this.lease && this.lease.expiresAtMillis <= record.lapsedUntilMillis) copy.refundLease(record, this.lease)
    this.undo = []
    this.used = nothing
    this.nowMillis = copy.nowMillis
    this.adopt(record, (startMillis) => this.totals.tallySince(startMillis))
  }

  netOfEnclosing(enclosing: AccountHold | undefined, change: Tally): Tally {
    // A hold covers the steps inside it in every window only if it began in the shortest.
    return netOfEnclosing(enclosing, change, Math.max(0, ...this.balances.map(({ startMillis }) => startMillis)))
  }

  /** When this process began to wait for the account, if it is waiting. */
  get waitingSinceMillis(): number | undefined {
    return this.waiter?.sinceMillis
  }

  /** The time of a request that arrives now. It is later than every waiter's, even if their processes' clocks are ahead. */
  get arrivalMillis(): number {
    return this.record.waiters.reduce((latest, { sinceMillis }) => Math.max(latest, sinceMillis + 1), this.nowMillis)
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
    return this.shadowLimits ? undefined : this.shortfallInAny(worst, enclosing, this.record.waiters.filter(isAhead))
  }

  /** Why its budget would refuse a request for good, if that is in shadow mode. */
  shadowRefusal(worst: Amount, enclosing: AccountHold | undefined): BudgetExceeded | undefined {
    if (!this.shadowLimits) return undefined
    const shortfall = this.shortfallInAny(worst, enclosing, [])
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
    for (const { limits, tally, startMillis } of this.balances) {
      const needed = netOfEnclosing(enclosing, holding(worst, worst), startMillis).spent
      if (isExhaustedBy(limits, tally.spent, needed)) this.record.refused = true
    }
    this.leaveQueue(step)
  }

  /** Places a hold whether or not it fits. */
  place(worst: Amount, certain: Amount, enclosing: AccountHold | undefined, agent: string, model: string): AccountHold {
    const slot = { bucket: currentBucket(this.record, this.nowMillis), agent, model }
    const hold: AccountHold = { slot, enclosing, own: empty, inner: empty }
    const changes = this.post(hold, holding(worst, certain), 1)
    const { record } = this
    if (record.waiters.length > 0) {
      hold.passing = { ...costOf(heldOf(sumSince(changes, record.window.startMillis))), revision: record.revision }
      record.waiters = countPassing(record.waiters, hold.passing, 1)
    }
    return hold
  }

  settle(hold: AccountHold, charge: Charge, model: string | undefined, verdict: ChargeVerdict): ChargeVerdict {
    const [{ record }, { passing }, worst] = [this, hold, hold.own.committed]
    if (competes(worst, this) && !(passing && helpsNoWaiter(record.waiters, passing, this))) record.holdsEnded++
    if (passing) record.waiters = countPassing(record.waiters, passing, -1)
    this.used = plus(this.used, charge.amount)
    const changes = this.post(hold, charged(charge), -1, model)
    record.activeAtMillis = this.nowMillis
    if (this.shadowLimits) return verdict
    return this.balances.reduce(
      (verdict, each) => judgeCharge(verdict, each, sumSince(changes, each.startMillis).spent, charge.amount, worst),
      verdict
    )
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
    copy.describeChange(this.name, {
      writer,
      lease: lease ?? null,
      spent,
      atMillis: copy.nowMillis,
      uses: costOf(this.used)
    })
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

  /** Of several limits that are exceeded, it gives the one that renews last. */
  private shortfallInAny(worst: Amount, enclosing: AccountHold | undefined, ahead: ReadonlyArray<Waiter>) {
    const shortfalls = this.balances.flatMap((balance) => {
      const change = netOfEnclosing(enclosing, holding(worst, worst), balance.startMillis)
      const promised = promisedTo(ahead, balance)
      if (!shortfallAt(balance, change, promised)) return []
      const short = { ...asNeeding(balance, change.spent), holdsEnded: this.holdsEnded }
      return { shortfall: shortfallAt(short, change, promised), atMillis: short.renewsAtMillis ?? Number.MAX_VALUE }
    })
    return shortfalls
      .toSorted((a, b) => b.atMillis - a.atMillis)
      .reduce<Shortfall | undefined>((first, { shortfall }) => graver(first, shortfall), undefined)
  }

  private adopt(record: AccountRecord, unwritten: (startMillis: number) => Tally): void {
    this.record = record
    this.balances = windowBalancesOf(record, unwritten)
    this.showTightest()
  }

  private showTightest(): void {
    const { limits, tally, renewsAtMillis, windows } = tightestOf(this.balances)
    this.shadowLimits = this.record.budget.mode === "shadow" ? limits : undefined
    this.limits = this.shadowLimits ? unlimited : limits
    this.tally = tally
    this.renewsAtMillis = renewsAtMillis
    this.windows = windows
  }

  private post(hold: AccountHold, own: Tally, starts: 1 | -1, model?: string) {
    const [before, slot] = [hold.own, hold.slot]
    this.undo.push(() => {
      this.totals.post(hold, before, slot.model)
      this.running -= starts
    })
    const changes = this.totals.post(hold, own, model)
    for (const balance of this.balances) balance.tally = add(balance.tally, sumSince(changes, balance.startMillis))
    this.showTightest()
    this.running += starts
    return changes
  }
}
