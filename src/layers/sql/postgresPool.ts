/** Connects to PostgreSQL, and explains its errors. */
import { connect } from "node:net"
import * as PgClient from "@effect/sql-pg/PgClient"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Reactivity from "effect/reactivity/Reactivity"
import type { SqlClient } from "effect/sql/SqlClient"
import type { SqlError } from "effect/sql/SqlError"
import { StoreError } from "../../services/Store.ts"
import { postgresParameters } from "../store/postgresUrl.ts"
import { SILENCE_MILLIS, watchConnections } from "./deadConnections.ts"
import { type Login, loginOf } from "./postgresLogin.ts"
import { describe, explained, rootCause } from "./store.ts"

/** SQLSTATE classes that a retry cannot fix: bad data, a wrong password, and a missing database, schema, table or right. */
const lastingStates = /^(22|28|3D|3F|42)...$/

const untrusted = /^(UNABLE_TO_\w+|\w*SELF_SIGNED_CERT\w*)$/

const codeOf = (error: SqlError): string => {
  const root = rootCause(error)
  return Predicate.hasProperty(root, "code") ? String(root.code) : ""
}

const lacksTls = (error: SqlError): boolean => describe(error).includes("does not support TLS")

/** 28000 is the answer when `pg_hba.conf` has no line for this kind of connection. */
const refusesTransport = (error: SqlError): boolean => lacksTls(error) || codeOf(error) === "28000"

const explain = (error: SqlError): StoreError => {
  const code = codeOf(error)
  const isLasting = lastingStates.test(code) || untrusted.test(code) || code.includes("CERT") || lacksTls(error)
  const advice = untrusted.test(code) ? ". Name the file of its certificate authority in the URL, as sslrootcert" : ""
  return new StoreError({
    problem: `failed: ${describe(error)}${advice}`,
    transient: !isLasting && error.reason._tag !== "AuthenticationError"
  })
}

/** Whether no statement like ours has been running for a while. */
const isIdle = (sql: SqlClient) =>
  Effect.map(
    sql`
      SELECT FROM pg_stat_activity
      WHERE state = 'active' AND usename = session_user AND application_name = current_setting('application_name')
      AND query_start < statement_timestamp() - ${SILENCE_MILLIS / 2}::int * interval '1 millisecond' LIMIT 1`,
    (rows) => rows.length === 0
  )

const poolOver = Effect.fnUntraced(function* ({ address, config }: Login, ssl: Login["transports"][number]) {
  const another = PgClient.makeClient({ ...config, ssl, stream: () => connect(address) })
  const { open, during } = watchConnections(
    address,
    another.pipe(Effect.flatMap(isIdle), Effect.scoped, Effect.provide(Reactivity.layer), Effect.timeout("5 seconds"))
  )
  // One connection for commits, and one to poll for kills meanwhile.
  const sql = yield* PgClient.make({ ...config, ssl, stream: open, maxConnections: 2 })
  const run = <A, R>(query: Effect.Effect<A, SqlError | StoreError, R>) => explained(during(query), explain)
  return { sql, run }
}, Effect.provide(Reactivity.layer))

export const openPool = Effect.fnUntraced(function* (url: string) {
  const login = yield* Effect.try({
    try: () => loginOf(postgresParameters(url)),
    catch: (error) => new StoreError({ problem: `cannot be opened: ${(error as Error).message}`, transient: false })
  })
  const [first, second] = login.transports
  if (second === undefined) return yield* explained(poolOver(login, first!), explain)
  const connected = (ssl: typeof second) => Effect.tap(poolOver(login, ssl), ({ sql }) => Effect.scoped(sql.reserve))
  const either = Effect.catchIf(connected(first!), refusesTransport, (refusal) =>
    Effect.mapError(connected(second), (error) => (refusesTransport(error) && !lacksTls(refusal) ? refusal : error))
  )
  return yield* explained(either, explain)
})
