/** Decides whether a WHERE or ON condition filters out any rows, by evaluating its AND, OR and NOT. */
import { unwrap } from "./constants.ts"
import { comparisons } from "./keywords.ts"
import { MAX_BRACKET_DEPTH } from "./limits.ts"
import { negate, type Selectivity, selectivityOfPredicate } from "./predicate.ts"
import type { Script } from "./script.ts"
import type { Span } from "./token.ts"

const split = (script: Script, { from, to }: Span, joiner: string): Array<Span> => {
  const parts: Array<Span> = []
  let inBetween = false
  for (let at = from; at < to; at = script.next(at)) {
    if (script.is(at, "BETWEEN")) inBetween = true
    else if (inBetween && script.is(at, "AND")) inBetween = false
    else if (script.is(at, joiner)) {
      parts.push({ from, to: at })
      from = at + 1
    }
  }
  return [...parts, { from, to }]
}

const isTest = (script: Script, part: Span): boolean => {
  const inner = unwrap(script, part)
  return script.find(inner, comparisons) < inner.to || script.is(inner.from, "TRUE")
}

/** Splits a condition at AND or OR. MySQL's `&&` and `||` count too, when every operand is a comparison. */
const operandsOf = (script: Script, span: Span, word: string, symbol: string): Array<Span> => {
  const byWord = split(script, span, word)
  if (byWord.length > 1) return byWord
  const bySymbol = split(script, span, symbol)
  return bySymbol.length > 1 && bySymbol.every((part) => isTest(script, part)) ? bySymbol : byWord
}

/** The operands of OR, however they are grouped by brackets. */
const alternatives = (script: Script, span: Span): Array<Span> => {
  const found: Array<Span> = []
  const pending = [span]
  for (const candidate of pending) {
    const inner = unwrap(script, candidate)
    const parts = script.is(inner.from, "SELECT") ? [] : operandsOf(script, inner, "OR", "||")
    if (parts.length > 1) for (const part of parts) pending.push(part)
    else found.push(candidate)
  }
  return found
}

/** Returns a predicate that is equal to no other. */
const unknown = ({ from, to }: Span): Selectivity => ({ predicate: `${from}-${to}`, negated: false })

const disjunction = (options: ReadonlyArray<Selectivity>, span: Span): Selectivity => {
  if (options.includes("all")) return "all"
  const predicates = options.filter((selectivity) => typeof selectivity === "object")
  const negatedPredicates = new Set(predicates.filter(({ negated }) => negated).map(({ predicate }) => predicate))
  if (predicates.some(({ predicate, negated }) => !negated && negatedPredicates.has(predicate))) return "all"
  if (options.includes("all-or-none")) return predicates.length === 0 ? "all-or-none" : "all"
  return predicates.length > 1 ? unknown(span) : (predicates[0] ?? "none")
}

const conjunction = (parts: ReadonlyArray<Selectivity>, span: Span): Selectivity => {
  const filters = parts.filter((selectivity) => selectivity !== "all-or-none")
  const selectivity = negate(disjunction(filters.map(negate), span))
  return selectivity === "all" && filters.length < parts.length ? "all-or-none" : selectivity
}

const selectivityOf = (script: Script, whole: Span, table: string, depth = 0): Selectivity => {
  // `walk` reports excessive depth. The factor is 3 because each bracket can hold an OR, an AND and a NOT.
  if (depth > 3 * MAX_BRACKET_DEPTH) return unknown(whole)
  const span = unwrap(script, whole)
  const judge = (part: Span) => selectivityOf(script, part, table, depth + 1)
  if (script.is(span.from, "SELECT")) return selectivityOfPredicate(script, whole, table)
  const options = alternatives(script, span)
  if (options.length > 1) return disjunction(options.map(judge), span)
  const parts = operandsOf(script, span, "AND", "&&")
  if (parts.length > 1) return conjunction(parts.map(judge), span)

  let { from, to } = span
  while (from < to && (script.is(from, "NOT") || script.is(from, "!"))) from++
  if (script.is(from, "(") && script.next(from) === to - 2 && script.is(to - 1, "TRUE") && script.is(to - 2, "IS"))
    to -= 2
  if (from === span.from && to === span.to) return selectivityOfPredicate(script, span, table)
  return (from - span.from) % 2 === 0 ? judge({ from, to }) : negate(judge({ from, to }))
}

/** Whether a WHERE or ON condition leaves some rows out. `table` is the normalised name of the table being written. */
export const isRealFilter = (script: Script, condition: Span, table: string): boolean => {
  const selectivity = selectivityOf(script, condition, table)
  return selectivity !== "all" && selectivity !== "all-or-none"
}
