/** Reads and changes a store through a `WorkingCopy`. */
import * as Effect from "effect/Effect"
import * as Scheduler from "effect/Scheduler"
import type { ItemQuery } from "../../domain/fleet/items.ts"
import { WorkingCopy, type Changes } from "../../domain/fleet/workingCopy.ts"
import { LOG, type LogSigner } from "../../domain/log/appender.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import type { Locked, Store, StoreError, Transaction } from "../../services/Store.ts"
import type { StoreClock } from "../store/clock.ts"
import { StoreRetry } from "./storeRetry.ts"

/** What writing to the log needs. A reader has none. */
interface LogWriter {
  readonly logSigner: LogSigner
  /** Called after a commit that found expired approvals. */
  readonly onSweepDue: () => void
}

const withoutYielding = Effect.provideService(Scheduler.PreventSchedulerYield, true)

export class StoreAccess extends StoreRetry {
  readonly store: Store
  readonly clock: StoreClock
  private readonly logWriter: LogWriter | undefined

  constructor(store: Store, clock: StoreClock, timeoutMillis: number, logWriter?: LogWriter) {
    super(`The store at ${store.label}`, timeoutMillis)
    this.store = store
    this.clock = clock
    this.logWriter = logWriter
  }

  /** Runs a store's operation. On the memory store it needs no retry, and finishes synchronously. */
  run<A>(
    attempt: Effect.Effect<A, StoreError>,
    onFailedTry?: (failure: GuardUnavailable) => void
  ): Effect.Effect<A, GuardUnavailable> {
    return this.store.isLocal ? this.orUnavailable(attempt) : this.clock.followCaller(this.retry(attempt, onFailedTry))
  }

  /** Starts a commit one turn later, so that all the steps which are ready now share it. In memory it runs at once. */
  startCommit(commit: Effect.Effect<void>): void {
    this.fork(this.store.isLocal ? withoutYielding(commit) : Effect.andThen(Effect.yieldNow, commit))
  }

  override track<A, E>(write: Effect.Effect<A, E>): Effect.Effect<A, E> {
    return this.clock.followCaller(super.track(this.store.isLocal ? withoutYielding(write) : write))
  }

  /**
   * Runs `decide` on the locked records, which always include the head of the log. If a record does not exist yet, it
   * starts again with the exclusive lock that adding one needs.
   */
  transact(
    transaction: Transaction,
    decide: (copy: WorkingCopy, locked: Locked) => Changes | undefined
  ): Effect.Effect<void, StoreError> {
    const { exclusive } = transaction
    const names = transaction.names === "all" ? "all" : [LOG, ...transaction.names]
    let [isMissing, isSweepDue] = [false, false]
    const attempt = this.store.transact({ ...transaction, names }, (locked) => {
      isMissing = !exclusive && names !== "all" && names.some((name) => !locked.records.has(name))
      if (isMissing) return undefined
      const copy = new WorkingCopy(locked, this.logWriter?.logSigner)
      // A damaged head throws, and must do so before anything has changed.
      const { head } = copy.log
      const changes = decide(copy, locked)
      isSweepDue = (head.sweepAtMillis ?? Infinity) <= copy.nowMillis
      return changes
    })
    return Effect.flatMap(attempt, () => {
      if (isMissing) return this.transact({ ...transaction, exclusive: true }, decide)
      if (isSweepDue) this.logWriter?.onSweepDue()
      return Effect.void
    })
  }

  /** Takes no lock and writes nothing. */
  read<A>(
    names: Transaction["names"],
    pick: (copy: WorkingCopy) => A,
    items?: ItemQuery
  ): Effect.Effect<A, GuardUnavailable> {
    return this.run(Effect.map(this.store.read(names, items), (snapshot) => pick(new WorkingCopy(snapshot))))
  }
}
