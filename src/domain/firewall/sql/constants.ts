import { wordSet } from "../../util/wordSet.ts"
import type { Script } from "./script.ts"
import { type Span } from "./token.ts"

type Constant = number | string | null

const named = new Map<string, Constant>(Object.entries({ TRUE: 1, FALSE: 0, NULL: null }))
const nonColumnWords = wordSet(`
  TRUE FALSE NULL NOT AND OR XOR IS IN LIKE ILIKE BETWEEN EXISTS SELECT FROM DUAL AS CASE WHEN THEN ELSE END DISTINCT
  CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP SYSDATE DIV MOD
`)

/** The span without the brackets that enclose all of it. */
export const unwrap = (script: Script, { from, to }: Span): Span => {
  while (script.is(from, "(") && script.next(from) === to && to - from > 1) {
    from++
    to--
  }
  return { from, to }
}

/** The value of a literal, which may be signed or bracketed. */
export const literalOf = (script: Script, span: Span): Constant | undefined => {
  const { from, to } = unwrap(script, span)
  const { kind, syntax, value } = script.token(to - 1)
  if (to - from === 2 && kind === "number" && script.is(from, "-")) return -Number(value)
  if (to - from !== 1) return undefined
  if (kind === "number") return Number(value)
  return kind === "string" ? value : named.get(syntax)
}

/** Whether an expression has the same value for every row, because it has no column and no parameter. */
export const isRowIndependent = (script: Script, { from, to }: Span): boolean => {
  for (let at = from; at < to; at++) {
    const { kind, syntax } = script.token(at)
    if (kind === "name" || kind === "parameter") return false
    if (kind !== "word" || nonColumnWords.has(syntax)) continue
    const isCall = script.is(at + 1, "(") && !syntax.startsWith("RAND")
    const isType = script.is(at - 1, "::") || script.is(at - 1, "AS")
    if (!isCall && !isType) return false
  }
  return true
}

/** Compares two constants. Returns `undefined` if dialects could disagree on the result. */
export const compare = (left: Constant, operator: string, right: Constant): boolean | undefined => {
  if (left === null || right === null || typeof left !== typeof right) return undefined
  const [a, b] = [left, right].map((value) => (typeof value === "string" ? value.toLowerCase().trimEnd() : value))
  if (a === undefined || b === undefined || (a === b && left !== right)) return undefined
  if (operator === "<") return a < b
  return operator === ">" ? a > b : a === b
}
