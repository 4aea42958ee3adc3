import type { BuiltInRule } from "../builtIn.ts"
import { alterTableRules } from "./alterTable.ts"
import { DynamicSql, type Runner } from "./dynamic.ts"
import { MAX_BRACKET_DEPTH } from "./limits.ts"
import { afterDefinition, afterExplain, afterPrivileges, routineKindAt } from "./notExecuted.ts"
import { writesOwnTable } from "./ownTables.ts"
import { dropRule, overwriteRule, replaceRule, truncateRule } from "./removals.ts"
import { deletesEveryRow, updatesEveryRow } from "./rows.ts"
import { rules } from "./rules.ts"
import { Script } from "./script.ts"
import { TemporaryTables } from "./temporaryTables.ts"
import type { Tokenization } from "./tokenizations.ts"

const statementRules = (script: Script, verb: number): ReadonlyArray<BuiltInRule | undefined> => {
  switch (script.syntax(verb)) {
    case "DROP":
      return [dropRule(script, verb)]
    case "TRUNCATE":
      return [truncateRule(script, verb)]
    case "DELETE":
      return deletesEveryRow(script, verb) ? [rules.deleteAll] : []
    case "UPDATE":
      return updatesEveryRow(script, verb) ? [rules.updateAll] : []
    case "ALTER":
      return alterTableRules(script, verb)
    default:
      return []
  }
}

const rulesAt = (script: Script, at: number): ReadonlyArray<BuiltInRule | undefined> => {
  if (script.is(at, "REPLACE")) return [replaceRule(script, at)]
  if (script.is(at, "OVERWRITE")) return [overwriteRule(script, at)]
  return script.startsStatement(at) ? statementRules(script, at) : []
}

/** The next token that could run. */
const advance = (script: Script, at: number): number => {
  switch (script.syntax(at)) {
    case "CREATE":
    case "ALTER": {
      const kind = routineKindAt(script, at)
      return kind === undefined ? at + 1 : afterDefinition(script, kind)
    }
    case "[":
      return script.next(at)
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
 * Looks for a statement at every word, even inside brackets, and not only after semicolons. That way WITH, IF, blocks
 * and batches need no grammar of their own, and unknown syntax cannot hide the statement after it.
 */
export const walk = (tokenization: Tokenization, runner: Runner): Set<BuiltInRule> => {
  const script = new Script(tokenization)
  const dynamic = new DynamicSql(script, runner)
  const temporaryTables = new TemporaryTables(script)
  const broken = new Set<BuiltInRule>(script.depth > MAX_BRACKET_DEPTH ? [rules.tooComplex] : [])
  for (let at = 0; at < script.length; at = advance(script, at)) {
    dynamic.visit(at)
    if (script.token(at).kind !== "word") continue
    temporaryTables.visit(at)
    if (writesOwnTable(script, at)) broken.add(rules.breakwaterTables)
    for (const rule of rulesAt(script, at))
      if (rule !== undefined && !broken.has(rule) && !temporaryTables.exempts(rule, at)) broken.add(rule)
  }
  return broken
}
