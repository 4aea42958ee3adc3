/**
 * How transactions take turns on PostgreSQL.
 *
 * Records are locked in the order of their names, so that no two transactions deadlock. Every transaction also takes a
 * weak lock on the table of writers, and an exclusive one takes that table for itself. PostgreSQL takes a statement's
 * table locks before its snapshot, so a statement that has waited sees what the exclusive transaction wrote.
 */
import * as Effect from "effect/Effect"
import type { SqlClient } from "effect/sql/SqlClient"
import type { RowLocks } from "./Dialect.ts"

export const rowLocks = (sql: SqlClient): RowLocks => {
  const settings = (idleMillis: number) => sql`,
    set_config('idle_in_transaction_session_timeout', ${String(idleMillis)}, true) AS idle,
    CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END AS sync`

  return {
    settings,
    lockRecords: (names) => sql`
      INSERT INTO breakwater_accounts AS accounts (name, record)
      SELECT name, '' FROM json_array_elements_text(${JSON.stringify(names)}::text::json) AS name
      WHERE NOT EXISTS (SELECT FROM breakwater_writers WHERE false FOR UPDATE) ORDER BY name
      ON CONFLICT (name) DO UPDATE SET busy = accounts.busy RETURNING name, record`,
    lockAll: (idleMillis) =>
      Effect.andThen(sql`SELECT 1 ${settings(idleMillis)}`, sql`LOCK TABLE breakwater_writers IN EXCLUSIVE MODE`)
  }
}
