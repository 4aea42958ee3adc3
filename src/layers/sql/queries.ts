/** A store's operations, in the SQL that both databases take. */
import * as Effect from "effect/Effect"
import type { Fragment } from "effect/sql/Statement"
import type { ItemQuery } from "../../domain/fleet/items.ts"
import type { History } from "../../domain/fleet/operations.ts"
import { type Entry, FLEET } from "../../domain/fleet/record.ts"
import type { Total } from "../../domain/fleet/report.ts"
import { DAY_MILLIS, LONGEST_WINDOW_MILLIS } from "../../domain/fleet/window.ts"
import type { Changes } from "../../domain/fleet/workingCopy.ts"
import type { Locked, Selection, SpendQuery, Stamp, Transaction } from "../../services/Store.ts"
import type { Dialect, Writes } from "./Dialect.ts"
import { forgetItems, readItems, writeItems } from "./items.ts"
import { checkFormat } from "./migrations.ts"
import { writeReceipts } from "./receipts.ts"

/** A process that freezes in a transaction keeps the others waiting for this long, on its first try. */
const IDLE_MILLIS = 1000
const LONGEST_IDLE_MILLIS = 30_000

/** A writer must find out within this many days whether its last commit happened, or that spend is recorded twice. */
const WRITER_DAYS = 30

interface Row {
  readonly name: string | null
  readonly record: string | null
  readonly version: number
  readonly now: number
}

const SUMS = `
  CAST(SUM(nano_usd) AS DOUBLE PRECISION) AS "nanoUsd",
  CAST(SUM(unconfirmed_nano_usd) AS DOUBLE PRECISION) AS "unconfirmedNanoUsd",
  CAST(SUM(tokens) AS DOUBLE PRECISION) AS "tokens",
  CAST(SUM(model_calls) AS DOUBLE PRECISION) AS "modelCalls"`

/** Each row has the time at which it was read. The latest of those is from after the last lock was taken. */
const read = Effect.fnUntraced(function* (dialect: Dialect, names: Selection, idleMillis?: number) {
  const { sql } = dialect
  const rows = yield* sql<Row>`
    SELECT name, record, version, ${yield* dialect.now} AS now ${idleMillis ? dialect.settings(idleMillis) : sql``}
    FROM breakwater_format LEFT JOIN (
      SELECT name, record FROM breakwater_accounts WHERE ${names === "all" ? sql`true` : dialect.isIn("name", names)}
      ORDER BY name ${idleMillis ? dialect.forUpdate : sql``}
    ) AS accounts ON true`
  // A newer release may have migrated the store since it was opened.
  yield* checkFormat(rows[0]?.version)
  return {
    nowMillis: rows.reduce((latest, { now }) => Math.max(latest, Math.floor(now)), 0),
    records: new Map(rows.flatMap(({ name, record }) => (name === null ? [] : [[name, record!] as const])))
  }
})

export const readSnapshot = (dialect: Dialect, names: Selection, items: ItemQuery | undefined) =>
  Effect.zipWith(read(dialect, names), readItems(dialect, items), (snapshot, items) => ({ ...snapshot, items }))

const lock = Effect.fnUntraced(function* (dialect: Dialect, transaction: Transaction) {
  const { sql } = dialect
  const { names, stamp, exclusive, inDoubt, historyOf, failedTries = 0 } = transaction
  // A millisecond more for each account, and twice as long at each new try.
  const idleMillis = Math.min(
    LONGEST_IDLE_MILLIS,
    names === "all" ? Infinity : (IDLE_MILLIS + names.length) * 2 ** failedTries
  )
  // Each read is a separate statement, so that it sees what was committed while the one before waited for a lock.
  if (exclusive) {
    yield* sql`INSERT INTO breakwater_accounts VALUES (${FLEET}, '') ON CONFLICT (name) DO NOTHING`
    yield* read(dialect, [FLEET], idleMillis)
  }
  const snapshot = yield* read(dialect, exclusive && names !== "all" ? [FLEET, ...names] : names, idleMillis)
  const [last] = inDoubt
    ? yield* sql<{
        last_commit: number | bigint
      }>`SELECT last_commit FROM breakwater_writers WHERE writer = ${stamp.writer}`
    : []
  const history: History = historyOf
    ? yield* sql<History[number]>`
        SELECT CAST(bucket AS DOUBLE PRECISION) AS bucket, ${sql.literal(SUMS)} FROM breakwater_spend
        WHERE account = ${historyOf} AND bucket >= CAST(${snapshot.nowMillis - LONGEST_WINDOW_MILLIS} AS BIGINT)
        GROUP BY bucket`
    : []
  return {
    ...snapshot,
    lastCommit: Number(last?.last_commit ?? 0),
    history,
    items: yield* readItems(dialect, transaction.items)
  }
})

