/**
 * Takes everything that this process's steps want of the store, and does it in one transaction at a time.
 *
 * A commit whose answer is lost is not guessed at. The next transaction asks the store whether it happened, so spend is
 * written exactly once.
 */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Result from "effect/Result"
import type { AccountWrite, LocalAccount } from "../../domain/fleet/localAccount.ts"
import { type Notice, takeNotices } from "../../domain/fleet/notices.ts"
import type { AccountRecord } from "../../domain/fleet/record.ts"
import type { WorkingCopy, Changes } from "../../domain/fleet/workingCopy.ts"
import type { Row } from "../../domain/log/appender.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import type { AccountCache } from "./accountCache.ts"
import type { Notifier } from "./notifier.ts"
import { ReceiptWriter } from "./receiptWriter.ts"
import type { StoreAccess } from "./storeAccess.ts"

interface PendingWrite<A = unknown> {
  readonly localAccounts: ReadonlyArray<LocalAccount>
  readonly decide: (copy: WorkingCopy) => A
  /** Undoes what a decision did outside its tabs, if it is not committed. */
  withdraw?(decision: A): void
  /** It has happened, so it is kept for as long as it takes. */
  readonly isFact: boolean
  answer(exit: Exit.Exit<A, GuardUnavailable>): void
  decision?: A
}

interface Commit {
  readonly number: number
  readonly drafts: ReadonlyArray<AccountWrite>
  readonly notices: ReadonlyArray<Notice>
  readonly receipts: ReadonlyArray<Row>
}

/** For this long after a failure, the store is taken to be still away. */
const OUTAGE_MILLIS = 1000

interface Parts {
  readonly access: StoreAccess
  readonly localAccounts: AccountCache<LocalAccount, AccountRecord>
  readonly notifier: Notifier
  readonly leaseMillis: number
  /** Called after each transaction, whatever came of it. */
  readonly onRest: (hasFailed: boolean) => void
}

export class CommitLoop {
  /** The tabs on which this process has a lease to renew. */
  readonly leased = new Set<LocalAccount>()
  readonly receiptWriter = new ReceiptWriter()
  /** The tabs that differ from the store. */
  private readonly unwritten = new Set<LocalAccount>()
  private facts: Array<PendingWrite> = []
  private requests: Array<PendingWrite> = []
  /** The errands of the transaction that is under way. */
  private decided: Array<PendingWrite> = []
  private inDoubt: Commit | undefined
  private commits = 0
  private isBusy = false
  /** The failures since the last success, and the last of them. */
  private failedTries = 0
  private outage: { readonly failure: GuardUnavailable; readonly at: number } | undefined
  private readonly parts: Parts

  constructor(parts: Parts) {
    this.parts = parts
  }

  get isBehind(): boolean {
    return this.facts.length > 0 || this.unwritten.size > 0 || this.inDoubt !== undefined
  }

  get isAway(): boolean {
    return this.outage !== undefined
  }

  get isInDoubt(): boolean {
    return this.inDoubt !== undefined
  }

  /** Decides something on the locked accounts. It is tried again after a failure, and dropped when time runs out. */
  request<A>(
    localAccounts: ReadonlyArray<LocalAccount>,
    decide: (copy: WorkingCopy) => A,
    withdraw?: (decision: A) => void
  ) {
    return Effect.callback<A, GuardUnavailable>((answer) => {
      this.requests.push({ localAccounts, decide, withdraw, answer, isFact: false } as PendingWrite<A>)
      this.wake()
    })
  }

  /** Books something that has happened. If this fails, it is still booked once the store is back. */
  persist<A>(localAccounts: ReadonlyArray<LocalAccount>, decide: (copy: WorkingCopy) => A) {
    return Effect.callback<A, GuardUnavailable>((answer) => {
      this.facts.push({ localAccounts, decide, answer, isFact: true } as PendingWrite<A>)
      if (this.outage && performance.now() - this.outage.at < OUTAGE_MILLIS) answer(Exit.fail(this.outage.failure))
      this.wake()
    })
  }

  /** Waits until all that has been told so far is in the store. */
  flush(): Effect.Effect<void, GuardUnavailable> {
    return this.isBehind
      ? this.request([...this.unwritten, ...this.facts.flatMap(({ localAccounts }) => localAccounts)], () => {})
      : Effect.void
  }

  /** Has these tabs written, without waiting for it. */
  markDirty(localAccounts: Iterable<LocalAccount>): void {
    for (const localAccount of localAccounts) this.unwritten.add(localAccount)
    if (this.isBehind) this.wake()
  }

  private wake(): void {
    if (this.isBusy) return
    this.isBusy = true
    // One turn later, so that the steps which are ready now share the commit.
    if (this.parts.access.store.isLocal) this.work()
    else setImmediate(() => this.work())
  }

