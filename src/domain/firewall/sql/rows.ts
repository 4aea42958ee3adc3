/** Decides whether a DELETE or an UPDATE affects every row of its table. */
import { wordSet } from "../../util/wordSet.ts"
import { isRealFilter } from "./condition.ts"
import { literalOf } from "./constants.ts"
import type { Script } from "./script.ts"
import { isTable, namesPermanentTable, tableAfter } from "./tables.ts"
import { type Span } from "./token.ts"

const clauses = wordSet(`
  WHERE SET JOIN INNER CROSS NATURAL ORDER LIMIT RETURNING OUTPUT OPTION THEN SETTINGS WITH LOG ALLOW LEFT RIGHT FULL \\
`)
const beforeOperand = wordSet("AND OR NOT LIKE IN BETWEEN")
const set = wordSet("SET")
const outerJoins = wordSet("LEFT FULL")
/** Words that follow DELETE when it is an action in a foreign key or a MERGE, and not a statement. */
const actions = wordSet("CASCADE RESTRICT NO ROWS SETTINGS OUTPUT OPTION")

const conditionAfter = (script: Script, at: number, limit: number): Span => {
  let to = script.next(at + 1)
  // A clause's word may also be a function or a column, as in `LEFT(name, 1)` or `a AND log > 0`.
  const opensClause = () =>
    clauses.has(script.syntax(to)) &&
    (script.token(to - 1).kind === "symbol" ? script.is(to - 1, ")") : !beforeOperand.has(script.syntax(to - 1)))
  while (to < limit && !opensClause()) to = script.next(to)
  return { from: at + 1, to: Math.min(to, limit) }
}

const hasTop = (script: Script, verb: number): boolean => {
  if (!script.is(verb + 1, "TOP") || tableAfter(script, verb) === verb + 1) return false
  const count = { from: verb + 2, to: script.next(verb + 2) }
  return !script.is(count.to, "PERCENT") || literalOf(script, count) !== 100
}

/** Whether a WHERE, a join or a LIMIT keeps the statement from reaching every row. */
export const isBounded = (script: Script, { from, to }: Span, table: number): boolean => {
  const name = script.normalized({ from: table, to: script.afterName(table) })
  let joinFilters = false
  for (let at = from; at < to; at = script.next(at)) {
    const word = script.syntax(at)
    if (word === "JOIN") {
      if (script.is(at - 1, "NATURAL")) return true
      joinFilters = !outerJoins.has(script.syntax(script.is(at - 1, "OUTER") ? at - 2 : at - 1))
    } else if (word === "USING" && joinFilters) return true
    else if (word === "LIMIT" && ["number", "parameter"].includes(script.token(at + 1).kind)) return true
    else if (word === "WHERE" || (word === "ON" && joinFilters)) {
      const condition = conditionAfter(script, at, to)
      if (isRealFilter(script, condition, name)) return true
      at = condition.to - 1
    }
  }
  return false
}

const reachesEveryRow = (script: Script, verb: number, table: number): boolean =>
  namesPermanentTable(script, table) && !hasTop(script, verb) && !isBounded(script, script.rest(table), table)

export const deletesEveryRow = (script: Script, verb: number): boolean =>
  !actions.has(script.syntax(verb + 1)) && reachesEveryRow(script, verb, tableAfter(script, verb))

/** Ignores upserts and MERGE, which name no table before SET, and `FOR UPDATE` locks, which have no SET. */
export const updatesEveryRow = (script: Script, verb: number): boolean => {
  const table = tableAfter(script, verb)
  if (!isTable(script, table)) return false
  const rest = script.rest(table)
  const setAt = script.find(rest, set)
  // Neither `ON UPDATE now()` nor `UPDATE STATISTICS t` is an UPDATE, whatever SET comes later.
  const mayBeOther = script.is(verb - 1, "ON") || script.is(table, "STATISTICS")
  if (setAt === rest.to || (mayBeOther && setAt !== script.afterName(table))) return false
  return reachesEveryRow(script, verb, table)
}
