/**
 * Optimistic commits: one round trip to PostgreSQL in place of four, for a busy process that is the only writer.
 *
 * It decides on the records as it last wrote them. The write succeeds only if they are unchanged, and if the server's
 * time is close to the estimate. Otherwise it takes the locks and decides again.
 */
import * as Effect from "effect/Effect"
import type { SqlClient } from "effect/sql/SqlClient"
import type { Fragment } from "effect/sql/Statement"
import { BUCKET_MILLIS, bucketOf } from "../../domain/fleet/window.ts"
import type { Changes, Snapshot } from "../../domain/fleet/workingCopy.ts"
import type { Locked, Stamp, Transaction } from "../../services/Store.ts"
import type { Dialect, Writes } from "./Dialect.ts"
import { FORMAT } from "./migrations.ts"
import { transact, writesOf } from "./queries.ts"

/** How old the last commit may be, and how far the server's time may be from the estimate. */
const FRESH_MILLIS = 100

interface Known extends Snapshot {
  /** When `nowMillis` was learnt, by this process's own clock. */
  readonly learntAt: number
  /** No other process wrote these records between this process's last two commits. */
  readonly isAlone: boolean
}

export const asTables = (sql: SqlClient, writes: Writes): Fragment =>
  sql.csv(writes.map((write, index) => sql`${sql(`write${index}`)} AS (${write})`))

/** Returns the server's time if it wrote, and otherwise `undefined`. */
const writeIfUnchanged = Effect.fnUntraced(function* (
  dialect: Dialect,
  seen: Snapshot,
  changes: Changes,
  stamp: Stamp
) {
  const { sql } = dialect
  const { nowMillis, records } = seen
  const from = Math.max(nowMillis - FRESH_MILLIS, bucketOf(nowMillis))
  const to = Math.min(nowMillis + FRESH_MILLIS, bucketOf(nowMillis) + BUCKET_MILLIS)
  const writes = writesOf(dialect, changes, stamp, nowMillis, sql`EXISTS (SELECT FROM unchanged)`)
  const [row] = yield* sql<{ now: number }>`
    WITH locked AS (
      SELECT FROM breakwater_accounts JOIN ${dialect.rowsOf(JSON.stringify([...records]))} ON name = value ->> 0
      WHERE ${dialect.isIn("name", [...records.keys()])} AND record = value ->> 1 ORDER BY name FOR UPDATE OF breakwater_accounts
    ), found AS (
      SELECT count(*) AS records, ${yield* dialect.now} AS now ${dialect.settings(FRESH_MILLIS)} FROM locked
    ), unchanged AS (
      SELECT now FROM found, breakwater_format
      WHERE records = ${records.size} AND now >= ${from} AND now < ${to} AND version = ${FORMAT}
    ), ${asTables(sql, writes)}
    SELECT now FROM unchanged`
  return row && Math.floor(row.now)
})

export const makeOptimisticTransact = (dialect: Dialect) => {
  let known: Known | undefined

  const after = ({ nowMillis, records }: Snapshot, changes: Changes | undefined, isAlone: boolean): Known => ({
    nowMillis,
    records: new Map([...records, ...(changes?.records ?? [])]),
    learntAt: performance.now(),
    isAlone
  })

  return Effect.fnUntraced(function* (transaction: Transaction, decide: (locked: Locked) => Changes | undefined) {
    const { names, exclusive, inDoubt, stamp, items } = transaction
    const last = known
    known = undefined
    if (names === "all" || exclusive || inDoubt || items) return yield* transact(dialect, transaction, decide)

    const ageMillis = Math.floor(performance.now() - (last?.learntAt ?? 0))
    const isOptimistic = last?.isAlone && ageMillis < FRESH_MILLIS && names.every((name) => last.records.has(name))
    if (isOptimistic) {
      const records = new Map(names.map((name) => [name, last.records.get(name)!]))
      const assumed = { nowMillis: last.nowMillis + ageMillis, records, lastCommit: 0, history: [] }
      const changes = decide(assumed)
      const nowMillis = changes && (yield* writeIfUnchanged(dialect, assumed, changes, stamp))
      if (nowMillis !== undefined) return void (known = after({ nowMillis, records }, changes, true))
    }

    let next: Known | undefined
    yield* transact(dialect, transaction, (locked) => {
      const changes = decide(locked)
      const isAlone = !isOptimistic && names.every((name) => last?.records.get(name) === locked.records.get(name))
      next = after(locked, changes, isAlone)
      return changes
    })
    known = next
  })
}
