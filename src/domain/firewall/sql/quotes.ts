import { Quirk } from "./dialects.ts"
import type { Lexer } from "./lexer.ts"
import { errorToken } from "./token.ts"

const dollarTag = /\$(?:[\p{L}_][\p{L}\d_]{0,62})?\$/uy
const dollarName = /\$\w*\$\s{0,8}[;,]/y
const adjacentWord = /^(?!(?:or|and|where)\b)[\p{L}\d\\]/iu
const escapes: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t" }
const closingBrackets: Readonly<Record<string, string>> = { "(": ")", "[": "]", "{": "}", "<": ">" }

const unclosed = (lexer: Lexer): true => {
  lexer.tokens.push(errorToken)
  return lexer.moveTo(lexer.text.length)
}

const readVerbatim = (lexer: Lexer, openerLength: number, closer: string): true => {
  const start = lexer.at + openerLength
  const end = lexer.text.indexOf(closer, start)
  return end < 0 ? unclosed(lexer) : lexer.add("string", lexer.text.slice(start, end), end + closer.length)
}

const readEscaped = (lexer: Lexer, kind: "string" | "name", closer: string, alwaysEscapes = false): true => {
  const { text } = lexer
  const mayEscape = closer !== "]" && closer !== "`"
  const first = closer[0]
  let value = ""
  let start = lexer.at + closer.length
  for (let at = start; at < text.length; at++) {
    const character = text[at]
    if (character === "\\" && mayEscape && (alwaysEscapes || lexer.has(Quirk.backslashEscapes))) {
      const escaped = text.charAt(at + 1)
      value += text.slice(start, at) + (escapes[escaped] ?? escaped)
      start = ++at + 1
    } else if (character === first && text.startsWith(closer, at)) {
      if (text[at + 1] === closer) {
        value += text.slice(start, ++at)
        start = at + 1
        continue
      }
      // A string that ends in the middle of a word, as `'it\'s'` can, was written for another dialect.
      const end = at + closer.length
      if ((kind === "string" || text[at - 1] === "\\") && adjacentWord.test(text.slice(end, end + 6)))
        lexer.tokens.push(errorToken)
      return lexer.add(kind, value + text.slice(start, at), end)
    }
  }
  return unclosed(lexer)
}

const everyDollarTag = new RegExp(`(?=(${dollarTag.source}))`, "gu")

/** Indexes the tags once, because searching the rest of the text for each unmatched tag would take quadratic time. */
const isClosed = (lexer: Lexer, tag: string): boolean => {
  lexer.lastDollarTags ??= new Map(Array.from(lexer.text.matchAll(everyDollarTag), (match) => [match[1]!, match.index]))
  return lexer.lastDollarTags.get(tag)! >= lexer.at + tag.length
}

const readDollarString = (lexer: Lexer): boolean => {
  const tag = lexer.peek(dollarTag)
  if (tag === undefined) return false
  // Without dollar strings, `$a$` is a name. Read it as one only if a `;` or `,` follows.
  if (lexer.peek(dollarName) && !lexer.has(Quirk.dollarStrings)) return lexer.add("parameter", tag)
  if (isClosed(lexer, tag)) return readVerbatim(lexer, tag.length, tag)
  return lexer.has(Quirk.dollarStrings) ? unclosed(lexer) : lexer.add("parameter", tag)
}

/** Reads a string or a quoted name, if one starts here. */
export const readQuoted = (lexer: Lexer): boolean => {
  const quote = lexer.text[lexer.at]
  switch (quote) {
    case "'":
    case '"': {
      const triple = quote === "'" ? "'''" : '"""'
      if (lexer.startsWith(triple) && lexer.has(Quirk.tripleQuotes)) return readEscaped(lexer, "string", triple)
      return readEscaped(lexer, quote === "'" ? "string" : "name", quote)
    }
    case "`":
      return readEscaped(lexer, "name", "`")
    case "[":
      return lexer.has(Quirk.bracketNames) && readEscaped(lexer, "name", "]")
    case "$":
      return readDollarString(lexer)
    default:
      return false
  }
}

/** Reads a prefixed string such as `N'…'`, `E'…'` or Oracle's `q'[…]'`, if `word` is such a prefix. */
export const readPrefixedString = (lexer: Lexer, word: string): boolean => {
  const prefix = word.toUpperCase()
  if ((prefix === "Q" || prefix === "NQ") && lexer.has(Quirk.prefixedQuotes)) {
    const opener = lexer.text.charAt(lexer.at + word.length + 1)
    return readVerbatim(lexer, word.length + 2, `${closingBrackets[opener] ?? opener}'`)
  }
  if (prefix !== "N" && prefix !== "E") return false
  lexer.moveTo(lexer.at + 1)
  return readEscaped(lexer, "string", "'", prefix === "E" && lexer.has(Quirk.escapeStrings))
}
