/** Opens the books of a store, to look at or to change. */
import * as Effect from "effect/Effect"
import type { ItemQuery } from "../../domain/fleet/items.ts"
import { WorkingCopy, type Changes } from "../../domain/fleet/workingCopy.ts"
import { LOG, type LogSigner } from "../../domain/log/appender.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import type { Locked, Store, StoreError, Transaction } from "../../services/Store.ts"
import { StoreRetry } from "./storeRetry.ts"

/** What the writers of a log need. A process that only looks has none. */
export interface LogWriter {
  readonly logSigner: LogSigner
  /** Called after a commit that found approvals overdue. */
  readonly onSweepDue: () => void
}

export class StoreAccess extends StoreRetry {
  readonly store: Store

  private readonly logWriter: LogWriter | undefined

  constructor(store: Store, timeoutMillis: number, logWriter?: LogWriter) {
    super(`The store at ${store.label}`, timeoutMillis, store.isLocal)
    this.store = store
    this.logWriter = logWriter
  }

  /**
   * Runs `decide` on the locked books, which always have the head of the log. If a record turns out to be new, it starts
   * over with the right to add one.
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

  /** Reads without locking, and so without writing. */
  read<A>(
    names: Transaction["names"],
    pick: (copy: WorkingCopy) => A,
    items?: ItemQuery
  ): Effect.Effect<A, GuardUnavailable> {
    return this.run(Effect.map(this.store.read(names, items), (snapshot) => pick(new WorkingCopy(snapshot))))
  }
}
