/**
 * Takes everything that this process's steps want of the store, and does it in one transaction at a time.
 *
 * A commit whose answer is lost is not guessed at. The next transaction asks the store whether it happened, so spend is
 * written exactly once.
 */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Result from "effect/Result"
import type { Books, Changes } from "../../domain/fleet/books.ts"
import { type Notice, takeNotices } from "../../domain/fleet/notices.ts"
import type { AccountRecord } from "../../domain/fleet/record.ts"
import type { Draft, Tab } from "../../domain/fleet/tab.ts"
import type { Row } from "../../domain/log/journal.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import type { Access } from "./access.ts"
import type { Notifier } from "./notifier.ts"
import { Outbox } from "./outbox.ts"
import type { Tabs } from "./tabs.ts"

interface Errand<A = unknown> {
  readonly tabs: ReadonlyArray<Tab>
  readonly decide: (books: Books) => A
  /** Undoes what a decision did outside its tabs, if it is not committed. */
  withdraw?(decision: A): void
  /** It has happened, so it is kept for as long as it takes. */
  readonly isFact: boolean
  answer(exit: Exit.Exit<A, GuardUnavailable>): void
  decision?: A
}

interface Commit {
  readonly number: number
  readonly drafts: ReadonlyArray<Draft>
  readonly notices: ReadonlyArray<Notice>
  readonly receipts: ReadonlyArray<Row>
}

/** For this long after a failure, the store is taken to be still away. */
const OUTAGE_MILLIS = 1000

interface Parts {
  readonly access: Access
  readonly tabs: Tabs<Tab, AccountRecord>
  readonly notifier: Notifier
  readonly leaseMillis: number
  /** Called after each transaction, whatever came of it. */
  readonly onRest: (hasFailed: boolean) => void
}

export class Clerk {
  /** The tabs on which this process has a lease to renew. */
  readonly leased = new Set<Tab>()
  readonly outbox = new Outbox()
  /** The tabs that differ from the store. */
  private readonly unwritten = new Set<Tab>()
  private facts: Array<Errand> = []
  private requests: Array<Errand> = []
  /** The errands of the transaction that is under way. */
  private decided: Array<Errand> = []
  private inDoubt: Commit | undefined
  private commits = 0
  private isBusy = false
  /** The failures since the last success, and the last of them. */
  private setbacks = 0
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
  ask<A>(tabs: ReadonlyArray<Tab>, decide: (books: Books) => A, withdraw?: (decision: A) => void) {
    return Effect.callback<A, GuardUnavailable>((answer) => {
      this.requests.push({ tabs, decide, withdraw, answer, isFact: false } as Errand<A>)
      this.wake()
    })
  }

  /** Books something that has happened. If this fails, it is still booked once the store is back. */
  tell<A>(tabs: ReadonlyArray<Tab>, decide: (books: Books) => A) {
    return Effect.callback<A, GuardUnavailable>((answer) => {
      this.facts.push({ tabs, decide, answer, isFact: true } as Errand<A>)
      if (this.outage && performance.now() - this.outage.at < OUTAGE_MILLIS) answer(Exit.fail(this.outage.failure))
      this.wake()
    })
  }

  /** Waits until all that has been told so far is in the store. */
  flush(): Effect.Effect<void, GuardUnavailable> {
    return this.isBehind
      ? this.ask([...this.unwritten, ...this.facts.flatMap(({ tabs }) => tabs)], () => {})
      : Effect.void
  }

