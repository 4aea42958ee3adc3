import { wordSet } from "../../util/wordSet.ts"
import { Quirk } from "./dialects.ts"
import type { Lexer } from "./lexer.ts"
import { errorToken } from "./token.ts"

const executableOpener = /\/\*M?!\d*/y
const proseComment = /[-#/]{1,4} ?\p{L}+[ ':]/uy
const hashOperator = /#(?:>>?|-)\s{0,8}(?:['$:?]|array)|(?<=\w)# ?[=,)]/iy
const temporaryName = /##?\w/y
const beforeTable = wordSet("FROM JOIN INTO TABLE EXISTS UPDATE DELETE USING = ,")

const skipLine = (lexer: Lexer): true => {
  const { text } = lexer
  let end = lexer.at
  for (; end < text.length && text[end] !== "\n"; end++)
    if (text[end] === "\r" && text[end + 1] !== "\n" && lexer.has(Quirk.returnEndsComment)) break
  return lexer.moveTo(end)
}

const skipBlock = (lexer: Lexer): true => {
  const { text } = lexer
  let depth = 1
  for (let at = lexer.at + 2; at < text.length; at++) {
    if (text[at] === "*" && text[at + 1] === "/") {
      if (--depth === 0) return lexer.moveTo(at + 2)
      at++
    } else if (text[at] === "/" && text[at + 1] === "*" && lexer.has(Quirk.nestedComments)) {
      depth++
      at++
    }
  }
  lexer.tokens.push(errorToken)
  return lexer.moveTo(text.length)
}

/** Skips a line comment. In a dialect without this comment style, prose after the marker is a syntax error. */
const skipLineIf = (lexer: Lexer, isComment: boolean): boolean => {
  if (isComment) return skipLine(lexer)
  const isTemporaryTable = lexer.peek(temporaryName) !== undefined && lexer.lastSyntax !== ";"
  if (lexer.peek(proseComment) && !isTemporaryTable) lexer.tokens.push(errorToken)
  return false
}

/** Whether `#` is code, as in PostgreSQL's `data #- '{a}'`, Oracle's `part# = 1` and T-SQL's `FROM #rows`. */
const isHashCode = (lexer: Lexer): boolean =>
  lexer.peek(hashOperator) !== undefined ||
  (lexer.peek(temporaryName) !== undefined && beforeTable.has(lexer.lastSyntax))

/** Skips a comment, if one starts here. MySQL executes the content of `/*!`, so only its delimiters are skipped. */
export const skipComment = (lexer: Lexer): boolean => {
  const { text, at } = lexer
  switch (text[at]) {
    case "-": {
      if (text[at + 1] !== "-") return false
      const mayBeMinus = text.charCodeAt(at + 2) > 32 && lexer.lastSyntax !== ";"
      return skipLineIf(lexer, !(mayBeMinus && lexer.has(Quirk.dashesNeedSpace)))
    }
    case "#":
      if (lexer.has(Quirk.hashComments) && isHashCode(lexer)) lexer.tokens.push(errorToken)
      return skipLineIf(lexer, lexer.has(Quirk.hashComments))
    case "*":
      if (!lexer.inExecutableComment || text[at + 1] !== "/") return false
      lexer.inExecutableComment = false
      return lexer.moveTo(at + 2)
    case "/": {
      if (text[at + 1] === "/") return skipLineIf(lexer, lexer.has(Quirk.slashComments))
      if (text[at + 1] !== "*") return false
      const opener = lexer.peek(executableOpener)
      if (opener === undefined || !lexer.has(Quirk.executableComments)) return skipBlock(lexer)
      lexer.inExecutableComment = true
      return lexer.moveTo(at + opener.length)
    }
    default:
      return false
  }
}
