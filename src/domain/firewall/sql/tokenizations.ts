import { type Dialect, dialects } from "./dialects.ts"
import { errorToken, type Token } from "./token.ts"
import { tokenize } from "./tokenize.ts"

export type Tokenization = ReadonlyArray<Token>

/** The text's tokens in every dialect that reads it differently. Most text is read only once. */
export function* tokenizationsOf(text: string, maxTokens?: number): Generator<Tokenization> {
  const done: Array<{ readonly dialect: Dialect; readonly consulted: number }> = []
  for (const dialect of dialects) {
    if (done.some((earlier) => ((earlier.dialect ^ dialect) & earlier.consulted) === 0)) continue
    const { tokens, consulted } = tokenize(text, dialect, maxTokens)
    done.push({ dialect, consulted })
    yield tokens
  }
}

export const hasError = (tokenization: Tokenization): boolean => tokenization.includes(errorToken)

/** What could still run, given that a statement with a flaw is a syntax error. */
const withoutInvalidStatements = (tokenization: Tokenization): Tokenization => {
  const kept: Array<Token> = []
  let start = 0
  let depth = 0
  let isInvalid = false
  for (const token of tokenization) {
    kept.push(token)
    if (token === errorToken) isInvalid = true
    else if (token.syntax === "(") depth++
    else if (token.syntax === ")") depth--
    else if (token.syntax === ";" && !(isInvalid && depth > 0)) {
      if (isInvalid) kept.length = start
      start = kept.length
      depth = 0
      isInvalid = false
    }
  }
  if (isInvalid) kept.length = start
  return kept
}

/** What could run in each dialect. Text that no dialect can read is taken as far as it goes, flaws and all. */
export function* plausibleTokenizationsOf(text: string): Generator<Tokenization> {
  let isValidInSomeDialect = false
  for (const tokenization of tokenizationsOf(text)) {
    const isInvalid = hasError(tokenization)
    isValidInSomeDialect ||= !isInvalid
    yield isInvalid ? withoutInvalidStatements(tokenization) : tokenization
  }
  if (!isValidInSomeDialect)
    for (const tokenization of tokenizationsOf(text)) yield tokenization.filter((token) => token !== errorToken)
}
