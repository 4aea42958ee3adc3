/** A store's operations, in the SQL that both databases take. */
import * as Effect from "effect/Effect"
import type { SqlError } from "effect/sql/SqlError"
import type { Fragment } from "effect/sql/Statement"
import type { ItemQuery } from "../../domain/fleet/items.ts"
import type { Entry } from "../../domain/fleet/record.ts"
import type { Total } from "../../domain/fleet/report.ts"
import { DAY_MILLIS, LONGEST_WINDOW_MILLIS } from "../../domain/fleet/window.ts"
import {
  type Changes,
  type History,
  isEmpty,
  type RecordChange,
  type Snapshot
} from "../../domain/fleet/workingCopy.ts"
import type { AccountRange, Locked, SpendQuery, Stamp, StoreError, Transaction } from "../../services/Store.ts"
import type { Dialect, Insertion, Writes } from "./Dialect.ts"
import { forgetItems, readItems, writeItems } from "./items.ts"
import { checkFormat } from "./migrations.ts"
import { readQueue, writeQueue, writeReceipts } from "./receipts.ts"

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
const snapshotFrom = Effect.fnUntraced(function* (
  query: Effect.Effect<ReadonlyArray<Row>, SqlError>
): Effect.fn.Return<Snapshot, SqlError | StoreError> {
  const rows = yield* query
  // A newer release may have migrated the store since it was opened.
  yield* checkFormat(rows[0]?.version)
  return {
    nowMillis: rows.reduce((latest, { now }) => Math.max(latest, Math.floor(now)), 0),
    // An empty record is only there to be locked.
    records: new Map(rows.flatMap(({ name, record }) => (record ? [[name!, record] as const] : [])))
  }
})

const select = ({ sql, now }: Dialect, accounts: Fragment, before: Fragment = sql``, columns: Fragment = sql``) =>
  Effect.flatMap(now, (time) =>
    snapshotFrom(sql<Row>`
      ${before} SELECT name, record, version, ${time} AS now ${columns}
      FROM breakwater_format LEFT JOIN (${accounts}) AS accounts ON true ORDER BY name`)
  )

const named = ({ sql, isIn }: Dialect, names: ReadonlyArray<string>) =>
  sql`SELECT name, record FROM breakwater_accounts WHERE ${isIn("name", names)}`

export const read = (dialect: Dialect, names: ReadonlyArray<string>) => select(dialect, named(dialect, names))

export const readSnapshot = (dialect: Dialect, names: ReadonlyArray<string>, items: ItemQuery | undefined) =>
  Effect.zipWith(read(dialect, names), readItems(dialect, items), (snapshot, items) => ({ ...snapshot, items }))

export const list = (dialect: Dialect, { after = "", nameHas, onlyBusy, limit }: AccountRange) => {
  const { sql } = dialect
  const tests = [
    sql`name > ${after} AND name NOT LIKE ' %' AND record <> ''`,
    onlyBusy && sql`busy = 1`,
    nameHas && sql`lower(name) LIKE lower(${`%${nameHas.replace(/[!%_]/g, "!$&")}%`}) ESCAPE '!'`
  ]
  const page = sql`
    SELECT name, record FROM breakwater_accounts WHERE ${sql.and(tests.flatMap((test) => test || []))}
    ORDER BY name LIMIT CAST(${limit} AS INTEGER)`
  return select(dialect, page)
}

const lockRecords = Effect.fnUntraced(function* (dialect: Dialect, transaction: Transaction) {
  const { sql, locks } = dialect
  const { names, shared, exclusive, failedTries = 0 } = transaction
  if (!locks) return yield* read(dialect, [...names, ...shared])
  // A millisecond more for each account, and twice as long at each new try.
  const idleMillis = Math.min(LONGEST_IDLE_MILLIS, (IDLE_MILLIS + names.length) * 2 ** failedTries)
  if (exclusive) yield* locks.lockAll(idleMillis)
  const records = sql`SELECT * FROM locked UNION ALL ${named(dialect, shared)}`
  return yield* select(dialect, records, sql`WITH locked AS (${locks.lockRecords(names)})`, locks.settings(idleMillis))
})

const readHistory = ({ sql, rowsOf }: Dialect, accounts: ReadonlyArray<string>, nowMillis: number) => sql<
  History[number]
>`
  SELECT account, CAST(bucket AS DOUBLE PRECISION) AS bucket, ${sql.literal(SUMS)} FROM breakwater_spend
  WHERE account IN (SELECT value ->> 0 FROM ${rowsOf(JSON.stringify(accounts.map((account) => [account])))})
    AND bucket >= CAST(${nowMillis - LONGEST_WINDOW_MILLIS} AS BIGINT)
  GROUP BY account, bucket`

/** Each read is a separate statement, so that it sees what was committed while the first waited for its locks. */
const lock = Effect.fnUntraced(function* (dialect: Dialect, transaction: Transaction) {
  const { historyOf = [], items, readsQueue } = transaction
  const snapshot = yield* lockRecords(dialect, transaction)
  const existing = historyOf.filter((account) => snapshot.records.has(account))
  return {
    ...snapshot,
    history: existing.length > 0 ? yield* readHistory(dialect, existing, snapshot.nowMillis) : [],
    items: yield* readItems(dialect, items),
    queued: readsQueue && dialect.locks ? yield* readQueue(dialect) : []
  }
})

const dayOf = (millis: number): number => Math.floor(millis / DAY_MILLIS)

