import type { BuiltInRule } from "../builtIn.ts"
import { MAX_CHARACTERS_READ, MAX_PASSES, MAX_SQL_CHARACTERS } from "./limits.ts"
import { rules } from "./rules.ts"
import { plausibleTokenizationsOf } from "./tokenizations.ts"
import { walk } from "./walk.ts"

/** Models often send a query in a Markdown fence, and many tools take it off. */
const markdownFence = /^\s*```(?:\w*\r?\n)?|```(?=\s*$)/g

/** Returns every rule that the SQL breaks in any plausible dialect, including in dynamic SQL that it would run. */
export const judgeSql = (text: string): ReadonlyArray<BuiltInRule> => {
  if (text.length > MAX_SQL_CHARACTERS) return [rules.tooComplex]
  const broken = new Set<BuiltInRule>()
  const queue = new Set([text, text.replace(markdownFence, "")])
  let charactersLeft = Math.min(MAX_CHARACTERS_READ, MAX_PASSES * text.length)
  const addWork = (characters: number): boolean => (charactersLeft -= characters) >= 0
  const runner = { addWork, run: (sql: string) => void queue.add(sql) }
  for (const sql of queue)
    for (const tokenization of plausibleTokenizationsOf(sql)) {
      for (const rule of walk(tokenization, runner)) broken.add(rule)
      if (!addWork(sql.length)) return [...broken.add(rules.tooComplex)]
    }
  return [...broken]
}
