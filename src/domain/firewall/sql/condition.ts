import { unwrap } from "./constants.ts"
import { comparisons } from "./keywords.ts"
import { maxBracketDepth } from "./limits.ts"
import { opposite, type Picks, picksOfPredicate } from "./predicate.ts"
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

/** MySQL also writes OR as `||` and AND as `&&`. Between comparisons they can mean nothing else. */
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

/** A claim that matches no other. */
const unknown = ({ from, to }: Span): Picks => ({ claim: `${from}-${to}`, negated: false })

const either = (options: ReadonlyArray<Picks>, span: Span): Picks => {
  if (options.includes("all")) return "all"
  const claims = options.filter((picks) => typeof picks === "object")
  const denied = new Set(claims.filter(({ negated }) => negated).map(({ claim }) => claim))
  if (claims.some(({ claim, negated }) => !negated && denied.has(claim))) return "all"
  if (options.includes("all-or-none")) return claims.length === 0 ? "all-or-none" : "all"
  return claims.length > 1 ? unknown(span) : (claims[0] ?? "none")
}

const both = (parts: ReadonlyArray<Picks>, span: Span): Picks => {
  const filters = parts.filter((picks) => picks !== "all-or-none")
  const picks = opposite(either(filters.map(opposite), span))
  return picks === "all" && filters.length < parts.length ? "all-or-none" : picks
}

const picksOf = (script: Script, whole: Span, table: string, depth = 0): Picks => {
  // The walk reports such depth. Each bracket can hold an OR, an AND and a NOT.
  if (depth > 3 * maxBracketDepth) return unknown(whole)
  const span = unwrap(script, whole)
  const judge = (part: Span) => picksOf(script, part, table, depth + 1)
  if (script.is(span.from, "SELECT")) return picksOfPredicate(script, whole, table)
  const options = alternatives(script, span)
  if (options.length > 1) return either(options.map(judge), span)
  const parts = operandsOf(script, span, "AND", "&&")
  if (parts.length > 1) return both(parts.map(judge), span)

  let { from, to } = span
  while (from < to && (script.is(from, "NOT") || script.is(from, "!"))) from++
  if (script.is(from, "(") && script.next(from) === to - 2 && script.is(to - 1, "TRUE") && script.is(to - 2, "IS"))
    to -= 2
  if (from === span.from && to === span.to) return picksOfPredicate(script, span, table)
  return (from - span.from) % 2 === 0 ? judge({ from, to }) : opposite(judge({ from, to }))
}

/** Whether a WHERE or ON condition leaves some rows out. `table` is the spelling of the table being written. */
export const isRealFilter = (script: Script, condition: Span, table: string): boolean => {
  const picks = picksOf(script, condition, table)
  return picks !== "all" && picks !== "all-or-none"
}
