import type { BuiltInRule } from "../policy/builtIn.ts"
import { alterTableRules } from "./alterTable.ts"
import { DynamicSql } from "./dynamic.ts"
import { afterDefinition, afterExplain, afterPrivileges, routineKindAt } from "./inert.ts"
import { maxBracketDepth } from "./limits.ts"
import { writesOwnTable } from "./ownTables.ts"
import type { Reading } from "./readings.ts"
import { dropRule, overwriteRule, replaceRule, truncateRule } from "./removals.ts"
import { deletesEveryRow, updatesEveryRow } from "./rows.ts"
import { rules } from "./rules.ts"
import { Script } from "./script.ts"

const ruleAt = (script: Script, at: number): BuiltInRule | undefined => {
  const word = script.syntax(at)
  if (word === "REPLACE") return replaceRule(script, at)
  if (word === "OVERWRITE") return overwriteRule(script, at)
  if (!script.startsStatement(at)) return undefined
  if (word === "DROP") return dropRule(script, at)
  if (word === "TRUNCATE") return truncateRule(script, at)
  // Conditions are judged by recursion, which only a bounded depth makes safe.
  if (script.depth > maxBracketDepth) return undefined
  if (word === "DELETE") return deletesEveryRow(script, at) ? rules.deleteAll : undefined
  return word === "UPDATE" && updatesEveryRow(script, at) ? rules.updateAll : undefined
}

/** The next token that could run. */
const advance = (script: Script, at: number): number => {
  switch (script.syntax(at)) {
    case "CREATE":
    case "ALTER": {
      const kind = routineKindAt(script, at)
      return kind === undefined ? at + 1 : afterDefinition(script, kind)
    }
    case "GRANT":
    case "REVOKE":
    case "DENY":
      return script.startsStatement(at) && !script.is(at - 1, "WITH") ? afterPrivileges(script, at) : at + 1
    case "EXPLAIN":
    case "DESCRIBE":
    case "DESC":
      return script.is(at - 1, ";") ? afterExplain(script, at) : at + 1
    default:
      return at + 1
  }
}

/**
 * Looks for a statement at every word, inside brackets too, rather than only after semicolons. So WITH, IF, blocks and
 * batches need no grammar of their own, and syntax that is not known here cannot hide what follows it.
 */
export const walk = (reading: Reading, run: (sql: string) => void): Set<BuiltInRule> => {
  const script = new Script(reading)
  const dynamic = new DynamicSql(script, run)
  const broken = new Set<BuiltInRule>()
  const tooDeep = script.depth > maxBracketDepth
  if (tooDeep) broken.add(rules.tooComplex)
  for (let at = 0; at < script.length; at = advance(script, at)) {
    dynamic.visit(at)
    if (script.token(at).kind !== "word") continue
    if (writesOwnTable(script, at)) broken.add(rules.breakwaterTables)
    const rule = ruleAt(script, at)
    if (rule !== undefined) broken.add(rule)
    if (script.is(at, "ALTER") && script.is(at + 1, "TABLE") && !tooDeep)
      for (const clauseRule of alterTableRules(script, at)) broken.add(clauseRule)
  }
  return broken
}
