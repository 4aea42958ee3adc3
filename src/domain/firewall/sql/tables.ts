import { wordSet } from "../../util/wordSet.ts"
import type { Script } from "./script.ts"

/** What can stand between a verb and its table. */
const modifiers = wordSet(`
  LOW_PRIORITY HIGH_PRIORITY DELAYED QUICK IGNORE OR ROLLBACK ABORT REPLACE FAIL OVERWRITE FROM INTO TABLE TABLES ONLY
  IF NOT EXISTS
`)

/** Returns the index of the table's name, given the index of the keyword before it. */
export const tableAfter = (script: Script, verb: number): number => {
  // Access writes `DELETE * FROM`.
  let at = script.is(verb + 1, "*") ? verb + 2 : verb + 1
  if (script.is(at, "ALL") && script.is(at + 1, "TABLES")) at++
  if (script.is(at, "TOP") && (script.is(at + 1, "(") || script.token(at + 1).kind === "number")) {
    at = script.next(at + 1)
    if (script.is(at, "PERCENT")) at++
  }
  const table = script.skip(at, modifiers)
  // The last modifier may really be the table's name, as in `DELETE FROM tables`.
  return table > at && !isTable(script, table) && script.isName(table - 1) ? table - 1 : table
}

/** Whether a token can name a table. SQLite accepts a string as a name, and some names start with a digit. */
export const isTable = (script: Script, at: number): boolean => {
  const { kind } = script.token(at)
  // `ON OVERFLOW TRUNCATE '…'` is part of an aggregate.
  return script.isName(at) || kind === "number" || (kind === "string" && !script.is(at - 1, "TRUNCATE"))
}

/** Returns the index of each table in a list such as `a, b.c AS d`. */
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
  // SQLite's `temp` is an ordinary schema elsewhere.
  if (script.is(at + 1, ".")) return script.is(at, "PG_TEMP")
  return value.startsWith("#") || value.startsWith("@")
}

/** Whether any table in the list is not temporary. */
export const namesPermanentTable = (script: Script, first: number): boolean =>
  tableList(script, first).some((at) => !isTemporary(script, at))
