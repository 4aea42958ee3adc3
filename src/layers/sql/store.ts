import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { isSqlError, type SqlError } from "effect/sql/SqlError"
import type { Snapshot } from "../../domain/fleet/workingCopy.ts"
import { type Store, StoreError } from "../../services/Store.ts"
import type { Dialect } from "./Dialect.ts"
import { FORMAT, formatOf } from "./migrations.ts"
import * as queries from "./queries.ts"
import { pruneReceipts, queueEnds, readReceipts } from "./receipts.ts"

export type Operations = Omit<Store, "label" | "isLocal">

/** The driver's own error is the innermost cause. The errors around it say only what was being done. */
export const rootCause = (error: unknown): unknown =>
  Predicate.hasProperty(error, "cause") && error.cause ? rootCause(error.cause) : error

export const describe = (error: SqlError): string => {
  const root = rootCause(error)
  // Node reports a refusal from each of a host's addresses with no message of its own.
  const first: unknown = root instanceof AggregateError ? root.errors[0] : root
  return first instanceof Error ? first.message : error.message
}

/** The SQL client treats a failed rollback as a defect. Here it is an outage like any other. */
export const explained = <A, R>(
  effect: Effect.Effect<A, SqlError | StoreError, R>,
  explain: (error: SqlError) => StoreError
): Effect.Effect<A, StoreError, R> =>
  Effect.catchCause(effect, (cause) => {
    const error = Cause.squash(cause)
    if (isSqlError(error)) return Effect.fail(explain(error))
    return error instanceof StoreError ? Effect.fail(error) : Effect.failCause(cause as Cause.Cause<never>)
  })

type Query<A> = Effect.Effect<A, SqlError | StoreError>

type Run = <A>(query: Query<A>) => Effect.Effect<A, StoreError>

/**
 * `setUp` runs before the first write. A read leaves an empty database empty, and an old one in its format, since a
 * migration stops the processes of older releases.
 */
export const operationsOf = (
  dialect: Dialect,
  run: Run,
  setUp: Effect.Effect<unknown, StoreError>,
  transact = queries.transact.bind(undefined, dialect)
): Operations => {
  let isReady = false
  const ready = <A>(query: Query<A>) =>
    Effect.suspend(() => (isReady ? run(query) : Effect.flatMap(setUp, () => ((isReady = true), run(query)))))
  const reading = <A>(query: Query<A>, ifEmpty: () => A, ifOld = query) =>
    Effect.suspend(() =>
      isReady
        ? run(query)
        : Effect.flatMap(run(formatOf(dialect)), (format) =>
            format === 0 ? Effect.sync(ifEmpty) : format < FORMAT ? run(ifOld) : ready(query)
          )
    )
  const blank = (): Snapshot => ({ nowMillis: Date.now(), records: new Map() })

  return {
    transact: (transaction, decide) => ready(transact(transaction, decide)),
    read: (names, items) => reading(queries.readSnapshot(dialect, names, items), blank),
    list: (range) => reading(queries.list(dialect, range), blank, queries.list(dialect, { ...range, onlyBusy: false })),
    queueEnds: dialect.locks && reading(queueEnds(dialect), () => undefined, Effect.undefined),
    receipts: (query) => reading(readReceipts(dialect, query), () => []),
    prune: (range) => Effect.andThen(ready(pruneReceipts(dialect, range)), Effect.asVoid(run(dialect.reclaim))),
    firstBucket: (query) => reading(queries.firstBucket(dialect, query), () => undefined),
    series: (query, toMillis) => reading(queries.series(dialect, query, toMillis), () => []),
    totals: (query, toMillis) => reading(queries.totals(dialect, query, toMillis), () => [])
  }
}
