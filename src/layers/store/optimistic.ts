/**
 * Optimistic commits, which keep no lock across a round trip to the store.
 *
 * A commit is decided on the records as this process last wrote them, or else as it has just read them. One request
 * then writes it, if each record is unchanged or can take the change as an amendment, and if the server's time is close
 * to the estimate. Otherwise the commit is decided again, and in the end under locks.
 */
import * as Effect from "effect/Effect"
import { BUCKET_MILLIS, bucketOf } from "../../domain/fleet/window.ts"
import { type Changes, isEmpty, type Snapshot } from "../../domain/fleet/workingCopy.ts"
import type { Locked, Transaction } from "../../services/Store.ts"

/** How long records are used without being read again, and how far behind the estimate the server's time may be. */
const FRESH_MILLIS = 100
/** How long after it was decided a commit may still be written. */
const LATEST_MILLIS = 1000

interface Known extends Snapshot {
  /** When `nowMillis` was learnt, and when the records were last known to be current, by this process's own clock. */
  readonly learntAt: number
  readonly currentAt: number
}

type Decide = (locked: Locked) => Changes | undefined

interface Backend<E> {
  readonly read: (names: ReadonlyArray<string>) => Effect.Effect<Snapshot, E>
  /** Gives the store's time and whether all the records were as seen, or `undefined` if it wrote nothing. */
  readonly writeUnlessInConflict: (
    transaction: Transaction,
    seen: Snapshot,
    changes: Changes
  ) => Effect.Effect<{ readonly nowMillis: number; readonly isCurrent: boolean } | undefined, E>
  readonly transact: (transaction: Transaction, decide: Decide) => Effect.Effect<void, E>
}

/** The times, by the store's clock, at which a commit that was decided for `nowMillis` may be written. */
export const validTimes = (nowMillis: number) => ({
  from: Math.max(nowMillis - FRESH_MILLIS, bucketOf(nowMillis)),
  to: Math.min(nowMillis + LATEST_MILLIS, bucketOf(nowMillis) + BUCKET_MILLIS)
})

const needsLocks = ({ exclusive, inDoubt, items, historyOf, readsQueue }: Transaction): boolean =>
  Boolean(exclusive || inDoubt || items || historyOf || readsQueue)

const knownAfter = (seen: Snapshot, changes: Changes | undefined, currentAt: number): Known => ({
  nowMillis: seen.nowMillis,
  records: new Map([...seen.records, ...(changes?.records ?? []).map(({ name, record }) => [name, record] as const)]),
  learntAt: performance.now(),
  currentAt
})

export const makeOptimisticTransact = <E>({ read, writeUnlessInConflict, transact }: Backend<E>) => {
  let known: Known | undefined

  /** Gives whether the transaction is done. */
  const attempt = Effect.fnUntraced(function* (
    transaction: Transaction,
    decide: Decide,
    { records, nowMillis, learntAt, currentAt }: Known,
    isJustRead: boolean
  ) {
    const { names, shared } = transaction
    if (!names.every((name) => records.has(name))) return false
    const seen = {
      nowMillis: nowMillis + Math.floor(performance.now() - learntAt),
      records: new Map([...names, ...shared].flatMap((name) => (records.has(name) ? [[name, records.get(name)!]] : [])))
    }
    const changes = decide({ ...seen, lastCommit: 0, history: [] })
    if (!changes || isEmpty(changes)) {
      if (isJustRead) known = knownAfter(seen, changes, currentAt)
      return isJustRead
    }
    const written = yield* writeUnlessInConflict(transaction, seen, changes)
    if (!written) return false
    const after = { ...seen, nowMillis: written.nowMillis }
    known = knownAfter(after, changes, written.isCurrent ? performance.now() : currentAt)
    return true
  })

  return Effect.fnUntraced(function* (transaction: Transaction, decide: Decide) {
    if (needsLocks(transaction)) return yield* transact(transaction, decide)
    const last = known
    known = undefined
    const isFresh = last !== undefined && performance.now() - last.currentAt < FRESH_MILLIS
    if (isFresh && (yield* attempt(transaction, decide, last, false))) return

    const current = yield* read([...transaction.names, ...transaction.shared])
    if (yield* attempt(transaction, decide, knownAfter(current, undefined, performance.now()), true)) return

    let next: Known | undefined
    yield* transact(transaction, (locked) => {
      const changes = decide(locked)
      next = knownAfter(locked, changes, performance.now())
      return changes
    })
    known = next
  })
}
