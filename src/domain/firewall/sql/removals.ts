/** Rules for statements that drop, truncate, replace or overwrite data. */
import { wordSet } from "../../util/wordSet.ts"
import type { BuiltInRule } from "../builtIn.ts"
import { rules } from "./rules.ts"
import type { Script } from "./script.ts"
import { isTable, namesPermanentTable, tableAfter } from "./tables.ts"

/** TEMPORARY is left out on purpose, so that `DROP TEMPORARY TABLE` matches no rule. */
const qualifiers = wordSet("PLUGGABLE FOREIGN EXTERNAL TRANSIENT DYNAMIC ICEBERG HYBRID SNAPSHOT VIRTUAL UNDO")
const cascade = wordSet("CASCADE")

const containers: Readonly<Record<string, BuiltInRule>> = {
  DATABASE: rules.dropDatabase,
  KEYSPACE: rules.dropDatabase,
  CATALOG: rules.dropDatabase,
  SCHEMA: rules.dropSchema,
  NAMESPACE: rules.dropSchema,
  DATASET: rules.dropSchema,
  TABLESPACE: rules.dropStorage,
  STAGE: rules.dropStorage,
  VOLUME: rules.dropStorage
}

const withCascade: Readonly<Record<string, BuiltInRule>> = {
  USER: rules.dropOwned,
  TYPE: rules.dropCascade,
  DOMAIN: rules.dropCascade,
  EXTENSION: rules.dropCascade
}

const tableWords = wordSet("TABLE TABLES COLUMNFAMILY")
/** T-SQL's `DROP DATABASE AUDIT …` and the like drop a setting. */
const databaseParts = wordSet("LINK ROLE AUDIT SCOPED ENCRYPTION")

const options = wordSet("CASCADE RESTRICT SYNC")
/** `ALTER PUBLICATION … DROP TABLE` and the like only remove the table from a list. */
const collections = wordSet("PUBLICATION EXTENSION")

const containerRule = (script: Script, kind: number): BuiltInRule | undefined => {
  const hasMoreWords =
    script.isName(kind + 2) && !script.endsStatement(kind + 2) && !options.has(script.syntax(kind + 2))
  if (databaseParts.has(script.syntax(kind + 1)) && hasMoreWords) return undefined
  // Oracle's DROP DATABASE takes no name.
  const isNamed = isTable(script, tableAfter(script, kind)) || script.is(kind, "DATABASE")
  return isNamed ? containers[script.syntax(kind)] : undefined
}

/** Views, indexes, routines and the like hold no data of their own, and may be dropped. */
export const dropRule = (script: Script, verb: number): BuiltInRule | undefined => {
  if (script.is(verb - 3, "ALTER") && collections.has(script.syntax(verb - 2))) return undefined
  const kind = script.skip(verb + 1, qualifiers)
  const word = script.syntax(kind)
  if (tableWords.has(word)) return namesPermanentTable(script, tableAfter(script, kind)) ? rules.dropTable : undefined
  if (word === "MATERIALIZED" && script.is(kind + 1, "VIEW")) return rules.dropMaterializedView
  if (word === "OWNED" && script.is(kind + 1, "BY")) return rules.dropOwned
  if (word === "ALL" && script.is(kind + 1, "OBJECTS")) return rules.dropDatabase
  if (!(word in withCascade)) return containerRule(script, kind)
  const rest = script.rest(script.is(kind + 1, "IF") ? kind + 1 : kind)
  return script.find(rest, cascade) < rest.to ? withCascade[word] : undefined
}

export const truncateRule = (script: Script, verb: number): BuiltInRule | undefined =>
  namesPermanentTable(script, tableAfter(script, verb)) ? rules.truncate : undefined

/** Judges `CREATE OR REPLACE …` and Spark's `REPLACE TABLE`. `replace` is the index of REPLACE. */
export const replaceRule = (script: Script, replace: number): BuiltInRule | undefined => {
  const kind = script.skip(replace + 1, qualifiers)
  if (script.is(kind, "TABLE"))
    return !script.is(kind + 1, "FUNCTION") && namesPermanentTable(script, kind + 1) ? rules.replaceTable : undefined
  const replacesContainer = script.is(replace - 1, "OR") && (script.is(kind, "DATABASE") || script.is(kind, "SCHEMA"))
  return replacesContainer ? containerRule(script, kind) : undefined
}

/** Judges `INSERT OVERWRITE` and `LOAD DATA … OVERWRITE`. Overwriting a named partition is allowed. */
export const overwriteRule = (script: Script, overwrite: number): BuiltInRule | undefined => {
  const isClause = ["INSERT", "DATA"].includes(script.syntax(overwrite - 1)) || script.is(overwrite + 1, "INTO")
  const table = tableAfter(script, overwrite)
  if (!isClause || !namesPermanentTable(script, table)) return undefined
  const toFiles = script.is(table, "DIRECTORY") || script.is(table + 1, "DIRECTORY")
  return toFiles || script.is(script.afterName(table), "PARTITION") ? undefined : rules.overwrite
}
