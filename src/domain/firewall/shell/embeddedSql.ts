import { judgeSql } from "../sql/judge.ts"
import { PLACEHOLDERS } from "./placeholders.ts"
import type { Shell } from "./shell.ts"

const placeholders = new RegExp(`[${PLACEHOLDERS}]`, "g")

/** As in `DELETE FROM users $FILTER`, but not where a keyword awaits a name. */
const filters = new RegExp(
  `[${PLACEHOLDERS}](?=\\s?(?:;|$))(?<=[\\w"'] .)(?<!\\b(?:from|table|database|schema|exists|truncate|where|and|or) .)`,
  "gi"
)

/** What would be filled in at run time is read as a filter where one fits, and as a new name anywhere else. */
export const judgeEmbeddedSql = (text: string, shell: Shell): void => {
  shell.spend(text.length)
  let count = 0
  shell.flagAll(judgeSql(text.replace(filters, "WHERE id = 1").replace(placeholders, () => `x${count++}`)))
}
