import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { BeginTransaction } from "effect/sql/SqlClient"
import type { SqlError } from "effect/sql/SqlError"
import type { StoreError } from "../../services/Store.ts"
import { makeOptimisticTransact } from "../store/optimistic.ts"
import { asTables, writeUnlessInConflict } from "./conditionalWrite.ts"
import type { Dialect } from "./Dialect.ts"
import { migrate } from "./migrations.ts"
import { openPool } from "./postgresPool.ts"
import { read, transact } from "./queries.ts"
import { rowLocks } from "./rowLocks.ts"
import { type Operations, operationsOf } from "./store.ts"

export const openPostgres = Effect.fnUntraced(function* (
  url: string
): Effect.fn.Return<Operations, StoreError, Scope.Scope> {
  const { sql, run } = yield* openPool(url)

  const dialect: Dialect = {
    sql,
    tables: sql`
      SELECT relname::text AS name FROM pg_class
      WHERE relname LIKE 'breakwater\\_%' AND relkind = 'r' AND relnamespace = to_regnamespace(quote_ident(current_schema()))`,
    lockMigrations: sql`SELECT 1 FROM pg_advisory_xact_lock(hashtext('breakwater migrations'))`,
    // Whatever the server's default, a statement must see what was committed while it waited for a lock.
    transaction: (body) =>
      Effect.provideService(sql.withTransaction(body), BeginTransaction, "BEGIN ISOLATION LEVEL READ COMMITTED"),
    now: Effect.succeed(sql`date_part('epoch', clock_timestamp()) * 1000`),
    locks: rowLocks(sql),
    isIn: (column, values) =>
      sql`${sql(column)} = ANY (ARRAY(SELECT json_array_elements_text(${JSON.stringify(values)}::text::json)))`,
    leafHas: (text) => sql`strpos(leaf, ${text}) > 0`,
    rowsOf: (json) => sql`jsonb_array_elements(${json}::text::jsonb)`,
    insertRows: ({ table, numbers, onConflict }, rows, condition) => {
      const columns = rows[0]!.map((_, column) => `(value ->> ${column})${numbers.includes(column) ? "::bigint" : ""}`)
      return [
        sql`INSERT INTO ${sql(table)} SELECT ${sql.literal(columns.join())} FROM ${dialect.rowsOf(JSON.stringify(rows))} WHERE ${condition} ${sql.literal(onConflict)}`
      ]
    },
    numberKey: "BIGINT",
    writeAll: (writes) => sql`WITH ${asTables(sql, writes)} SELECT`,
    reclaim: Effect.void,
    scrub: Effect.void
  }
  const optimistic = makeOptimisticTransact<SqlError | StoreError>({
    read: (names) => read(dialect, names),
    writeUnlessInConflict: (transaction, seen, changes) => writeUnlessInConflict(dialect, transaction, seen, changes),
    transact: (transaction, decide) => transact(dialect, transaction, decide)
  })
  return operationsOf(dialect, run, run(migrate(dialect)), optimistic)
})
