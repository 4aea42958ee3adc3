import { wordSet } from "../../util/wordSet.ts"
import { compare, isRowIndependent, literalOf, unwrap } from "./constants.ts"
import { comparisons } from "./keywords.ts"
import type { Script } from "./script.ts"
import { type Span } from "./token.ts"

/**
 * Which rows a condition selects. `all-or-none` is a constant whose value is not evaluated here. A condition that
 * depends on the row carries its normalised text, so that `p OR NOT p` can be recognised.
 */
export type Selectivity = "all" | "none" | "all-or-none" | { readonly predicate: string; readonly negated: boolean }

export const negate = (selectivity: Selectivity): Selectivity => {
  if (typeof selectivity === "object") return { predicate: selectivity.predicate, negated: !selectivity.negated }
  return selectivity === "all" ? "none" : selectivity === "none" ? "all" : selectivity
}

const operators = new Set([...comparisons, ...wordSet("IS IN LIKE ILIKE GLOB REGEXP RLIKE ~ BETWEEN")])
const synonyms: Readonly<Record<string, string>> = { "==": "=", "<=>": "=", ILIKE: "LIKE", RLIKE: "~", REGEXP: "~" }
const negations: Readonly<Record<string, string>> = { "<>": "=", "!=": "=", "^=": "=", ">=": "<", "<=": ">" }
const mirrors: Readonly<Record<string, string>> = { "=": "=", "<": ">", ">": "<" }
const wildcards: Readonly<Record<string, RegExp>> = { LIKE: /^%+$/, GLOB: /^\*+$/, "~": /^\^?(?:\.\*\$?)?$/ }
const rowKeys = wordSet("ID ROWID CTID")
const filters = wordSet("WHERE JOIN HAVING LIMIT TOP FETCH EXCEPT INTERSECT")

/** Recognises `id > 0` and `id IS NOT NULL`, which are common ways to select every row when a WHERE is required. */
const selectivityByKey = (operator: string, bound: unknown): Selectivity | undefined => {
  if (operator === "IS") return bound === null ? "none" : undefined
  if (typeof bound !== "number") return undefined
  if (operator === ">") return bound <= 0 ? "all" : undefined
  return (operator === "<" && bound <= 1) || (operator === "=" && bound <= 0) ? "none" : undefined
}

/** Normalises an operand and strips the table's name, so that `t.a` equals `a`. */
const columnText = (script: Script, span: Span, table: string): string => {
  const normalized = script.normalized(unwrap(script, span))
  return normalized.startsWith(`${table}. `) ? normalized.slice(table.length + 2) : normalized
}

const selectivityOfComparison = (
  script: Script,
  left: Span,
  operator: string,
  right: Span,
  table: string
): Selectivity => {
  const [value, bound] = [literalOf(script, left), literalOf(script, right)]
  if (value !== undefined && bound === undefined && operator in mirrors)
    return selectivityOfComparison(script, right, mirrors[operator] ?? operator, left, table)
  const [subject, object] = [columnText(script, left, table), columnText(script, right, table)]
  if (value !== undefined && bound !== undefined && comparisons.has(operator)) {
    const holds = compare(value, operator, bound)
    if (holds !== undefined) return holds ? "all" : "none"
  }
  if (subject === object) return operator === "<" || operator === ">" ? "none" : "all"
  if (isRowIndependent(script, left) && isRowIndependent(script, right)) return "all-or-none"
  // MySQL's strings can be in double quotes, so the pattern may have been read as a name.
  if (right.to === right.from + 1 && wildcards[operator]?.test(script.token(right.from).value)) return "all"
  if (operator === "IN" && object === `SELECT ${subject}FROM ${table}`) return "all"
  if (operator === "=" && object === `ANY ( SELECT ${subject}FROM ${table}) `) return "all"
  if (operator === "BETWEEN" && object === `${subject}AND ${subject}`) return "all"
  const byKey = rowKeys.has(subject.trimEnd()) ? selectivityByKey(operator, bound) : undefined
  return byKey ?? { predicate: `${subject}${operator} ${object}`, negated: false }
}

const selectivityOfValue = (script: Script, span: Span): Selectivity => {
  const value = literalOf(script, span)
  if (typeof value === "number") return value === 0 ? "none" : "all"
  if (value === null) return "none"
  if (isRowIndependent(script, span)) return "all-or-none"
  if (script.is(span.from, "EXISTS")) {
    const query = unwrap(script, { from: span.from + 1, to: span.to })
    if (script.find(query, filters) === query.to) return "all-or-none"
  }
  return { predicate: script.normalized(span), negated: false }
}

/** Evaluates a condition with no top-level AND or OR. `table` is the normalised name of the table being written. */
export const selectivityOfPredicate = (script: Script, span: Span, table: string): Selectivity => {
  const at = script.find(span, operators)
  if (at === span.to) return selectivityOfValue(script, span)
  const written = script.syntax(at)
  const notBefore = at > span.from && script.is(at - 1, "NOT")
  const notAfter = written === "IS" && script.is(at + 1, "NOT")
  const left = { from: span.from, to: notBefore ? at - 1 : at }
  const from = notAfter ? at + 2 : at + 1
  const distinct = written === "IS" && script.is(from, "DISTINCT")
  const right = { from: distinct ? from + 2 : from, to: span.to }
  const operator = distinct ? "=" : (negations[written] ?? synonyms[written] ?? written)
  const selectivity = selectivityOfComparison(script, left, operator, right, table)
  return (notBefore || notAfter || written in negations) === distinct ? selectivity : negate(selectivity)
}
