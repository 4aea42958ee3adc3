import { type Dialect, dialects } from "./dialects.ts"
import { flaw, type Token } from "./token.ts"
import { tokenize } from "./tokenize.ts"

export type Reading = ReadonlyArray<Token>

/** The text's tokens in every dialect that reads it differently. Most text is read only once. */
export function* readingsOf(text: string, maxTokens?: number): Generator<Reading> {
  const done: Array<{ readonly dialect: Dialect; readonly consulted: number }> = []
  for (const dialect of dialects) {
    if (done.some((earlier) => ((earlier.dialect ^ dialect) & earlier.consulted) === 0)) continue
    const { tokens, consulted } = tokenize(text, dialect, maxTokens)
    done.push({ dialect, consulted })
    yield tokens
  }
}

export const isFlawed = (reading: Reading): boolean => reading.includes(flaw)

/** What could still run, given that a statement with a flaw is a syntax error. */
const withoutFlawedStatements = (reading: Reading): Reading => {
  const kept: Array<Token> = []
  let start = 0
  let depth = 0
  let flawed = false
  for (const token of reading) {
    kept.push(token)
    if (token === flaw) flawed = true
    else if (token.syntax === "(") depth++
    else if (token.syntax === ")") depth--
    else if (token.syntax === ";" && !(flawed && depth > 0)) {
      if (flawed) kept.length = start
      start = kept.length
      depth = 0
      flawed = false
    }
  }
  if (flawed) kept.length = start
  return kept
}

/** What could run in each dialect. Text that no dialect can read is taken as far as it goes, flaws and all. */
export function* plausibleReadingsOf(text: string): Generator<Reading> {
  let makesSense = false
  for (const reading of readingsOf(text)) {
    const flawed = isFlawed(reading)
    makesSense ||= !flawed
    yield flawed ? withoutFlawedStatements(reading) : reading
  }
  if (!makesSense) for (const reading of readingsOf(text)) yield reading.filter((token) => token !== flaw)
}
