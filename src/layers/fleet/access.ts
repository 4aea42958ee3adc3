/** Reaches the store: through a short outage, within a time limit, and in real time whatever clock the caller is on. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Result from "effect/Result"
import * as Schedule from "effect/Schedule"
import * as Scheduler from "effect/Scheduler"
import * as Schema from "effect/Schema"
import { Books, type Changes } from "../../domain/fleet/books.ts"
import type { ItemQuery } from "../../domain/fleet/items.ts"
import { LOG, type Notary } from "../../domain/log/journal.ts"
import { GuardUnavailable } from "../../domain/reasons.ts"
import { formatMillis, visible } from "../../domain/text.ts"
import { type Locked, type Store, StoreError, type Transaction } from "../store/Store.ts"

const RETRY_MILLIS = 100
const TICK_MILLIS = 100

const problemOf = (error: unknown): string => {
  if (error instanceof StoreError) return error.problem
  const isDamage = Schema.isSchemaError(error)
  return `${isDamage ? "holds a damaged record" : "failed"}: ${error instanceof Error ? error.message : String(error)}`
}

/** What the writers of a log need. A process that only looks has none. */
export interface Scribe {
  readonly notary: Notary
  /** Called after a commit that found approvals overdue. */
  readonly onSweepDue: () => void
}

export class Access {
  readonly store: Store
  private readonly timeoutMillis: number
  private readonly scribe: Scribe | undefined

  constructor(store: Store, timeoutMillis: number, scribe?: Scribe) {
    this.store = store
    this.timeoutMillis = timeoutMillis
    this.scribe = scribe
  }

  /**
   * Runs `decide` on the locked books, which always have the head of the log. If a record turns out to be new, it starts
   * over with the right to add one.
   */
  transact(
    transaction: Transaction,
    decide: (books: Books, locked: Locked) => Changes | undefined
  ): Effect.Effect<void, StoreError> {
    const { exclusive } = transaction
    const names = transaction.names === "all" ? "all" : [LOG, ...transaction.names]
    let [isMissing, isSweepDue] = [false, false]
    const attempt = this.store.transact({ ...transaction, names }, (locked) => {
      isMissing = !exclusive && names !== "all" && names.some((name) => !locked.records.has(name))
      if (isMissing) return undefined
      const books = new Books(locked, this.scribe?.notary)
      // A damaged head throws, and must do so before anything has changed.
      const { head } = books.log
      const changes = decide(books, locked)
      isSweepDue = (head.sweepAtMillis ?? Infinity) <= books.nowMillis
      return changes
    })
    return Effect.flatMap(attempt, () => {
      if (isMissing) return this.transact({ ...transaction, exclusive: true }, decide)
      if (isSweepDue) this.scribe?.onSweepDue()
      return Effect.void
    })
  }

  /** Calls back exactly once. On a local store, it does so before it returns. */
  start<A>(
    attempt: Effect.Effect<A, StoreError>,
    done: (result: Result.Result<A, GuardUnavailable>) => void,
    onSetback: (failure: GuardUnavailable) => void = () => {}
  ): void {
    const finish = (exit: Exit.Exit<A, StoreError>) =>
      done(
        Exit.isSuccess(exit)
          ? Result.succeed(exit.value)
          : Result.fail(this.failure(problemOf(Cause.squash(exit.cause))))
      )
    if (this.store.isLocal) {
      return finish(Effect.runSyncExit(Effect.provideService(attempt, Scheduler.PreventSchedulerYield, true)))
    }

    let problem = `gave no answer in ${formatMillis(this.timeoutMillis)}`
    const fiber = attempt.pipe(
      Effect.tapError((error) => Effect.sync(() => onSetback(this.failure((problem = error.problem))))),
      Effect.retry({ while: (error) => error.transient, schedule: Schedule.spaced(RETRY_MILLIS) }),
      Effect.withTracerEnabled(false),
      Effect.runFork
    )
    // Counted in ticks, so that time in which the program kept the event loop busy is not held against the store.
    let ticksLeft = this.timeoutMillis / TICK_MILLIS
    const timer = setInterval(() => {
      if (--ticksLeft > 0) return
      clearInterval(timer)
      stopObserving()
      // Not awaited: on a dead connection, giving up takes time as well.
      fiber.interruptUnsafe()
      done(Result.fail(this.failure(problem)))
    }, TICK_MILLIS)
    const stopObserving = fiber.addObserver((exit) => {
      clearInterval(timer)
      finish(exit)
    })
  }

  run<A>(attempt: Effect.Effect<A, StoreError>): Effect.Effect<A, GuardUnavailable> {
    return Effect.callback((resume) => this.start(attempt, (result) => resume(Effect.fromResult(result))))
  }

  /** Reads without locking, and so without writing. */
  look<A>(
    names: Transaction["names"],
    look: (books: Books) => A,
    items?: ItemQuery
  ): Effect.Effect<A, GuardUnavailable> {
    return this.run(Effect.map(this.store.read(names, items), (snapshot) => look(new Books(snapshot))))
  }

  private failure(problem: string): GuardUnavailable {
    return new GuardUnavailable({ detail: visible(`The store at ${this.store.label} ${problem.replace(/\.$/, "")}.`) })
  }
}
