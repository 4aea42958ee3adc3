import { wordSet } from "../../util/wordSet.ts"
import type { BuiltInRule } from "../builtIn.ts"
import { isBounded } from "./rows.ts"
import { rules } from "./rules.ts"
import type { Script } from "./script.ts"
import { tableAfter } from "./tables.ts"

const tableModifiers = wordSet("ONLINE IGNORE FOREIGN EXTERNAL ICEBERG")
const ifExists = wordSet("IF EXISTS")
const partitions = wordSet("PARTITION PARTITIONS SUBPARTITION PART DETACHED")
const properties = wordSet("DEFAULT IDENTITY EXPRESSION GENERATED TTL PERIOD MASKED SPARSE PERSISTED ROWGUIDCOL")
const afterColumn = wordSet(", CASCADE RESTRICT")
const clauseVerbs = wordSet("DROP DELETE UPDATE TRUNCATE ALTER IF")

/** The keyword COLUMN is optional, so a lone name is a column. Other things take two words, as `CONSTRAINT x` does. */
const droppedPart = (script: Script, drop: number): BuiltInRule | undefined => {
  const at = script.skip(drop + 1, ifExists)
  const word = script.syntax(at)
  if (word === "COLUMN" || word === "COLUMNS" || word === "(") return rules.dropColumn
  const after = script.afterName(at)
  const isAlone = afterColumn.has(script.syntax(after)) || (script.endsStatement(after) && !script.is(after, "IF"))
  if (!isAlone) return partitions.has(word) ? rules.dropPartition : undefined
  return script.isName(at) && !properties.has(word) ? rules.dropColumn : undefined
}

const clauseRule = (script: Script, at: number, table: number, end: number): BuiltInRule | undefined => {
  const reachesEveryRow = () => {
    let to = at + 1
    while (to < end && !script.is(to, "DELETE") && !script.is(to, "UPDATE")) to = script.next(to)
    return !isBounded(script, { from: at, to }, table)
  }
  switch (script.syntax(at)) {
    case "DROP":
      return droppedPart(script, at)
    // T-SQL lists what it drops: `DROP CONSTRAINT a, COLUMN b`.
    case "COLUMN":
      return script.is(at - 1, ",") && script.is(at - 3, "CONSTRAINT") ? rules.dropColumn : undefined
    case "CLEAR":
      return script.is(at + 1, "COLUMN") ? rules.dropColumn : undefined
    case "UNUSED":
      return script.is(at - 1, "SET") ? rules.dropColumn : undefined
    case "DISCARD":
      return script.is(at + 1, "TABLESPACE") ? rules.dropStorage : undefined
    case "TRUNCATE":
      return partitions.has(script.syntax(at + 1)) ? rules.truncate : undefined
    // ClickHouse writes its DELETE and UPDATE as changes to the table.
    case "DELETE":
      return script.is(at + 1, "WHERE") && reachesEveryRow() ? rules.deleteAll : undefined
    case "UPDATE":
      return script.is(at + 2, "=") && reachesEveryRow() ? rules.updateAll : undefined
    default:
      return undefined
  }
}

const altersTable = (script: Script, alter: number): boolean =>
  script.is(script.skip(alter + 1, tableModifiers), "TABLE")

const endsAlter = (script: Script, at: number): boolean =>
  script.is(at, "ALTER") ? altersTable(script, at) : script.endsStatement(at) && !clauseVerbs.has(script.syntax(at))

/** The rules that the clauses of an ALTER TABLE break. */
export const alterTableRules = (script: Script, verb: number): Array<BuiltInRule> => {
  if (!altersTable(script, verb)) return []
  const table = tableAfter(script, script.skip(verb + 1, tableModifiers))
  if (script.token(table).value.startsWith("#")) return []
  let end = table
  while (!endsAlter(script, end)) end = script.next(end)
  const broken: Array<BuiltInRule> = []
  for (let at = table; at < end; at = script.next(at)) {
    const rule = clauseRule(script, at, table, end)
    if (rule !== undefined) broken.push(rule)
  }
  return broken
}
