/**
 * Writes what this process's steps need of the store, one transaction at a time, with all that is waiting in each.
 *
 * When the reply to a commit is lost, the commit is "in doubt". The next transaction asks the store whether it happened,
 * so spend is written exactly once.
 */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type { AccountWrite, LocalAccount } from "../../domain/fleet/localAccount.ts"
import { type Notice, takeNotices } from "../../domain/fleet/notices.ts"
import type { AccountRecord } from "../../domain/fleet/record.ts"
import type { WorkingCopy, Changes } from "../../domain/fleet/workingCopy.ts"
import type { Draft } from "../../domain/log/receipt.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import type { Notifier } from "../notices/notifier.ts"
import type { AccountCache } from "./accountCache.ts"
import { ReceiptWriter } from "./receiptWriter.ts"
import type { StoreAccess } from "./storeAccess.ts"

interface PendingWrite<A = unknown> {
  readonly accounts: ReadonlyArray<LocalAccount>
  readonly decide: (copy: WorkingCopy) => A
  /** Undoes what `decide` changed outside its accounts, if the commit fails. */
  undo?(decision: A): void
  /** It records something that has already happened, so it is never dropped. */
  readonly mustPersist: boolean
  resume(exit: Exit.Exit<A, GuardUnavailable>): void
  decision?: A
}

interface Commit {
  readonly number: number
  readonly writes: ReadonlyArray<AccountWrite>
  readonly notices: ReadonlyArray<Notice>
  readonly receipts: ReadonlyArray<Draft>
}

/** For this long after a failure, `persist` fails at once rather than wait for the store. */
const OUTAGE_MILLIS = 1000

interface Parts {
  readonly access: StoreAccess
  readonly localAccounts: AccountCache<LocalAccount, AccountRecord>
  readonly notifier: Notifier
  readonly leaseMillis: number
  readonly afterCommit: (hasFailed: boolean) => void
}

export class CommitLoop {
  /** The accounts on which this process has a lease to renew. */
  readonly leased = new Set<LocalAccount>()
  readonly receiptWriter = new ReceiptWriter()
  /** The accounts that differ from the store. */
  private readonly dirty = new Set<LocalAccount>()
  /** The writes that wait, from `persist` and from `request`. */
  private toPersist: Array<PendingWrite> = []
  private requests: Array<PendingWrite> = []
  /** The writes of the transaction that is under way. */
  private decided: Array<PendingWrite> = []
  private inDoubt: Commit | undefined
  private commits = 0
  private isBusy = false
  /** The number of failures since the last success. `outage` is the latest of them. */
  private failedTries = 0
  private outage: { readonly failure: GuardUnavailable; readonly atMillis: number } | undefined
  private readonly parts: Parts

  constructor(parts: Parts) {
    this.parts = parts
  }

  get hasUnwritten(): boolean {
    return this.toPersist.length > 0 || this.dirty.size > 0 || this.inDoubt !== undefined
  }

  get isInOutage(): boolean {
    return this.outage !== undefined
  }

  get isInDoubt(): boolean {
    return this.inDoubt !== undefined
  }

  /** Decides something on the locked accounts. It is tried again after a failure, and dropped when time runs out. */
  request<A>(accounts: ReadonlyArray<LocalAccount>, decide: (copy: WorkingCopy) => A, undo = (_decision: A) => {}) {
    return this.enqueue<A>((resume) => this.requests.push({ accounts, decide, undo, resume, mustPersist: false }))
  }

  /** Records something that has already happened. If this fails, it is still written once the store is back. */
  persist<A>(accounts: ReadonlyArray<LocalAccount>, decide: (copy: WorkingCopy) => A) {
    return this.enqueue<A>((resume) => {
      this.toPersist.push({ accounts, decide, resume, mustPersist: true })
      const { outage } = this
      if (outage && performance.now() - outage.atMillis < OUTAGE_MILLIS) resume(Exit.fail(outage.failure))
    })
  }

  /** Waits until all that was given to `persist` and `markDirty` so far is in the store. */
  flush(): Effect.Effect<void, GuardUnavailable> {
    if (!this.hasUnwritten) return Effect.void
    return this.request([...this.dirty, ...this.toPersist.flatMap(({ accounts }) => accounts)], () => {})
  }

  /** Writes these accounts in the background. */
  markDirty(accounts: Iterable<LocalAccount>): void {
    for (const account of accounts) this.dirty.add(account)
    if (this.hasUnwritten) this.wake()
  }

  private enqueue<A>(add: (resume: PendingWrite<A>["resume"]) => void): Effect.Effect<A, GuardUnavailable> {
    return this.parts.access.clock.followCaller(
      Effect.callback((resume) => {
        add(resume)
        this.wake()
      })
    )
  }

