/** The SQL of the table of receipts. */
import * as Effect from "effect/Effect"
import type { Fragment } from "effect/sql/Statement"
import type { Row } from "../../domain/log/appender.ts"
import type { Span } from "../../domain/log/spans.ts"
import type { RowQuery } from "../../services/Store.ts"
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

export const pruneReceipts = ({ sql }: Dialect, { from, to }: Span) =>
  Effect.asVoid(sql`
    UPDATE breakwater_receipts SET leaf = NULL, id = NULL, agent = NULL, follows = NULL, salt = NULL
    WHERE place >= CAST(${from} AS BIGINT) AND place < CAST(${to} AS BIGINT)`)
