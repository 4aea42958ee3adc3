/** The SQL of the table of items. Its column `shelf` holds an item's collection. */
import * as Effect from "effect/Effect"
import type { Fragment } from "effect/sql/Statement"
import type { Item, ItemQuery } from "../../domain/fleet/items.ts"
import type { Dialect, Insertion, Writes } from "./Dialect.ts"

export const readItems = ({ sql, isIn }: Dialect, query: ItemQuery | undefined) => {
  if (!query) return Effect.succeed([])
  const { names = [], collections = [] } = query
  const where = (test: Fragment) => sql`
    SELECT name, shelf AS collection, CAST(forget_at_millis AS DOUBLE PRECISION) AS "forgetAtMillis", record
    FROM breakwater_items WHERE ${test}`
  const inCollections = collections === "all" ? sql`shelf IS NOT NULL` : isIn("shelf", collections)
  return sql<Item>`${where(isIn("name", names))} UNION ALL ${where(inCollections)}`
}

const upsert: Insertion = {
  table: "breakwater_items",
  numbers: [2],
  onConflict:
    "ON CONFLICT (name) DO UPDATE SET shelf = excluded.shelf, forget_at_millis = excluded.forget_at_millis, record = excluded.record"
}

export const writeItems = (
  { sql, insertRows, isIn }: Dialect,
  items: ReadonlyArray<Item>,
  condition: Fragment
): Writes => {
  const kept = items
    .filter(({ record }) => record !== null)
    .map((item) => [item.name, item.collection, item.forgetAtMillis, item.record])
  const erased = items.filter(({ record }) => record === null).map(({ name }) => name)
  return [
    ...(kept.length > 0 ? insertRows(upsert, kept, condition) : []),
    ...(erased.length > 0 ? [sql`DELETE FROM breakwater_items WHERE ${isIn("name", erased)} AND ${condition}`] : [])
  ]
}

/** Deletes some expired items. Each commit may delete more than it added, so they never pile up. */
export const forgetItems = ({ sql, locks }: Dialect, added: number, nowMillis: number) => sql`
  DELETE FROM breakwater_items WHERE name IN (
    SELECT name FROM breakwater_items WHERE forget_at_millis <= CAST(${nowMillis} AS BIGINT)
    ORDER BY forget_at_millis LIMIT CAST(${2 * added} AS INTEGER) ${sql.literal(locks ? "FOR UPDATE SKIP LOCKED" : "")}
  )`
