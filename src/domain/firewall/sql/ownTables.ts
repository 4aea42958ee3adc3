/** Detects statements that write to Breakwater's own tables. */
import { wordSet } from "../../util/wordSet.ts"
import { routineKindAt } from "./notExecuted.ts"
import type { Script } from "./script.ts"
import { tableAfter, tableList } from "./tables.ts"

/** A table's name may hold its schema inside the same quotes, as in BigQuery. */
const ownName = /(?:^|\.)breakwater_[^.]*$/i
const definers = wordSet("CREATE ALTER DROP RENAME REPLACE TEMP TEMPORARY UNLOGGED VIRTUAL")
const on = wordSet("ON")

const isOwn = (script: Script, at: number): boolean => ownName.test(script.token(script.afterName(at) - 1).value)

const listsOwn = (script: Script, word: number): boolean =>
  tableList(script, tableAfter(script, word)).some((at) => isOwn(script, at))

/** As in `DELETE a FROM breakwater_accounts a`, or MySQL's `UPDATE x JOIN breakwater_accounts … SET`. */
const joinsOwn = (script: Script, verb: number): boolean => {
  const first = tableAfter(script, verb)
  const targets = new Set(tableList(script, first).map((at) => script.token(at).value.toUpperCase()))
  const { to } = script.rest(verb)
  let beforeSet = script.is(verb, "UPDATE")
  for (let at = first; at < to; at = script.next(at)) {
    if (script.is(at, "SET")) beforeSet = false
    if (script.is(at + 1, ".") || !ownName.test(script.token(at).value)) continue
    if (script.is(at + 1, "=") || script.token(at).kind === "string") continue
    const alias = script.token(script.is(at + 1, "AS") ? at + 2 : at + 1).value.toUpperCase()
    if (at === first || beforeSet || targets.has(alias)) return true
  }
  return false
}

/** Whether a CREATE adds a trigger or rule to one of Breakwater's tables, which could undo Breakwater's writes. */
const attachesToOwn = (script: Script, create: number): boolean => {
  const at = routineKindAt(script, create)
  if (at === undefined || !(script.is(at, "TRIGGER") || script.is(at, "RULE"))) return false
  const target = script.find({ from: at, to: at + 32 }, on)
  if (target === at + 32) return false
  return isOwn(script, script.is(at, "RULE") ? target + 3 : target + 1)
}

/** Whether the keyword at `at` starts a write to one of Breakwater's tables. Reading them is allowed. */
export const writesOwnTable = (script: Script, at: number): boolean => {
  switch (script.syntax(at)) {
    case "DELETE":
    case "UPDATE":
      return script.startsStatement(at) && (listsOwn(script, at) || joinsOwn(script, at))
    case "TRUNCATE":
      return script.startsStatement(at) && listsOwn(script, at)
    case "INSERT":
    case "REPLACE":
    case "MERGE":
    case "INTO":
      return isOwn(script, tableAfter(script, at))
    case "TABLE":
    case "VIEW":
    case "INDEX":
      return definers.has(script.syntax(at - 1)) && !script.is(at - 2, "SHOW") && listsOwn(script, at)
    case "RENAME":
      return script.is(at + 1, "TO") && isOwn(script, at + 2)
    case "COPY": {
      const after = script.afterName(at + 1)
      return isOwn(script, at + 1) && script.is(script.is(after, "(") ? script.next(after) : after, "FROM")
    }
    case "CREATE":
      return attachesToOwn(script, at)
    default:
      return false
  }
}
