/** Statements that mention others without running them. Each function gives the token where the walk goes on. */

import { verbs } from "./keywords.ts"
import type { Script } from "./script.ts"
import { words } from "./token.ts"

const routines = words("FUNCTION PROCEDURE PROC TRIGGER PACKAGE RULE POLICY MACRO")
const headerEnds = words("; ( AS TABLE VIEW INDEX EVENT TASK SCHEMA DATABASE USER ROLE TYPE SEQUENCE")
const transactionWords = words("; TRAN TRANSACTION WORK DISTRIBUTED")
const otherEnds = words("IF LOOP WHILE REPEAT FOR CASE")
const grantEnds = words("; ON TO FROM")
const semicolon = words(";")
const analyze = words("ANALYZE ANALYSE")
const off = words("FALSE OFF 0")
const maxHeaderTokens = 12

/** Where `CREATE` or `ALTER` says which kind of routine it defines, if it does. */
export const routineKindAt = (script: Script, verb: number): number | undefined => {
  if (!script.startsStatement(verb) || script.is(verb - 1, "SHOW")) return undefined
  for (let at = verb + 1; at < verb + maxHeaderTokens; at++) {
    if (routines.has(script.syntax(at))) return at
    const isDefinerCall = script.is(at - 1, "CURRENT_USER")
    if ((headerEnds.has(script.syntax(at)) && !isDefinerCall) || script.is(at, "DROP")) break
  }
  return undefined
}

/** T-SQL's bodies need no BEGIN and Oracle's declare before it, so a semicolon does not end either. */
const opensLooseBody = (script: Script, at: number, kind: string): boolean => {
  if (script.is(at, "DECLARE")) return true
  if (!script.is(at, "AS") && !script.is(at, "IS")) return false
  if (script.token(at + 1).kind !== "word") return false
  if (kind === "TRIGGER") return verbs.has(script.syntax(at + 1)) || script.is(at + 1, "SET")
  return kind === "FUNCTION" ? script.is(at - 2, "RETURN") : kind.startsWith("PROC")
}

export const afterDefinition = (script: Script, kindAt: number): number => {
  const kind = script.syntax(kindAt)
  let blocks = 0
  let awaitsBlock = false
  let at = kindAt + 1
  for (; script.token(at).kind !== "batch"; at = script.next(at)) {
    const word = script.syntax(at)
    if (word === "BEGIN" && !transactionWords.has(script.syntax(at + 1))) blocks++
    else if (word === "END" && blocks > 0 && !otherEnds.has(script.syntax(at + 1))) {
      awaitsBlock = false
      const goesOn = kind === "PACKAGE" || script.is(at + 1, "TRY")
      if (--blocks === 0 && !goesOn) return at + 1
    } else if (blocks > 0 || awaitsBlock || kind === "PACKAGE") continue
    else if (word === ";") break
    else awaitsBlock = opensLooseBody(script, at, kind)
  }
  return at
}

/** A privilege is named after the statement that it allows. */
export const afterPrivileges = (script: Script, verb: number): number =>
  script.find({ from: verb + 1, to: script.length }, grantEnds)

/** EXPLAIN only plans its statement, unless it is told to ANALYZE. */
export const afterExplain = (script: Script, verb: number): number => {
  for (let at = verb + 1; !script.is(at, ";") && !verbs.has(script.syntax(at)); at++)
    if (analyze.has(script.syntax(at)) && !off.has(script.token(at + 1).value.toUpperCase())) return verb + 1
  return script.find({ from: verb + 1, to: script.length }, semicolon)
}
