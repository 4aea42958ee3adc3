import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { isSqlError, type SqlError } from "effect/sql/SqlError"
import { type Store, StoreError } from "../store/Store.ts"
import type { Dialect } from "./Dialect.ts"
import * as queries from "./queries.ts"

export type Operations = Omit<Store, "label" | "isLocal">

/** A driver's own error, which says what happened, lies under those that say what was being done. */
export const rootCause = (error: unknown): unknown =>
  Predicate.hasProperty(error, "cause") && error.cause ? rootCause(error.cause) : error

export const describe = (error: SqlError): string => {
  const root = rootCause(error)
  // Node reports a refusal from each of a host's addresses with no message of its own.
  const first: unknown = root instanceof AggregateError ? root.errors[0] : root
  return first instanceof Error ? first.message : error.message
}

/** A failed rollback is a defect to the client, and an outage like any other to us. */
export const explained = <A, R>(
  effect: Effect.Effect<A, SqlError | StoreError, R>,
  explain: (error: SqlError) => StoreError
): Effect.Effect<A, StoreError, R> =>
  Effect.catchCause(effect, (cause) => {
    const error = Cause.squash(cause)
    if (isSqlError(error)) return Effect.fail(explain(error))
    return error instanceof StoreError ? Effect.fail(error) : Effect.failCause(cause as Cause.Cause<never>)
  })

export const operationsOf = (
  dialect: Dialect,
  run: <A>(query: Effect.Effect<A, SqlError | StoreError>) => Effect.Effect<A, StoreError>
): Operations => ({
  transact: (transaction, decide) => run(queries.transact(dialect, transaction, decide)),
  read: (names) => run(queries.read(dialect, names)),
  firstBucket: (query) => run(queries.firstBucket(dialect, query)),
  totals: (query, toMillis) => run(queries.totals(dialect, query, toMillis))
})
