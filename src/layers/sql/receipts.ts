/** The SQL of the table of receipts, and of the queue in which they wait for their place in it. */
import * as Effect from "effect/Effect"
import type { Fragment } from "effect/sql/Statement"
import type { Changes } from "../../domain/fleet/workingCopy.ts"
import type { Row } from "../../domain/log/appender.ts"
import type { QueuedBatch } from "../../domain/log/queue.ts"
import type { LeafRange } from "../../domain/log/treeShape.ts"
import type { QueueEnds, RowQuery } from "../../services/Store.ts"
import type { Dialect, Writes } from "./Dialect.ts"

export const writeReceipts = ({ insertRows }: Dialect, rows: ReadonlyArray<Row>, condition: Fragment): Writes => {
  const lists = rows.map((row) => [row.index, row.hash, row.leaf, row.id, row.agent, row.follows, row.salt])
  return rows.length === 0
    ? []
    : insertRows({ table: "breakwater_receipts", numbers: [0], onConflict: "" }, lists, condition)
}

export const readReceipts = ({ sql, leafHas }: Dialect, query: RowQuery) => {
  const { id, agent, follows, from, to } = query
  const tests = [
    id !== undefined && sql`id = ${id}`,
    agent !== undefined && sql`agent = ${agent}`,
    follows !== undefined && sql`follows = ${follows}`,
    from !== undefined && sql`place >= CAST(${from} AS BIGINT)`,
    to !== undefined && sql`place < CAST(${to} AS BIGINT)`,
    ...(query.leafHas ?? []).map(leafHas)
  ]
  return sql<Row>`
    SELECT CAST(place AS DOUBLE PRECISION) AS "index", hash, leaf, id, agent, follows, salt
    FROM breakwater_receipts WHERE ${sql.and(tests.filter((test) => test !== false))}
    ORDER BY place ${sql.literal(query.newestFirst ? "DESC" : "ASC")} LIMIT CAST(${query.limit} AS INTEGER)`
}

export const pruneReceipts = ({ sql }: Dialect, { from, to }: LeafRange) =>
  Effect.asVoid(
    sql`DELETE FROM breakwater_receipts WHERE place >= CAST(${from} AS BIGINT) AND place < CAST(${to} AS BIGINT)`
  )

/** A sequencer takes about this much at once, which is a few thousand receipts. */
const MAX_BATCHES = 2000
const MAX_BATCH_BYTES = 500_000

export const readQueue = ({ sql }: Dialect) => sql<QueuedBatch>`
  SELECT CAST(id AS DOUBLE PRECISION) AS id, batch AS text FROM (
    SELECT id, batch, SUM(octet_length(batch)) OVER (ORDER BY id) - octet_length(batch) AS bytes_before
    FROM breakwater_queue ORDER BY id LIMIT ${sql.literal(String(MAX_BATCHES))}
  ) AS oldest WHERE bytes_before < ${MAX_BATCH_BYTES} ORDER BY oldest.id`

export const queueEnds = ({ sql }: Dialect) =>
  Effect.map(
    sql<QueueEnds>`
      SELECT CAST(id AS DOUBLE PRECISION) AS first, CAST((SELECT MAX(id) FROM breakwater_queue) AS DOUBLE PRECISION) AS last, writer
      FROM breakwater_queue ORDER BY id LIMIT 1`,
    ([ends]) => ends
  )

export const writeQueue = ({ sql, rowsOf }: Dialect, changes: Changes, writer: string, condition: Fragment): Writes => {
  const { enqueued, dequeued = [] } = changes
  const ids = () => sql`ARRAY(SELECT CAST(value AS BIGINT) FROM ${rowsOf(JSON.stringify(dequeued))})`
  return [
    ...(enqueued
      ? [sql`INSERT INTO breakwater_queue (writer, batch) SELECT ${writer}, ${enqueued} WHERE ${condition}`]
      : []),
    ...(dequeued.length > 0 ? [sql`DELETE FROM breakwater_queue WHERE id = ANY (${ids()}) AND ${condition}`] : [])
  ]
}
