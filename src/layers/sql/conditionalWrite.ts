/** The one statement by which an optimistic commit is checked and written on PostgreSQL. */
import * as Effect from "effect/Effect"
import type { SqlClient } from "effect/sql/SqlClient"
import type { Fragment } from "effect/sql/Statement"
import { FLEET } from "../../domain/fleet/record.ts"
import type { Changes, RecordChange, Snapshot } from "../../domain/fleet/workingCopy.ts"
import type { Transaction } from "../../services/Store.ts"
import { validTimes } from "../store/optimistic.ts"
import type { Dialect, Writes } from "./Dialect.ts"
import { FORMAT } from "./migrations.ts"
import { writesOf, writeStamp } from "./queries.ts"

export const asTables = (sql: SqlClient, writes: Writes): Fragment =>
  sql.csv(writes.map((write, index) => sql`${sql(`write${index}`)} AS (${write})`))

const wantedRow = (name: string, seen: string, change: RecordChange | undefined) => {
  const { epoch, headroom, amendment } = change?.merge ?? {}
  return {
    name,
    seen,
    record: change?.record,
    busy: Number(change?.isBusy ?? false),
    epoch,
    line: amendment?.line,
    room: headroom && [headroom.nanoUsd, headroom.tokens, headroom.modelCalls],
    uses: amendment && [amendment.uses.nanoUsd, amendment.uses.tokens, amendment.uses.modelCalls]
  }
}

/**
 * A record that is as it was seen is replaced. If others have only appended to it since, the amendments that were seen
 * are folded into its first line, which keeps it short. Otherwise the amendment is appended.
 */
const WRITE_RECORDS = `
  UPDATE breakwater_accounts AS stored SET
    record = CASE
      WHEN is_same THEN locked.record
      WHEN strpos(seen, chr(10)) > 0 AND starts_with(stored.record, seen)
        THEN locked.record || substr(stored.record, length(seen) + 1)
      ELSE stored.record || chr(10) || line END,
    busy = CASE WHEN is_same THEN locked.busy ELSE 1 END,
    epoch = locked.epoch,
    room_nano_usd = CASE WHEN is_same THEN room[1] ELSE room_nano_usd - uses[1] END,
    room_tokens = CASE WHEN is_same THEN room[2] ELSE room_tokens - uses[2] END,
    room_model_calls = CASE WHEN is_same THEN room[3] ELSE room_model_calls - uses[3] END
  FROM locked WHERE stored.name = locked.name AND locked.record IS NOT NULL`

export const writeUnlessInConflict = Effect.fnUntraced(function* (
  dialect: Dialect,
  { names, stamp }: Transaction,
  { nowMillis, records }: Snapshot,
  changes: Changes
) {
  const { sql, isIn, locks } = dialect
  const changed = new Map(changes.records.map((change) => [change.name, change]))
  const wanted = names.map((name) => wantedRow(name, records.get(name)!, changed.get(name)))
  const { from, to } = validTimes(nowMillis)
  const isStamped = sql`EXISTS (SELECT FROM stamped)`
  const writes = [
    sql`${sql.literal(WRITE_RECORDS)} AND ${isIn("stored.name", names)} AND ${isStamped}`,
    ...writesOf(dialect, changes, stamp, isStamped)
  ]
  // Every exclusive transaction changes the fleet's record. At a stricter isolation level, that could be read too early.
  const [row] = yield* sql<{ nowMillis: number; isCurrent: boolean }>`
    WITH locked AS (
      SELECT wanted.*, stored.record = seen AS is_same
      FROM breakwater_accounts AS stored JOIN jsonb_to_recordset(${JSON.stringify(wanted)}::text::jsonb)
        AS wanted (name text, seen text, record text, busy int, epoch bigint, line text, room bigint[], uses bigint[]) USING (name)
      WHERE ${isIn("stored.name", names)} AND (stored.record = seen OR (
        stored.epoch = wanted.epoch AND room_nano_usd >= uses[1] AND room_tokens >= uses[2] AND room_model_calls >= uses[3]
      ))
      ORDER BY stored.name FOR UPDATE OF stored
    ), found AS (
      SELECT count(*) AS records, bool_and(is_same) AS all_same, ${yield* dialect.now} AS now ${locks!.settings(0)}
      FROM locked
    ), allowed AS (
      SELECT now, all_same FROM found, breakwater_format
      WHERE records = ${names.length} AND now >= ${from} AND now < ${to} AND version = ${FORMAT}
        AND coalesce((SELECT record FROM breakwater_accounts WHERE name = ''), '') = ${records.get(FLEET) ?? ""}
        AND current_setting('transaction_isolation') = 'read committed'
    ), stamped AS (
      ${writeStamp(dialect, stamp, nowMillis, sql`EXISTS (SELECT FROM allowed)`)} RETURNING 1
    ), ${asTables(sql, writes)}
    SELECT floor(now) AS "nowMillis", coalesce(all_same, false) AS "isCurrent" FROM allowed, stamped`
  return row
})