const dayOf = (millis: number): number => Math.floor(millis / DAY_MILLIS)

/** The statements of a commit. They write nothing unless `condition` holds. */
export const writesOf = (
  dialect: Dialect,
  changes: Changes,
  stamp: Stamp,
  nowMillis: number,
  condition: Fragment
): Writes => [
  ...writeAccounts(dialect, changes, condition),
  ...writeReceipts(dialect, changes.receipts, condition),
  ...writeItems(dialect, changes.items, condition),
  dialect.sql`
      INSERT INTO breakwater_writers SELECT ${stamp.writer}, ${stamp.commit}, ${dayOf(nowMillis)} WHERE ${condition}
      ON CONFLICT (writer) DO UPDATE SET last_commit = excluded.last_commit, last_day = excluded.last_day`
]

const writeAccounts = ({ sql, rowsOf }: Dialect, { records, postings }: Changes, condition: Fragment): Writes => [
  sql`
      INSERT INTO breakwater_accounts SELECT value ->> 0, value ->> 1 FROM ${rowsOf(JSON.stringify(records))} WHERE ${condition}
      ON CONFLICT (name) DO UPDATE SET record = excluded.record`,
  sql`
      INSERT INTO breakwater_spend AS spend
      SELECT
        value ->> 'account', CAST(value ->> 'bucket' AS BIGINT), value ->> 'agent', value ->> 'model',
        CAST(value ->> 'nanoUsd' AS BIGINT), CAST(value ->> 'unconfirmedNanoUsd' AS BIGINT),
        CAST(value ->> 'tokens' AS BIGINT), CAST(value ->> 'modelCalls' AS BIGINT)
      FROM ${rowsOf(JSON.stringify(postings))} WHERE ${condition}
      ON CONFLICT (account, bucket, agent, model) DO UPDATE SET
        nano_usd = spend.nano_usd + excluded.nano_usd,
        unconfirmed_nano_usd = spend.unconfirmed_nano_usd + excluded.unconfirmed_nano_usd,
        tokens = spend.tokens + excluded.tokens,
        model_calls = spend.model_calls + excluded.model_calls`
]

/** Old writers are deleted once for each time that a store is opened. */
const tidied = new WeakSet<Dialect>()

export const transact = Effect.fnUntraced(function* (
  dialect: Dialect,
  transaction: Transaction,
  decide: (locked: Locked) => Changes | undefined
) {
  const written = yield* dialect.transaction(
    Effect.gen(function* () {
      const locked = yield* lock(dialect, transaction)
      const changes = decide(locked)
      if (!changes?.records.length && !changes?.items.length) return undefined
      yield* dialect.writeAll(writesOf(dialect, changes, transaction.stamp, locked.nowMillis, dialect.sql`true`))
      if (changes.items.length > 0) yield* forgetItems(dialect, changes.items.length, locked.nowMillis)
      if (!tidied.has(dialect)) yield* forgetWriters(dialect, dayOf(locked.nowMillis) - WRITER_DAYS)
      tidied.add(dialect)
      return changes
    })
  )
  if (written?.items.some(({ record }) => record === null)) yield* dialect.scrub
})

/** They are locked in order, so that two processes which start together cannot deadlock. */
const forgetWriters = ({ sql, forUpdate }: Dialect, beforeDay: number) => sql`
  DELETE FROM breakwater_writers WHERE writer IN (
    SELECT writer FROM breakwater_writers WHERE last_day < ${beforeDay} ORDER BY writer ${forUpdate}
  )`

const matching = ({ sql }: Dialect, { account, fromMillis }: SpendQuery) =>
  sql`breakwater_spend WHERE account = ${account ?? sql`agent`} AND bucket >= CAST(${fromMillis} AS BIGINT)`

export const firstBucket = (dialect: Dialect, query: SpendQuery) =>
  Effect.map(
    dialect.sql<{ bucket: number | bigint }>`SELECT bucket FROM ${matching(dialect, query)} ORDER BY bucket LIMIT 1`,
    ([row]) => row && Number(row.bucket)
  )

export const totals = (dialect: Dialect, query: SpendQuery, toMillis: number) => dialect.sql<Total>`
  SELECT agent, model, ${dialect.sql.literal(SUMS)}
  FROM ${matching(dialect, query)} AND bucket < CAST(${toMillis} AS BIGINT) GROUP BY agent, model`

export const series = (dialect: Dialect, query: SpendQuery) => dialect.sql<Pick<Entry, "bucket" | "model" | "nanoUsd">>`
  SELECT CAST(bucket AS DOUBLE PRECISION) AS bucket, model, CAST(SUM(nano_usd) AS DOUBLE PRECISION) AS "nanoUsd"
  FROM ${matching(dialect, query)} GROUP BY bucket, model`
