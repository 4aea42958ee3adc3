/** The SQL of the table of items. */
import * as Effect from "effect/Effect"
import type { Fragment } from "effect/sql/Statement"
import type { Item, ItemQuery } from "../../domain/fleet/items.ts"
import type { Dialect, Writes } from "./Dialect.ts"

export const readItems = ({ sql, isIn }: Dialect, query: ItemQuery | undefined) => {
  if (!query) return Effect.succeed([])
  const { names = [], shelves = [] } = query
  const where = (test: Fragment) => sql`
    SELECT name, shelf, CAST(forget_at_millis AS DOUBLE PRECISION) AS "forgetAtMillis", record
    FROM breakwater_items WHERE ${test}`
  const onShelves = shelves === "all" ? sql`shelf IS NOT NULL` : isIn("shelf", shelves)
  return sql<Item>`${where(isIn("name", names))} UNION ALL ${where(onShelves)}`
}

/** A commit that writes items also drops some whose time is over, and more than it adds. */
export const writeItems = (
  { sql, rowsOf, isIn }: Dialect,
  items: ReadonlyArray<Item>,
  nowMillis: number,
  condition: Fragment
): Writes => {
  if (items.length === 0) return []
  const names = items.map(({ name }) => name)
  const kept = items.flatMap((item) =>
    item.record === null ? [] : [[item.name, item.shelf, item.forgetAtMillis, item.record]]
  )
  const erased = items.filter(({ record }) => record === null).map(({ name }) => name)
  return [
    sql`
      INSERT INTO breakwater_items
      SELECT value ->> 0, value ->> 1, CAST(value ->> 2 AS BIGINT), value ->> 3
      FROM ${rowsOf(JSON.stringify(kept))} WHERE ${condition}
      ON CONFLICT (name) DO UPDATE SET
        shelf = excluded.shelf, forget_at_millis = excluded.forget_at_millis, record = excluded.record`,
    ...(erased.length > 0 ? [sql`DELETE FROM breakwater_items WHERE ${isIn("name", erased)} AND ${condition}`] : []),
    sql`
      DELETE FROM breakwater_items WHERE ${condition} AND name IN (
        SELECT name FROM breakwater_items WHERE forget_at_millis <= CAST(${nowMillis} AS BIGINT) AND NOT ${isIn("name", names)}
        ORDER BY forget_at_millis LIMIT CAST(${2 * items.length} AS INTEGER)
      )`
  ]
}
