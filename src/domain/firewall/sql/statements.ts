import type { BuiltInRule } from "../policy/builtIn.ts"
import { maxCharactersRead, maxPasses, maxSqlCharacters } from "./limits.ts"
import { rules } from "./rules.ts"
import { plausibleTokenizationsOf } from "./tokenizations.ts"
import { walk } from "./walk.ts"

/** Models often send a query in a Markdown fence, and many tools take it off. */
const markdownFence = /^\s*```(?:\w*\r?\n)?|```(?=\s*$)/g

/** Returns every rule that the SQL breaks in any plausible dialect, including in dynamic SQL that it would run. */
export const judgeSql = (text: string): ReadonlyArray<BuiltInRule> => {
  if (text.length > maxSqlCharacters) return [rules.tooComplex]
  const broken = new Set<BuiltInRule>()
  const queue = new Set([text, text.replace(markdownFence, "")])
  let allowance = Math.min(maxCharactersRead, maxPasses * text.length)
  const spend = (characters: number): boolean => (allowance -= characters) >= 0
  const runner = { spend, run: (sql: string) => void queue.add(sql) }
  for (const sql of queue)
    for (const tokenization of plausibleTokenizationsOf(sql)) {
      for (const rule of walk(tokenization, runner)) broken.add(rule)
      if (!spend(sql.length)) return [...broken.add(rules.tooComplex)]
    }
  return [...broken]
}
