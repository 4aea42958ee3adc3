import type { BuiltInRule } from "../policy/builtIn.ts"
import { opensWithHarmlessStatement, opensWithWrite, outlineTokens } from "./grammar.ts"
import { maxSqlCharacters, maxStackedCandidates } from "./limits.ts"
import { withoutMarkdownCode } from "./markdown.ts"
import { isFlawed, readingsOf } from "./readings.ts"
import { rules } from "./rules.ts"
import { judgeSql } from "./statements.ts"

/** A semicolon, and then a comment or a word that a destructive statement can start with. */
const candidates =
  /;[\s\u0085\p{Cf}]*(?:\/\*|--|#|(?:drop|delete|truncate|update|alter|create|insert|replace|merge|with|exec|execute|do|prepare|begin|explain|if)\b)/giu
const breaksOutOfValue = /(?:['"`]\)*|\d\)+) ?$/
const endsAsSql = /--|\/\*|#|;\s*$/
/** How many semicolons inside its strings and comments a stacked statement is followed through. */
const maxInnerSemicolons = 4
const none: ReadonlyArray<BuiltInRule> = []

/** The text from here to the semicolon that ends the statement. */
const statementAt = (text: string, from: number): string => {
  let end = from - 1
  for (let seen = 0; ; seen++) {
    end = text.indexOf(";", end + 1)
    if (end < 0) return text.slice(from)
    const statement = text.slice(from, end)
    const [reading = []] = readingsOf(statement, outlineTokens)
    if (!isFlawed(reading) || seen === maxInnerSemicolons) return statement
  }
}

const isWrite = (statement: string, punctuated: boolean): boolean => {
  for (const reading of readingsOf(statement, outlineTokens)) if (opensWithWrite(reading, punctuated)) return true
  return false
}

/** Free text breaks a rule only if a destructive statement is stacked into it, after a semicolon. */
export const judgeSqlInText = (text: string): ReadonlyArray<BuiltInRule> => {
  if (!text.includes(";") || text.search(candidates) < 0) return none
  const prose = withoutMarkdownCode(text)
  const broken = new Set<BuiltInRule>()
  let count = 0
  let characters = 0
  for (const { index } of prose.matchAll(candidates)) {
    const statement = statementAt(prose, index + 1)
    characters += statement.length
    if (++count > maxStackedCandidates || characters > maxSqlCharacters) return [...broken.add(rules.tooComplex)]
    const end = index + 1 + statement.length
    const punctuated =
      breaksOutOfValue.test(prose.slice(Math.max(0, index - 8), index)) ||
      endsAsSql.test(statement + prose.slice(end, end + 8))
    if (!isWrite(statement, punctuated)) continue
    for (const rule of judgeSql(statement)) {
      broken.add(rule === rules.tooComplex ? rule : rules.injected)
      // An exception for injection in some field should not let through what is never wanted anywhere.
      if (rule.outcome === "deny") broken.add(rule)
    }
  }
  return [...broken]
}

/** Whether a value is SQL from its first word, rather than English or a search phrase. */
export const isSqlStatement = (text: string): boolean => {
  const punctuated = text.includes(";")
  for (const reading of readingsOf(text, outlineTokens))
    if (opensWithWrite(reading, punctuated) || opensWithHarmlessStatement(reading)) return true
  return false
}
