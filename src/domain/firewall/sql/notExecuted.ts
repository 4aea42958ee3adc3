/** Skips SQL that mentions statements without running them: routine bodies, GRANT and EXPLAIN. */

import { wordSet } from "../../util/wordSet.ts"
import { verbs } from "./keywords.ts"
import type { Script } from "./script.ts"

const routines = wordSet("FUNCTION PROCEDURE PROC TRIGGER PACKAGE RULE POLICY MACRO")
const headerEnds = wordSet("; ( AS TABLE VIEW INDEX EVENT TASK SCHEMA DATABASE USER ROLE TYPE SEQUENCE DROP")
const transactionWords = wordSet("; TRAN TRANSACTION WORK DISTRIBUTED")
const otherEnds = wordSet("IF LOOP WHILE REPEAT FOR CASE")
const grantEnds = wordSet("; ON TO FROM")
const semicolon = wordSet(";")
const analyze = wordSet("ANALYZE ANALYSE")
const off = wordSet("FALSE OFF 0")
const MAX_HEADER_TOKENS = 12

/** Returns the index of FUNCTION, TRIGGER or the like, if this CREATE or ALTER defines a routine. */
export const routineKindAt = (script: Script, verb: number): number | undefined => {
  if (!script.startsStatement(verb)) return undefined
  for (let at = verb + 1; at < verb + MAX_HEADER_TOKENS; at++) {
    if (routines.has(script.syntax(at))) return at
    if (script.is(at, "CURRENT_USER")) at = script.is(at + 1, "(") ? at + 2 : at
    else if (headerEnds.has(script.syntax(at))) break
  }
  return undefined
}

/** T-SQL needs no BEGIN around a body, which then runs to the end of the batch. */
const opensBareBody = (script: Script, at: number, kind: string): boolean => {
  if (!script.is(at, "AS") || !(kind === "TRIGGER" || kind.startsWith("PROC"))) return false
  const first = script.syntax(at + 1)
  if (first === "BEGIN") return script.is(at + 2, "TRY") || transactionWords.has(script.syntax(at + 2))
  if (first === "DECLARE") return script.token(at + 2).kind === "parameter"
  return verbs.has(first) || first === "SET" || first === "WITH"
}

/** Oracle declares variables before BEGIN, each with a semicolon. */
const opensDeclarations = (script: Script, at: number, kind: string): boolean => {
  if (script.is(at, "DECLARE")) return true
  if (script.is(at - 1, "EXECUTE")) return false
  if (!(script.is(at, "AS") || script.is(at, "IS")) || script.token(at + 1).kind !== "word") return false
  return kind === "FUNCTION" ? script.is(at - 2, "RETURN") : kind === "PROCEDURE"
}

const afterBatch = (script: Script, at: number): number => {
  while (script.token(at).kind !== "batch") at++
  return at
}

export const afterDefinition = (script: Script, kindAt: number): number => {
  const kind = script.syntax(kindAt)
  if (kind === "PACKAGE") return afterBatch(script, kindAt)
  let blocks = 0
  let declaring = false
  let at = kindAt + 1
  for (; script.token(at).kind !== "batch"; at = script.next(at)) {
    const word = script.syntax(at)
    if (word === "BEGIN" && !transactionWords.has(script.syntax(at + 1))) blocks++
    else if (blocks > 0) {
      if (word === "END" && !otherEnds.has(script.syntax(at + 1)) && --blocks === 0) return at + 1
    } else if (!declaring) {
      if (word === ";") break
      if (opensBareBody(script, at, kind)) return afterBatch(script, at)
      declaring = opensDeclarations(script, at, kind)
    }
  }
  return at
}

/** Skips the list of privileges, whose names are also statement keywords, as in `GRANT DELETE`. */
export const afterPrivileges = (script: Script, verb: number): number =>
  script.find({ from: verb + 1, to: script.length }, grantEnds)

/** EXPLAIN only plans its statement, unless it is told to ANALYZE. */
export const afterExplain = (script: Script, verb: number): number => {
  for (let at = verb + 1; !script.is(at, ";") && !verbs.has(script.syntax(at)); at++)
    if (analyze.has(script.syntax(at)) && !off.has(script.token(at + 1).value.toUpperCase())) return verb + 1
  return script.find({ from: verb + 1, to: script.length }, semicolon)
}
