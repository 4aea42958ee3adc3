/** Judges SQL that a shell command passes to a database client. */
import { judgeSql } from "../sql/judge.ts"
import { PLACEHOLDERS } from "./placeholders.ts"
import type { Shell } from "./shell.ts"

const placeholders = new RegExp(`[${PLACEHOLDERS}]`, "g")

/**
 * Matches a placeholder where a WHERE clause would go, as in `DELETE FROM users $FILTER`, but not in place of a name.
 */
const filters = new RegExp(
  `[${PLACEHOLDERS}](?=\\s?(?:;|$))(?<=[\\w"'] .)(?<!\\b(?:from|table|database|schema|exists|truncate|where|and|or) .)`,
  "gi"
)

/** Text known only at run time is replaced by a WHERE clause where one fits, and by a unique name elsewhere. */
export const judgeEmbeddedSql = (text: string, shell: Shell): void => {
  shell.addWork(text.length)
  let count = 0
  shell.flagAll(judgeSql(text.replace(filters, "WHERE id = 1").replace(placeholders, () => `x${count++}`)))
}
