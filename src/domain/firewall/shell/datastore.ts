/** Commands for Redis, MongoDB and Neo4j. */
import type { BuiltInRule } from "../builtIn.ts"
import { dropDatabase, emptyCollection, flushStore } from "./rules.ts"

/** Builds a regular expression in which each space matches optional whitespace. */
const pattern = (source: string, flags = "") => new RegExp(source.replaceAll(" ", "\\s{0,40}"), flags)

const withoutLiterals = (command: string): string => command.replace(/\\./g, "").replace(/"[^"\n]*"?|'[^'\n]*'?/g, '""')

const inCode: ReadonlyArray<readonly [RegExp, BuiltInRule]> = [
  [pattern("(^|;) flush(all|db)\\b(?![:-])|\\.flush(all|db) \\(", "im"), flushStore],
  [pattern("\\.drop_?database \\(|\\{ dropDatabase :", "i"), dropDatabase],
  [pattern("(^|;) match \\( (\\w{1,40}) \\) (detach )?delete \\2\\b", "i"), dropDatabase],
  [pattern("\\.drop \\( (\\)|\\{)|\\.drop_?collection \\(|Command \\( \\{ drop :", "i"), emptyCollection],
  [pattern("\\.(delete_?many|remove|update_?many) \\( \\{ \\} [,)]|\\.delete_?many \\( \\)", "i"), emptyCollection]
]

/** Patterns that must see the string literals, because the command is inside quotes. */
const inQuotes: ReadonlyArray<readonly [RegExp, BuiltInRule]> = [
  [pattern("^ [\"']flush(all|db)[\"']|redis\\.p?call \\( [\"']flush(all|db)", "i"), flushStore],
  [pattern("\\{ [\"']dropDatabase[\"'] :"), dropDatabase]
]

const brokenRules = (rows: typeof inCode, text: string) =>
  rows.flatMap(([test, rule]) => (test.test(text) ? [rule] : []))

export const judgeDatastore = (command: string): ReadonlyArray<BuiltInRule> =>
  /flush|drop|delete|remove|update/i.test(command)
    ? [...new Set([...brokenRules(inCode, withoutLiterals(command)), ...brokenRules(inQuotes, command)])]
    : []
