/** Reads and changes a store through a `WorkingCopy`. */
import * as Effect from "effect/Effect"
import * as Scheduler from "effect/Scheduler"
import type { ItemQuery } from "../../domain/fleet/items.ts"
import { approvalsLockFor, itemLocksFor } from "../../domain/fleet/locks.ts"
import { APPROVALS, FLEET } from "../../domain/fleet/record.ts"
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
  /** Called after a commit that may have put receipts in the store's queue. */
  readonly onEnqueued: (writer: string) => void
}

export interface Request extends Pick<Transaction, "names" | "stamp" | "failedTries" | "historyOf" | "items"> {
  readonly exclusive?: boolean
  readonly inDoubt?: boolean
  /** It locks the head of the log, even on a store with a queue, and appends the oldest of the queue too. */
  readonly log?: "sequences" | undefined
}

/** Every transaction reads these. */
const SHARED = [FLEET, APPROVALS, LOG]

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

  /** Lets other work run during a long read. The memory store must answer synchronously, so it never pauses. */
  get pause(): Effect.Effect<void> {
    return this.store.isLocal ? Effect.void : Effect.yieldNow
  }

  /** Starts a commit one turn later, so that all the steps which are ready now share it. In memory it runs at once. */
  startCommit(commit: Effect.Effect<void>): void {
    this.fork(this.store.isLocal ? withoutYielding(commit) : Effect.andThen(Effect.yieldNow, commit))
  }

  override track<A, E>(write: Effect.Effect<A, E>): Effect.Effect<A, E> {
    return this.clock.followCaller(super.track(this.store.isLocal ? withoutYielding(write) : write))
  }

  /** Runs `decide` on the locked records. On a store with no queue, those always include the head of the log. */
  transact(
    request: Request,
    decide: (copy: WorkingCopy, locked: Locked) => Changes | undefined
  ): Effect.Effect<void, StoreError> {
    const { log, items, stamp, exclusive = false, inDoubt = false, ...rest } = request
    const isConcurrent = this.store.queueEnds !== undefined
    const queuesReceipts = isConcurrent && !log
    const locks = new Set([
      ...request.names,
      ...(queuesReceipts ? [] : [LOG]),
      ...(items ? approvalsLockFor(items) : []),
      ...(items && isConcurrent ? itemLocksFor(items) : [])
    ])
    const [names, shared] = [[...locks], SHARED.filter((name) => !locks.has(name))]
    const transaction = { ...rest, names, shared, items, stamp, exclusive, inDoubt, readsQueue: isConcurrent && !!log }

    let [needsKey, isSweepDue, hasEnqueued] = [false, false, false]
    let lacksHistory: Array<string> = []
    const { historyOf = [] } = request
    const attempt = this.store.transact(transaction, (locked) => {
      const history = { of: historyOf, rows: locked.history }
      const copy = new WorkingCopy(locked, {
        logSigner: this.logWriter?.logSigner,
        isConcurrent,
        queuesReceipts,
        history
      })
      copy.log.queued = locked.queued ?? []
      // A damaged record throws, and must do so before anything has changed.
      const [{ head }, { approvals }] = [copy.log, copy, copy.fleet]
      // A batch is authenticated with the log's key, which the first commit to lock the head makes.
      needsKey = queuesReceipts && head.key === null
      // A default budget may give an account a new window as it is read.
      if (copy.fleet.defaultsRevision > 0) for (const name of copy.names) copy.account(name)
      lacksHistory = [...copy.lacksHistory]
      if (needsKey || lacksHistory.length > 0) return undefined
      const changes = decide(copy, locked)
      const unlocked = changes?.records.find(({ name }) => !locks.has(name))
      if (unlocked) throw new Error(`The record ${JSON.stringify(unlocked.name)} was changed without its lock`)
      isSweepDue = (approvals.sweepAtMillis ?? Infinity) <= copy.nowMillis
      hasEnqueued ||= changes?.enqueued !== undefined
      return changes
    })
    const noteEnqueued = Effect.sync(() => hasEnqueued && this.logWriter?.onEnqueued(stamp.writer))
    return Effect.flatMap(queuesReceipts ? Effect.ensuring(attempt, noteEnqueued) : attempt, () => {
      if (needsKey) return this.transact({ ...request, log: "sequences" }, decide)
      if (lacksHistory.length > 0)
        return this.transact({ ...request, historyOf: [...historyOf, ...lacksHistory] }, decide)
      if (isSweepDue) this.logWriter?.onSweepDue()
      return Effect.void
    })
  }

  /** Takes no lock and writes nothing. The fleet's record is read with any others. */
  read<A>(
    names: ReadonlyArray<string>,
    pick: (copy: WorkingCopy) => A,
    items?: ItemQuery
  ): Effect.Effect<A, GuardUnavailable> {
    const snapshot = this.store.read(names.length > 0 ? [...new Set([FLEET, ...names])] : names, items)
    return this.run(Effect.map(snapshot, (read) => pick(new WorkingCopy(read))))
  }
}