/** Waits for any commit of this writer that is under way, refuses those that are still to arrive, and gives its last. */
const fence = ({ sql }: Dialect, { writer, commit }: Stamp) =>
  Effect.map(
    sql<{ last_commit: number | bigint }>`
      INSERT INTO breakwater_writers AS writers VALUES (${writer}, 0, ${dayOf(Date.now())}, ${commit})
      ON CONFLICT (writer) DO UPDATE SET fenced_before =
        CASE WHEN writers.fenced_before > excluded.fenced_before THEN writers.fenced_before ELSE excluded.fenced_before END
      RETURNING last_commit`,
    ([row]) => Number(row!.last_commit)
  )

/** It writes nothing if a later try of this writer has set a fence. */
export const writeStamp = ({ sql }: Dialect, { writer, commit }: Stamp, nowMillis: number, condition: Fragment) => sql`
  INSERT INTO breakwater_writers AS writers SELECT ${writer}, ${commit}, ${dayOf(nowMillis)}, 0 WHERE ${condition}
  ON CONFLICT (writer) DO UPDATE SET last_commit = excluded.last_commit, last_day = excluded.last_day
  WHERE writers.fenced_before <= excluded.last_commit`

/** The statements of a commit, but for its records and its stamp. They write nothing unless `condition` holds. */
export const writesOf = (dialect: Dialect, changes: Changes, { writer }: Stamp, condition: Fragment): Writes => [
  ...(changes.postings.length > 0 ? [writePostings(dialect, changes, condition)] : []),
  ...writeReceipts(dialect, changes.receipts, condition),
  ...writeQueue(dialect, changes, writer, condition),
  ...writeItems(dialect, changes.items, condition)
]

/** The columns of `breakwater_accounts`. */
const columnsOf = ({ name, record, isBusy, merge }: RecordChange) => {
  const { nanoUsd = null, tokens = null, modelCalls = null } = merge?.headroom ?? {}
  return [name, record, Number(isBusy), merge?.epoch ?? null, nanoUsd, tokens, modelCalls]
}

const upsertRecords: Insertion = {
  table: "breakwater_accounts",
  numbers: [2, 3, 4, 5, 6],
  onConflict: `ON CONFLICT (name) DO UPDATE SET record = excluded.record, busy = excluded.busy, epoch = excluded.epoch,
    room_nano_usd = excluded.room_nano_usd, room_tokens = excluded.room_tokens, room_model_calls = excluded.room_model_calls`
}

const writePostings = ({ sql, rowsOf }: Dialect, { postings }: Changes, condition: Fragment) => sql`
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

/** Old writers are deleted once for each time that a store is opened. */
const tidied = new WeakSet<Dialect>()

export const transact = Effect.fnUntraced(function* (
  dialect: Dialect,
  transaction: Transaction,
  decide: (locked: Locked) => Changes | undefined
) {
  const { stamp, inDoubt } = transaction
  const always = dialect.sql`true`
  const lastCommit = inDoubt ? yield* fence(dialect, stamp) : 0
  const written = yield* dialect.transaction(
    Effect.gen(function* () {
      const locked = { ...(yield* lock(dialect, transaction)), lastCommit }
      const changes = decide(locked)
      if (!changes || isEmpty(changes)) return undefined
      const { records, items } = changes
      yield* dialect.writeAll([
        ...(records.length > 0 ? dialect.insertRows(upsertRecords, records.map(columnsOf), always) : []),
        ...writesOf(dialect, changes, stamp, always),
        writeStamp(dialect, stamp, locked.nowMillis, always)
      ])
      if (changes.removed?.length) yield* removeAccounts(dialect, changes.removed)
      if (items.length > 0) yield* forgetItems(dialect, items.length, locked.nowMillis)
      if (!tidied.has(dialect)) yield* forgetWriters(dialect, dayOf(locked.nowMillis) - WRITER_DAYS)
      tidied.add(dialect)
      return changes
    })
  )
  if (written?.removed?.length || written?.items.some(({ record }) => record === null)) yield* dialect.scrub
})

const removeAccounts = ({ sql, isIn }: Dialect, names: ReadonlyArray<string>) =>
  Effect.andThen(
    sql`DELETE FROM breakwater_accounts WHERE ${isIn("name", names)}`,
    sql`DELETE FROM breakwater_spend WHERE ${isIn("account", names)}`
  )

const forgetWriters = ({ sql, locks }: Dialect, beforeDay: number) => sql`
  DELETE FROM breakwater_writers WHERE writer IN (
    SELECT writer FROM breakwater_writers WHERE last_day < ${beforeDay} ${sql.literal(locks ? "FOR UPDATE SKIP LOCKED" : "")}
  )`

const matching = ({ sql }: Dialect, { account, byAccount, fromMillis }: SpendQuery) =>
  sql`breakwater_spend WHERE account = ${account ?? sql.literal(byAccount ? "account" : "agent")} AND bucket >= CAST(${fromMillis} AS BIGINT)`

export const firstBucket = (dialect: Dialect, query: SpendQuery) =>
  Effect.map(
    dialect.sql<{ bucket: number | bigint }>`SELECT bucket FROM ${matching(dialect, query)} ORDER BY bucket LIMIT 1`,
    ([row]) => row && Number(row.bucket)
  )

export const totals = (dialect: Dialect, query: SpendQuery, toMillis: number) => dialect.sql<Total>`
  SELECT account, agent, model, ${dialect.sql.literal(SUMS)}
  FROM ${matching(dialect, query)} AND bucket < CAST(${toMillis} AS BIGINT) GROUP BY account, agent, model`

export const series = (dialect: Dialect, query: SpendQuery, toMillis: number) => dialect.sql<Omit<Entry, "agent">>`
  SELECT CAST(bucket AS DOUBLE PRECISION) AS bucket, model, ${dialect.sql.literal(SUMS)}
  FROM ${matching(dialect, query)} AND bucket < CAST(${toMillis} AS BIGINT) GROUP BY bucket, model`
