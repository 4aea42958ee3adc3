import { existsSync, statSync } from "node:fs"
import * as SqliteClient from "@effect/sql-sqlite-node/SqliteClient"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Reactivity from "effect/reactivity/Reactivity"
import * as Schedule from "effect/Schedule"
import * as Scheduler from "effect/Scheduler"
import type * as Scope from "effect/Scope"
import type { SqlClient } from "effect/sql/SqlClient"
import { isSqlError, type SqlError } from "effect/sql/SqlError"
import { StoreError } from "../../services/Store.ts"
import type { Dialect, Insertion, Writes } from "./Dialect.ts"
import { formatOf, migrate, notOurs } from "./migrations.ts"
import { checkSqliteVersion, makePrivate, prepareFile } from "./sqliteFile.ts"
import { describe, explained, type Operations, operationsOf, rootCause } from "./store.ts"

const SQLITE_NOTADB = 26

const notSqlite = notOurs("it is not a SQLite file")

const explain = (error: SqlError): StoreError => {
  const root = rootCause(error)
  if (Predicate.hasProperty(root, "errcode") && root.errcode === SQLITE_NOTADB) return notSqlite
  return new StoreError({ problem: `failed: ${describe(error)}`, transient: false })
}

const isBusy = (error: unknown) => isSqlError(error) && error.reason._tag === "LockTimeoutError"

/** Its length is random, so that processes which wait for the lock do not retry in step. */
const pause = Effect.suspend(() => Effect.sleep(1.5 + Math.random()))

/**
 * The driver is synchronous, so waiting in it for another process's lock would block the event loop. A busy store is
 * retried instead. A query never yields, or the program's own code could run while the lock is held.
 */
const run = <A, R>(query: Effect.Effect<A, SqlError | StoreError, R>) => {
  const tries: typeof query = Effect.provideService(query, Scheduler.PreventSchedulerYield, true).pipe(
    Effect.catchIf(isBusy, () => Effect.andThen(pause, tries))
  )
  return explained(tries, explain)
}

/** The write-ahead log keeps old pages, with erased data in them. It can be emptied only while nobody else is using it. */
const emptyLog = (sql: SqlClient) =>
  sql<{ busy: number }>`PRAGMA wal_checkpoint(TRUNCATE)`.pipe(
    Effect.filterOrFail(([result]) => !result?.busy),
    Effect.retry({ times: 20, schedule: Schedule.spaced("2 millis") }),
    Effect.ignore
  )

/** The driver runs the pragma for one step, which frees one page. */
const reclaim = (sql: SqlClient) =>
  sql.withTransaction(
    Effect.flatMap(
      sql<{
        pages: number
      }>`SELECT freelist_count AS pages FROM pragma_freelist_count, pragma_auto_vacuum WHERE auto_vacuum = 2`,
      ([free]) => Effect.replicateEffect(sql`PRAGMA incremental_vacuum`, free?.pages ?? 0, { discard: true })
    )
  )

const MAX_ROWS_AT_ONCE = 64

/**
 * Uses statements of only a few sizes, so that they stay prepared. They need no condition, since SQLite writes under
 * its lock.
 */
const insertRows = (
  sql: SqlClient,
  { table, onConflict }: Insertion,
  rows: ReadonlyArray<ReadonlyArray<unknown>>
): Writes => {
  const row = `(${rows[0]!.map(() => "?").join()})`
  const writes = []
  for (let start = 0, size = MAX_ROWS_AT_ONCE; start < rows.length; start += size) {
    while (start + size > rows.length) size /= 2
    const values = ([] as Array<unknown>).concat(...rows.slice(start, start + size))
    writes.push(sql.unsafe(`INSERT INTO ${table} VALUES ${row}${`,${row}`.repeat(size - 1)} ${onConflict}`, values))
  }
  return writes
}

const connect = (filename: string, now: Effect.Effect<number>, readonly: boolean) =>
  SqliteClient.make({ filename, readonly, disableWAL: true, busyTimeout: 0 }).pipe(
    Effect.provide(Reactivity.layer),
    Effect.map((sql): Dialect => ({
      sql,
      tables: sql`
        SELECT name FROM sqlite_schema WHERE type IN ('table', 'view')
        UNION ALL SELECT 'application_id' FROM pragma_application_id WHERE application_id <> 0`,
      lockMigrations: Effect.void,
      transaction: sql.withTransaction,
      now: Effect.map(now, (millis) => sql`${millis}`),
      isIn: (column, values) => sql`${sql(column)} IN (SELECT value FROM json_each(${JSON.stringify(values)}))`,
      leafHas: (text) => sql`instr(leaf, ${text}) > 0`,
      rowsOf: (json) => sql`json_each(${json})`,
      insertRows: (into, rows) => insertRows(sql, into, rows),
      numberKey: "INTEGER",
      writeAll: (writes) => Effect.all(writes, { discard: true }),
      reclaim: reclaim(sql),
      scrub: emptyLog(sql)
    }))
  )

export const openSqlite = Effect.fnUntraced(function* (
  path: string,
  now: Effect.Effect<number>
): Effect.fn.Return<Operations, StoreError, Scope.Scope> {
  yield* checkSqliteVersion
  yield* prepareFile(path)
  if (!statSync(path).isFile()) return yield* notOurs("it is not a file")
  // SQLite takes a file of one byte for an empty one.
  if (statSync(path).size === 1) return yield* notSqlite
  // The format is checked read-only first. Closing a writable connection would merge a leftover log into another program's
  // file.
  if (existsSync(`${path}-wal`)) {
    yield* run(Effect.scoped(Effect.flatMap(connect(path, now, true), formatOf)))
  }
  const dialect = yield* run(connect(path, now, false))
  const setUp = Effect.all([
    // Only a file with no tables can take this on.
    run(
      Effect.flatMap(formatOf(dialect), (format) =>
        format === 0 ? dialect.sql`PRAGMA auto_vacuum = INCREMENTAL` : Effect.void
      )
    ),
    run(migrate(dialect)),
    run(dialect.sql`PRAGMA journal_mode = WAL`),
    run(dialect.sql`PRAGMA synchronous = FULL`),
    run(dialect.sql`PRAGMA secure_delete = ON`),
    // Otherwise each large insert would copy pages of the store to a temporary file.
    run(dialect.sql`PRAGMA temp_store = MEMORY`),
    makePrivate(path)
  ])
  // A file that was deleted can still be written, but nobody else would see it, and no kill would arrive.
  const inode = () => statSync(path, { throwIfNoEntry: false })?.ino
  const opened = inode()
  const gone = new StoreError({
    problem: "was deleted or replaced while in use. Start the program again",
    transient: false
  })
  return operationsOf(
    dialect,
    (query) => Effect.suspend(() => (inode() === opened ? run(query) : Effect.fail(gone))),
    setUp
  )
})
