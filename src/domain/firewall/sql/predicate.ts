import { compare, isRowless, literalOf, unwrap } from "./constants.ts"
import { comparisons } from "./keywords.ts"
import type { Script } from "./script.ts"
import { type Span, words } from "./token.ts"

/**
 * Which rows a condition picks. `all-or-none` is a constant that is not worked out here. One that depends on the row
 * carries its spelling, so that it can be matched with its opposite.
 */
export type Picks = "all" | "none" | "all-or-none" | { readonly claim: string; readonly negated: boolean }

export const opposite = (picks: Picks): Picks => {
  if (typeof picks === "object") return { claim: picks.claim, negated: !picks.negated }
  return picks === "all" ? "none" : picks === "none" ? "all" : picks
}

const operators = new Set([...comparisons, ...words("IS IN LIKE ILIKE GLOB REGEXP RLIKE ~ BETWEEN")])
const synonyms: Readonly<Record<string, string>> = { "==": "=", "<=>": "=", ILIKE: "LIKE", RLIKE: "~", REGEXP: "~" }
const negations: Readonly<Record<string, string>> = { "<>": "=", "!=": "=", "^=": "=", ">=": "<", "<=": ">" }
const mirrors: Readonly<Record<string, string>> = { "=": "=", "<": ">", ">": "<" }
const wildcards: Readonly<Record<string, RegExp>> = { LIKE: /^%+$/, GLOB: /^\*+$/, "~": /^\^?(?:\.\*\$?)?$/ }
const rowKeys = words("ID ROWID CTID")
const filters = words("WHERE JOIN HAVING LIMIT TOP FETCH EXCEPT INTERSECT")

/** `id > 0` and `id IS NOT NULL` are the usual ways round a client that insists on a WHERE. */
const picksByKey = (operator: string, bound: unknown): Picks | undefined => {
  if (operator === "IS") return bound === null ? "none" : undefined
  if (typeof bound !== "number") return undefined
  if (operator === ">") return bound <= 0 ? "all" : undefined
  return (operator === "<" && bound <= 1) || (operator === "=" && bound <= 0) ? "none" : undefined
}

/** A column is the same with or without its table's name. */
const spell = (script: Script, span: Span, table: string): string => {
  const spelling = script.spelling(unwrap(script, span))
  return spelling.startsWith(`${table}. `) ? spelling.slice(table.length + 2) : spelling
}

const picksByComparison = (script: Script, left: Span, operator: string, right: Span, table: string): Picks => {
  const [value, bound] = [literalOf(script, left), literalOf(script, right)]
  if (value !== undefined && bound === undefined && operator in mirrors)
    return picksByComparison(script, right, mirrors[operator] ?? operator, left, table)
  const [subject, object] = [spell(script, left, table), spell(script, right, table)]
  if (value !== undefined && bound !== undefined && comparisons.has(operator)) {
    const holds = compare(value, operator, bound)
    if (holds !== undefined) return holds ? "all" : "none"
  }
  if (subject === object) return operator === "<" || operator === ">" ? "none" : "all"
  if (isRowless(script, left) && isRowless(script, right)) return "all-or-none"
  // MySQL's strings can be in double quotes, so the pattern may have been read as a name.
  if (right.to === right.from + 1 && wildcards[operator]?.test(script.token(right.from).value)) return "all"
  if (operator === "IN" && object === `SELECT ${subject}FROM ${table}`) return "all"
  if (operator === "=" && object === `ANY ( SELECT ${subject}FROM ${table}) `) return "all"
  if (operator === "BETWEEN" && object === `${subject}AND ${subject}`) return "all"
  const byKey = rowKeys.has(subject.trimEnd()) ? picksByKey(operator, bound) : undefined
  return byKey ?? { claim: `${subject}${operator} ${object}`, negated: false }
}

const picksByValue = (script: Script, span: Span): Picks => {
  const value = literalOf(script, span)
  if (typeof value === "number") return value === 0 ? "none" : "all"
  if (value === null) return "none"
  if (isRowless(script, span)) return "all-or-none"
  if (script.is(span.from, "EXISTS")) {
    const query = unwrap(script, { from: span.from + 1, to: span.to })
    if (script.find(query, filters) === query.to) return "all-or-none"
  }
  return { claim: script.spelling(span), negated: false }
}

/** Judges a condition that has no AND or OR of its own. `table` is the spelling of the table being written. */
export const picksOfPredicate = (script: Script, span: Span, table: string): Picks => {
  const at = script.find(span, operators)
  if (at === span.to) return picksByValue(script, span)
  const written = script.syntax(at)
  const notBefore = at > span.from && script.is(at - 1, "NOT")
  const notAfter = written === "IS" && script.is(at + 1, "NOT")
  const left = { from: span.from, to: notBefore ? at - 1 : at }
  const from = notAfter ? at + 2 : at + 1
  const distinct = written === "IS" && script.is(from, "DISTINCT")
  const right = { from: distinct ? from + 2 : from, to: span.to }
  const operator = distinct ? "=" : (negations[written] ?? synonyms[written] ?? written)
  const picks = picksByComparison(script, left, operator, right, table)
  return (notBefore || notAfter || written in negations) === distinct ? picks : opposite(picks)
}
