import type { Script } from "./script.ts"
import { words } from "./token.ts"

/** What can stand between a verb and its table. */
const modifiers = words(`
  LOW_PRIORITY HIGH_PRIORITY DELAYED QUICK IGNORE OR ROLLBACK ABORT REPLACE FAIL OVERWRITE FROM INTO TABLE TABLES ONLY
  IF NOT EXISTS
`)
const temporarySchemas = words("TEMP PG_TEMP")

/** Where the table is named, given the word that leads up to it. */
export const tableAfter = (script: Script, verb: number): number => {
  let at = verb + 1
  if (script.is(at, "TOP") && (script.is(at + 1, "(") || script.token(at + 1).kind === "number")) {
    at = script.next(at + 1)
    if (script.is(at, "PERCENT")) at++
  }
  return script.skip(at, modifiers)
}

/** SQLite takes a string for a name, and some names start with a digit. */
export const isTable = (script: Script, at: number): boolean => {
  const { kind } = script.token(at)
  return script.isName(at) || ((kind === "string" || kind === "number") && !script.is(at - 1, "TRUNCATE"))
}

/** Where each table of a list such as `a, b.c AS d` is named. */
export const tableList = (script: Script, first: number): Array<number> => {
  const tables: Array<number> = []
  for (let at = first; isTable(script, at); at++) {
    tables.push(at)
    at = script.afterName(at)
    if (script.is(at, "AS")) at++
    if (script.is(at, "*") || (script.isName(at) && !script.startsStatement(at))) at++
    if (!script.is(at, ",")) break
  }
  return tables
}

const isTemporary = (script: Script, at: number): boolean => {
  const { value } = script.token(at)
  if (script.is(at + 1, ".")) return temporarySchemas.has(value.toUpperCase())
  return value.startsWith("#") || value.startsWith("@")
}

/** Whether the list names a table that outlasts the connection. */
export const namesLastingTable = (script: Script, first: number): boolean =>
  tableList(script, first).some((at) => !isTemporary(script, at))