  private wake(): void {
    if (this.isBusy) return
    this.isBusy = true
    const { access, localAccounts } = this.parts
    let accounts = new Set<LocalAccount>()
    const attempt = Effect.suspend(() => {
      accounts = new Set([...this.dirty, ...(this.inDoubt?.writes.map(({ account }) => account) ?? [])])
      for (const write of [...this.toPersist, ...this.requests])
        for (const account of write.accounts) accounts.add(account)
      // No number is used twice, so the last one that the store has says whether a commit happened.
      const stamp = { writer: localAccounts.writer, commit: ++this.commits }
      const names = Array.from(accounts, ({ name }) => name)
      return access.transact(
        { names, stamp, inDoubt: this.isInDoubt, failedTries: this.failedTries },
        (copy, { lastCommit }) => this.decide(copy, accounts, stamp.commit, lastCommit)
      )
    })
    access.startCommit(
      Effect.match(
        access.run(attempt, (failure) => this.onFailedTry(failure)),
        { onSuccess: () => this.onCommitted(accounts), onFailure: (failure) => this.giveUp(failure) }
      )
    )
  }

  private decide(copy: WorkingCopy, accounts: ReadonlySet<LocalAccount>, number: number, lastCommit: number): Changes {
    // A damaged record throws, and must do so before anything has changed.
    for (const { name } of accounts) copy.account(name)
    this.requeue()
    if (this.inDoubt) {
      const happened = lastCommit >= this.inDoubt.number
      for (const receipt of happened ? this.inDoubt.receipts : []) this.receiptWriter.markCommitted(receipt)
      this.conclude(this.inDoubt, happened)
    }
    for (const account of accounts) {
      account.begin(copy)
      this.dirty.delete(account)
    }

    // A write that arrived while the locks were being taken joins in if its accounts are among those locked.
    const take = (waiting: ReadonlyArray<PendingWrite>) =>
      waiting.filter((write) => {
        if (!write.accounts.every((account) => accounts.has(account))) return true
        write.decision = write.decide(copy)
        this.decided.push(write)
        return false
      })
    // Settles go first, since they free room for reserves.
    this.toPersist = take(this.toPersist)
    this.requests = take(this.requests)

    const writes = Array.from(accounts, (account) => account.finish(copy, this.parts.leaseMillis))
    const notices = writes.flatMap(({ account }) => takeNotices(copy.account(account.name), copy.nowMillis))
    // Set before `changes`, which can throw.
    this.inDoubt = { number, writes, notices, receipts: copy.log.drafts }
    return copy.changes()
  }

  private conclude({ writes, notices }: Commit, happened: boolean): void {
    this.inDoubt = undefined
    for (const { account, lease, spent } of writes) {
      if (happened) account.lease = lease
      else account.restoreSpent(spent)
      if (account.lease) this.leased.add(account)
      else this.leased.delete(account)
    }
    for (const notice of happened ? notices : []) {
      this.parts.notifier.call(notice)
      this.parts.notifier.post(notice)
    }
  }

  /** Rolls back the writes of a transaction that may not have been committed, and queues them to be decided again. */
  private requeue(): void {
    const decided = this.decided.splice(0)
    if (decided.length === 0) return
    for (const { account } of this.inDoubt!.writes) account.rollBack()
    for (const write of decided.toReversed()) write.undo?.(write.decision)
    this.toPersist = [...decided.filter(({ mustPersist }) => mustPersist), ...this.toPersist]
    this.requests = [...decided.filter(({ mustPersist }) => !mustPersist), ...this.requests]
  }

  private onCommitted(accounts: ReadonlySet<LocalAccount>): void {
    this.conclude(this.inDoubt!, true)
    const decided = this.decided.splice(0)
    this.outage = undefined
    this.failedTries = 0
    this.isBusy = false
    this.parts.afterCommit(false)
    for (const account of accounts) this.parts.localAccounts.afterLoad(account)
    for (const write of decided) write.resume(Exit.succeed(write.decision))
    if (this.requests.length > 0 || this.hasUnwritten) this.wake()
  }

  /** The callers of `persist` stop waiting, since each has a step's value to return. */
  private onFailedTry(failure: GuardUnavailable): void {
    this.outage = { failure, atMillis: performance.now() }
    this.failedTries++
    this.requeue()
    for (const write of this.toPersist.slice()) write.resume(Exit.fail(failure))
  }

  private giveUp(failure: GuardUnavailable): void {
    this.onFailedTry(failure)
    const requests = this.requests.splice(0)
    this.isBusy = false
    this.parts.afterCommit(true)
    for (const request of requests) request.resume(Exit.fail(failure))
  }
}