  private work(): void {
    const {
      access,
      localAccounts: { writer }
    } = this.parts
    let localAccounts = new Set<LocalAccount>()
    const attempt = Effect.suspend(() => {
      localAccounts = new Set([
        ...this.unwritten,
        ...(this.inDoubt?.drafts.map(({ localAccount }) => localAccount) ?? [])
      ])
      for (const write of [...this.facts, ...this.requests])
        for (const localAccount of write.localAccounts) localAccounts.add(localAccount)
      // No number is used twice, so the store's last one says whether a commit happened.
      const stamp = { writer, commit: ++this.commits }
      const transaction = {
        names: Array.from(localAccounts, ({ name }) => name),
        stamp,
        exclusive: false,
        inDoubt: !!this.inDoubt,
        failedTries: this.failedTries
      }
      return access.transact(transaction, (copy, { lastCommit }) =>
        this.decide(copy, localAccounts, stamp.commit, lastCommit)
      )
    })
    access.start(
      attempt,
      (result) => (Result.isSuccess(result) ? this.succeed(localAccounts) : this.giveUp(result.failure)),
      (failure) => this.setBack(failure)
    )
  }

  private decide(
    copy: WorkingCopy,
    localAccounts: ReadonlySet<LocalAccount>,
    number: number,
    lastCommit: number
  ): Changes {
    // A damaged record throws, and must do so before anything has changed.
    for (const { name } of localAccounts) copy.account(name)
    this.takeBack()
    if (this.inDoubt) {
      // Changing its records shuts out a commit that is still on its way.
      for (const { localAccount } of this.inDoubt.drafts) copy.account(localAccount.name).revision++
      copy.log.head.revision++
      const happened = lastCommit >= this.inDoubt.number
      for (const { id, leaf } of happened ? this.inDoubt.receipts : []) this.receiptWriter.markCommitted(id!, leaf!)
      this.conclude(this.inDoubt, happened)
    }
    for (const localAccount of localAccounts) {
      localAccount.begin(copy)
      this.unwritten.delete(localAccount)
    }

    // Errands that arrived while the locks were being taken come along if they can. Facts go first, to free room.
    const take = (writes: ReadonlyArray<PendingWrite>) =>
      writes.filter((write) => {
        if (!write.localAccounts.every((localAccount) => localAccounts.has(localAccount))) return true
        write.decision = write.decide(copy)
        this.decided.push(write)
        return false
      })
    this.facts = take(this.facts)
    this.requests = take(this.requests)

    const drafts = Array.from(localAccounts, (localAccount) => localAccount.finish(copy, this.parts.leaseMillis))
    const notices = drafts.flatMap(({ localAccount }) => takeNotices(copy.account(localAccount.name), copy.nowMillis))
    this.inDoubt = { number, drafts, notices, receipts: [] }
    const changes = copy.changes()
    this.inDoubt = { ...this.inDoubt, receipts: changes.receipts }
    return changes
  }

  private conclude({ drafts, notices }: Commit, happened: boolean): void {
    this.inDoubt = undefined
    for (const draft of drafts) {
      const { localAccount, lease } = draft
      if (happened) localAccount.lease = lease
      else localAccount.restoreSpent(draft)
      if (localAccount.lease) this.leased.add(localAccount)
      else this.leased.delete(localAccount)
    }
    for (const notice of happened ? notices : []) {
      this.parts.notifier.call(notice)
      this.parts.notifier.post(notice)
    }
  }

  private succeed(localAccounts: ReadonlySet<LocalAccount>): void {
    this.conclude(this.inDoubt!, true)
    const decided = this.decided.splice(0)
    this.outage = undefined
    this.failedTries = 0
    this.isBusy = false
    this.parts.onRest(false)
    for (const localAccount of localAccounts) this.parts.localAccounts.passOnKill(localAccount)
    for (const write of decided) write.answer(Exit.succeed(write.decision))
    if (this.requests.length > 0 || this.isBehind) this.wake()
  }

  /** Puts the errands of a transaction that may not have been committed back, to be decided again. */
  private takeBack(): void {
    const decided = this.decided.splice(0)
    if (decided.length === 0) return
    for (const { localAccount } of this.inDoubt!.drafts) localAccount.rollBack()
    for (const write of decided.toReversed()) write.withdraw?.(write.decision)
    this.facts = [...decided.filter(({ isFact }) => isFact), ...this.facts]
    this.requests = [...decided.filter(({ isFact }) => !isFact), ...this.requests]
  }

  /** Those who told a fact have their step's value to deliver, and wait no more. */
  private setBack(failure: GuardUnavailable): void {
    this.outage = { failure, at: performance.now() }
    this.failedTries++
    this.takeBack()
    for (const fact of this.facts.slice()) fact.answer(Exit.fail(failure))
  }

  private giveUp(failure: GuardUnavailable): void {
    this.setBack(failure)
    const requests = this.requests.splice(0)
    this.isBusy = false
    this.parts.onRest(true)
    for (const request of requests) request.answer(Exit.fail(failure))
  }
}
