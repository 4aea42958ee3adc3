import { Quirk } from "./dialects.ts"
import type { Source } from "./source.ts"
import { flaw, words } from "./token.ts"

const executableOpener = /\/\*M?!\d*/y
const jsonOperator = /#(?:>>?|-)\s{0,8}(?:['$:?]|array)/iy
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

const skipHashLine = (source: Source): true => {
  // PostgreSQL's `data #- '{a}'` and T-SQL's `FROM #rows` were not written as comments.
  if (source.peek(jsonOperator) || (source.peek(temporaryName) && beforeTable.has(source.lastSyntax)))
    source.tokens.push(flaw)
  return skipLine(source)
}

/** Moves past a comment, if one starts here. MySQL runs what is in `/*!`, so only its marks are skipped. */
export const skipComment = (source: Source): boolean => {
  const { text, at } = source
  switch (text[at]) {
    case "-":
      if (text[at + 1] !== "-") return false
      return !(text.charCodeAt(at + 2) > 32 && source.has(Quirk.dashesNeedSpace)) && skipLine(source)
    case "#":
      return source.has(Quirk.hashComments) && skipHashLine(source)
    case "*":
      if (!source.inExecutableComment || text[at + 1] !== "/") return false
      source.inExecutableComment = false
      return source.moveTo(at + 2)
    case "/": {
      if (text[at + 1] === "/") return source.has(Quirk.slashComments) && skipLine(source)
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
