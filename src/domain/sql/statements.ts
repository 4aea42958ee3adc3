import type { BuiltInRule } from "../policy/builtIn.ts"
import { maxCharactersRead, maxRereadings, maxSqlCharacters } from "./limits.ts"
import { isFlawed, readingsOf, withoutFlawedStatements } from "./readings.ts"
import { rules } from "./rules.ts"
import { walk } from "./walk.ts"

/** Every rule that SQL breaks in any dialect that could have been meant, with the SQL that it builds and runs. */
export const judgeSql = (text: string): ReadonlyArray<BuiltInRule> => {
  if (text.length > maxSqlCharacters) return [rules.tooComplex]
  const broken = new Set<BuiltInRule>()
  const queue = new Set([text])
  let allowance = Math.min(maxCharactersRead, maxRereadings * text.length)
  const run = (sql: string) => {
    allowance -= sql.length
    if (allowance >= 0) queue.add(sql)
  }
  for (const sql of queue) {
    let makesSense = false
    for (const reading of readingsOf(sql)) {
      const flawed = isFlawed(reading)
      makesSense ||= !flawed
      for (const rule of walk(flawed ? withoutFlawedStatements(reading) : reading, run)) broken.add(rule)
      allowance -= sql.length
      if (allowance < 0) return [...broken.add(rules.tooComplex)]
    }
    // Text that no dialect can read is judged as far as it goes, flaws and all.
    if (!makesSense) for (const reading of readingsOf(sql)) for (const rule of walk(reading, run)) broken.add(rule)
  }
  return [...(allowance < 0 ? broken.add(rules.tooComplex) : broken)]
}