  /** Has these tabs written, without waiting for it. */
  write(tabs: Iterable<Tab>): void {
    for (const tab of tabs) this.unwritten.add(tab)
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
      tabs: { writer }
    } = this.parts
    let tabs = new Set<Tab>()
    const attempt = Effect.suspend(() => {
      tabs = new Set([...this.unwritten, ...(this.inDoubt?.drafts.map(({ tab }) => tab) ?? [])])
      for (const errand of [...this.facts, ...this.requests]) for (const tab of errand.tabs) tabs.add(tab)
      // No number is used twice, so the store's last one says whether a commit happened.
      const stamp = { writer, commit: ++this.commits }
      const transaction = {
        names: Array.from(tabs, ({ name }) => name),
        stamp,
        exclusive: false,
        inDoubt: !!this.inDoubt,
        setbacks: this.setbacks
      }
      return access.transact(transaction, (books, { lastCommit }) => this.decide(books, tabs, stamp.commit, lastCommit))
    })
    access.start(
      attempt,
      (result) => (Result.isSuccess(result) ? this.succeed(tabs) : this.giveUp(result.failure)),
      (failure) => this.setBack(failure)
    )
  }

  private decide(books: Books, tabs: ReadonlySet<Tab>, number: number, lastCommit: number): Changes {
    // A damaged record throws, and must do so before anything has changed.
    for (const { name } of tabs) books.account(name)
    this.takeBack()
    if (this.inDoubt) {
      // Changing its records shuts out a commit that is still on its way.
      for (const { tab } of this.inDoubt.drafts) books.account(tab.name).revision++
      books.log.head.revision++
      const happened = lastCommit >= this.inDoubt.number
      for (const { id, leaf } of happened ? this.inDoubt.receipts : []) this.outbox.survived(id!, leaf!)
      this.conclude(this.inDoubt, happened)
    }
    for (const tab of tabs) {
      tab.begin(books)
      this.unwritten.delete(tab)
    }

    // Errands that arrived while the locks were being taken come along if they can. Facts go first, to free room.
    const take = (errands: ReadonlyArray<Errand>) =>
      errands.filter((errand) => {
        if (!errand.tabs.every((tab) => tabs.has(tab))) return true
        errand.decision = errand.decide(books)
        this.decided.push(errand)
        return false
      })
    this.facts = take(this.facts)
    this.requests = take(this.requests)

    const drafts = Array.from(tabs, (tab) => tab.finish(books, this.parts.leaseMillis))
    const notices = drafts.flatMap(({ tab }) => takeNotices(books.account(tab.name), books.nowMillis))
    this.inDoubt = { number, drafts, notices, receipts: [] }
    const changes = books.changes()
    this.inDoubt = { ...this.inDoubt, receipts: changes.receipts }
    return changes
  }

  private conclude({ drafts, notices }: Commit, happened: boolean): void {
    this.inDoubt = undefined
    for (const draft of drafts) {
      const { tab, lease } = draft
      if (happened) tab.lease = lease
      else tab.putBack(draft)
      if (tab.lease) this.leased.add(tab)
      else this.leased.delete(tab)
    }
    for (const notice of happened ? notices : []) {
      this.parts.notifier.call(notice)
      this.parts.notifier.post(notice)
    }
  }

  private succeed(tabs: ReadonlySet<Tab>): void {
    this.conclude(this.inDoubt!, true)
    const decided = this.decided.splice(0)
    this.outage = undefined
    this.setbacks = 0
    this.isBusy = false
    this.parts.onRest(false)
    for (const tab of tabs) this.parts.tabs.passOnKill(tab)
    for (const errand of decided) errand.answer(Exit.succeed(errand.decision))
    if (this.requests.length > 0 || this.isBehind) this.wake()
  }

  /** Puts the errands of a transaction that may not have been committed back, to be decided again. */
  private takeBack(): void {
    const decided = this.decided.splice(0)
    if (decided.length === 0) return
    for (const { tab } of this.inDoubt!.drafts) tab.rollBack()
    for (const errand of decided.toReversed()) errand.withdraw?.(errand.decision)
    this.facts = [...decided.filter(({ isFact }) => isFact), ...this.facts]
    this.requests = [...decided.filter(({ isFact }) => !isFact), ...this.requests]
  }

  /** Those who told a fact have their step's value to deliver, and wait no more. */
  private setBack(failure: GuardUnavailable): void {
    this.outage = { failure, at: performance.now() }
    this.setbacks++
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
