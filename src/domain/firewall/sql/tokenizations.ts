import { type Dialect, dialects } from "./dialects.ts"
import { errorToken, type Token } from "./token.ts"
import { tokenize } from "./tokenize.ts"

export type Tokenization = ReadonlyArray<Token>

/** Yields the text's tokens once for each dialect that tokenizes it differently. Most text needs only one pass. */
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

/** Drops the statements that have a syntax error, since they could not run. */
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

/**
 * Yields the statements that could run in each dialect. If the text has errors in every dialect, it also yields all the
 * tokens with the errors left out.
 */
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
