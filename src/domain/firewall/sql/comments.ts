import { Quirk } from "./dialects.ts"
import type { Source } from "./source.ts"
import { flaw, words } from "./token.ts"

const executableOpener = /\/\*M?!\d*/y
const remark = /[-#/]{1,4} ?\p{L}+[ ':]/uy
const hashOperator = /#(?:>>?|-)\s{0,8}(?:['$:?]|array)|(?<=\w)# ?[=,)]/iy
const temporaryName = /##?\w/y
const beforeTable = words("FROM JOIN INTO TABLE EXISTS UPDATE DELETE USING = ,")

const skipLine = (source: Source): true => {
  const { text } = source
  let end = source.at
  for (; end < text.length && text[end] !== "\n"; end++)
    if (text[end] === "\r" && text[end + 1] !== "\n" && source.has(Quirk.returnEndsComment)) break
  return source.moveTo(end)
}

const skipBlock = (source: Source): true => {
  const { text } = source
  let depth = 1
  for (let at = source.at + 2; at < text.length; at++) {
    if (text[at] === "*" && text[at + 1] === "/") {
      if (--depth === 0) return source.moveTo(at + 2)
      at++
    } else if (text[at] === "/" && text[at + 1] === "*" && source.has(Quirk.nestedComments)) {
      depth++
      at++
    }
  }
  source.tokens.push(flaw)
  return source.moveTo(text.length)
}

/** In a dialect that lacks this kind of comment, the words that were meant as one are a syntax error. */
const skipLineIf = (source: Source, isComment: boolean): boolean => {
  if (isComment) return skipLine(source)
  const isTemporaryTable = source.peek(temporaryName) !== undefined && source.lastSyntax !== ";"
  if (source.peek(remark) && !isTemporaryTable) source.tokens.push(flaw)
  return false
}

/** PostgreSQL's `data #- '{a}'`, Oracle's `part# = 1` and T-SQL's `FROM #rows` were not written as comments. */
const isHashCode = (source: Source): boolean =>
  source.peek(hashOperator) !== undefined ||
  (source.peek(temporaryName) !== undefined && beforeTable.has(source.lastSyntax))

/** Moves past a comment, if one starts here. MySQL runs what is in `/*!`, so only its marks are skipped. */
export const skipComment = (source: Source): boolean => {
  const { text, at } = source
  switch (text[at]) {
    case "-": {
      if (text[at + 1] !== "-") return false
      const mayBeMinus = text.charCodeAt(at + 2) > 32 && source.lastSyntax !== ";"
      return skipLineIf(source, !(mayBeMinus && source.has(Quirk.dashesNeedSpace)))
    }
    case "#":
      if (source.has(Quirk.hashComments) && isHashCode(source)) source.tokens.push(flaw)
      return skipLineIf(source, source.has(Quirk.hashComments))
    case "*":
      if (!source.inExecutableComment || text[at + 1] !== "/") return false
      source.inExecutableComment = false
      return source.moveTo(at + 2)
    case "/": {
      if (text[at + 1] === "/") return skipLineIf(source, source.has(Quirk.slashComments))
      if (text[at + 1] !== "*") return false
      const opener = source.peek(executableOpener)
      if (opener === undefined || !source.has(Quirk.executableComments)) return skipBlock(source)
      source.inExecutableComment = true
      return source.moveTo(at + opener.length)
    }
    default:
      return false
  }
}
