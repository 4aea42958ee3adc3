/** Finds SQL injected into free text, and tells SQL values from English. */
import type { BuiltInRule } from "../builtIn.ts"
import { withoutMarkdownCode, withoutMarkupCode } from "../markdown.ts"
import { type TextStyle, opensWithHarmlessStatement, opensWithWrite } from "./grammar.ts"
import { MAX_SQL_CHARACTERS, MAX_STACKED_CANDIDATES } from "./limits.ts"
import { OUTLINE_TOKENS } from "./outline.ts"
import { rules } from "./rules.ts"
import { judgeSql } from "./statements.ts"
import { hasError, tokenizationsOf } from "./tokenizations.ts"

/** A quick pre-check. Text without one of these words cannot break any rule. */
const dangerousWords = /drop|delete|truncate|update|alter|replace|overwrite|exec|breakwater_/i
/** A semicolon, and then a comment or a word that a statement can start with. */
const candidates =
  /;[\s\u0085\p{Cf}]*(?:\/\*|--|#|(?:drop|delete|truncate|update|alter|create|insert|replace|merge|with|exec|execute|do|prepare|begin|explain|if|select|declare|set)\b)/giu
const closesLiteral = /(?:['"`]\)*|\d\)+) ?$/
const sqlPunctuation = /--|\/\*|#|\w[_.]\w|;\s*$/
const capitalVerb = /^\s*[A-Z]{2,}\b/
const allCapitals = /^[^a-z]*[A-Z]{2}[^a-z]*$/
const firstSentence = /^\s*.*?(?=\.(?:\s|$)|$)/m
/** How many semicolons inside strings and comments are skipped while looking for a statement's end. */
const MAX_INNER_SEMICOLONS = 4
const MAX_PAYLOAD_CHARACTERS = 1000

/** The text from here to the semicolon that ends the statement. */
const statementAt = (text: string, from: number): string => {
  let end = from - 1
  for (let seen = 0; ; seen++) {
    end = text.indexOf(";", end + 1)
    if (end < 0) return text.slice(from)
    const statement = text.slice(from, end)
    const [tokenization = []] = tokenizationsOf(statement, OUTLINE_TOKENS)
    if (!hasError(tokenization) || seen === MAX_INNER_SEMICOLONS) return statement
  }
}

const styleOf = (before: string, text: string): TextStyle => {
  const punctuated = closesLiteral.test(before) || sqlPunctuation.test(text)
  // Capitals mean nothing in a note that is all in capitals.
  if (capitalVerb.test(text) && (punctuated || !allCapitals.test(before) || /[a-z]/.test(text))) return "capitals"
  return punctuated ? "punctuated" : "plain"
}

/** The SQL that is stacked after this semicolon, if what follows it is SQL. */
const stackedSql = (text: string, semicolon: number, statement: string): string | undefined => {
  const before = text.slice(Math.max(0, semicolon - 16), semicolon)
  const from = semicolon + 1
  const style = styleOf(before, text.slice(from, from + statement.length + 8))
  if (opensWithWrite(statement, style)) return statement
  // In capitals it is SQL even if the prose goes on after it.
  if (style === "capitals" && opensWithWrite(firstSentence.exec(statement)?.[0] ?? "", style)) return statement
  // Handle `'; DECLARE @a …; EXEC(@a) --`, which starts harmlessly. Everything from the quote to `--` is SQL.
  if (!closesLiteral.test(before) || !opensWithHarmlessStatement(statement)) return undefined
  const payload = text.slice(from, from + MAX_PAYLOAD_CHARACTERS)
  return payload.includes("--") ? payload.slice(0, payload.indexOf("--")) : undefined
}

/** Free text breaks a rule only if a destructive statement is stacked into it, after a semicolon. */
export const judgeSqlInText = (text: string): ReadonlyArray<BuiltInRule> => {
  if (!text.includes(";") || text.search(candidates) < 0 || !dangerousWords.test(text)) return []
  const prose = withoutMarkdownCode(withoutMarkupCode(text))
  const broken = new Set<BuiltInRule>()
  let count = 0
  let characters = 0
  for (const { index } of prose.matchAll(candidates)) {
    const statement = statementAt(prose, index + 1)
    const sql = stackedSql(prose, index, statement)
    characters += sql?.length ?? 0
    if (++count > MAX_STACKED_CANDIDATES || characters > MAX_SQL_CHARACTERS) return [...broken.add(rules.tooComplex)]
    for (const rule of sql === undefined ? [] : judgeSql(sql)) {
      broken.add(rule === rules.tooComplex ? rule : rules.injected)
      // Also report a `deny` rule itself, so that an exception for `sql.injected` does not let it through.
      if (rule.outcome === "deny") broken.add(rule)
    }
  }
  return [...broken]
}

/** Whether a value is SQL from its first word, rather than English or a search phrase. */
export const isSqlStatement = (text: string): boolean => {
  // Only the first statement decides the style, so cut the text at the first semicolon.
  const opening = text.slice(0, MAX_PAYLOAD_CHARACTERS).replace(/;.*/s, ";")
  return opensWithWrite(text, styleOf("", opening)) || opensWithHarmlessStatement(text)
}
