import { unwrap } from "./constants.ts"
import { comparisons } from "./keywords.ts"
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

/** MySQL's `||` is OR. Between comparisons it cannot be the joining of strings that it is elsewhere. */
const alternatives = (script: Script, span: Span): Array<Span> => {
  const parts = split(script, span, "OR")
  if (parts.length > 1) return parts
  const piped = split(script, span, "||")
  const isTest = (part: Span) => script.find(part, comparisons) < part.to || script.is(part.from, "TRUE")
  return piped.length > 1 && piped.every(isTest) ? piped : parts
}

const either = (options: ReadonlyArray<Picks>, span: Span): Picks => {
  if (options.includes("all")) return "all"
  const claims = options.filter((picks) => typeof picks === "object")
  const denied = new Set(claims.filter(({ negated }) => negated).map(({ claim }) => claim))
  if (claims.some(({ claim, negated }) => !negated && denied.has(claim))) return "all"
  if (options.includes("all-or-none")) return claims.length === 0 ? "all-or-none" : "all"
  return claims.length > 1 ? { claim: `@${span.from}`, negated: false } : (claims[0] ?? "none")
}

const both = (parts: ReadonlyArray<Picks>, span: Span): Picks => {
  const filters = parts.filter((picks) => picks !== "all-or-none")
  const picks = opposite(either(filters.map(opposite), span))
  return picks === "all" && filters.length < parts.length ? "all-or-none" : picks
}

const picksOf = (script: Script, whole: Span, table: string): Picks => {
  const span = unwrap(script, whole)
  const judge = (part: Span) => picksOf(script, part, table)
  if (script.is(span.from, "SELECT")) return picksOfPredicate(script, whole, table)
  const options = alternatives(script, span)
  if (options.length > 1) return either(options.map(judge), span)
  const parts = split(script, span, "AND")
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
