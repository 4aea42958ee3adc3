import { skipComment } from "./comments.ts"
import type { Dialect } from "./dialects.ts"
import { Lexer } from "./lexer.ts"
import { readPrefixedString, readQuoted } from "./quotes.ts"
import { batchEnd } from "./token.ts"

const unicodeSpace = /[\s\u0085\p{Cf}]/u
const number = /0x[\da-f]+|(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?/iy
const parameter = /\?\d*|[$:]\w+|@@?[\w$#]+|%(?:\(\w+\))?s\b/y
const operator = /<=>|<>|[<>!=:+^]=|\|\||&&|::/y
const restOfBatchLine = /[ \t]*\d*[ \t]*(?:\r|\n|$)/y
const delimiterCommand = /delimiter[ \t]+[^\s\w'"]\S{0,15}/iy

const isDigit = (code: number): boolean => code >= 48 && code <= 57

const isSpace = (code: number): boolean => code <= 32 || (code > 127 && unicodeSpace.test(String.fromCharCode(code)))

const startsWord = (code: number): boolean =>
  (code >= 97 && code <= 122) || (code >= 65 && code <= 90) || code === 95 || (code > 127 && !isSpace(code))

const startsLine = ({ text, at }: Lexer): boolean => {
  let before = at - 1
  while (text[before] === " " || text[before] === "\t") before--
  return before < 0 || text[before] === "\n" || text[before] === "\r"
}

const endBatch = (lexer: Lexer, length: number): true => {
  lexer.tokens.push(batchEnd)
  return lexer.moveTo(lexer.at + length)
}

/** T-SQL's `GO` and Oracle's `/` end a batch only on a line of their own. */
const readBatchLine = (lexer: Lexer, length: number): boolean => {
  restOfBatchLine.lastIndex = lexer.at + length
  return startsLine(lexer) && restOfBatchLine.test(lexer.text) && endBatch(lexer, length)
}

const readDelimiterCommand = (lexer: Lexer): boolean => {
  const command = lexer.lastSyntax === ";" ? lexer.peek(delimiterCommand) : undefined
  if (command === undefined) return false
  const delimiter = command.slice("delimiter".length).trim()
  lexer.delimiter = delimiter === ";" ? undefined : delimiter
  return endBatch(lexer, command.length)
}

const readWord = (lexer: Lexer): true => {
  const { text, at } = lexer
  let end = at + 1
  for (let code = text.charCodeAt(end); ; code = text.charCodeAt(++end))
    if (!startsWord(code) && !isDigit(code) && (code !== 36 || lexer.delimiter !== undefined)) break
  const word = text.slice(at, end)
  if (text[end] === "'" && readPrefixedString(lexer, word)) return true
  if (word.length === 2 && word.toUpperCase() === "GO" && readBatchLine(lexer, 2)) return true
  if (word.length === 9 && readDelimiterCommand(lexer)) return true
  return lexer.add(text[at - 1] === "." && lexer.lastSyntax === "." && !startsLine(lexer) ? "name" : "word", word)
}

const readPunctuation = (lexer: Lexer): true => {
  const character = lexer.text.charAt(lexer.at)
  if ("(),;".includes(character)) return lexer.add("symbol", character)
  if (skipComment(lexer) || readQuoted(lexer)) return true
  if (character === "#") return readWord(lexer)
  if (character === "/" && lexer.lastSyntax === ";" && readBatchLine(lexer, 1)) return true
  const digits = lexer.peek(number)
  if (digits !== undefined) return lexer.add("number", digits)
  const symbol = lexer.peek(operator)
  if (symbol !== undefined) return lexer.add("symbol", symbol)
  const placeholder = lexer.peek(parameter)
  return placeholder === undefined ? lexer.add("symbol", character) : lexer.add("parameter", placeholder)
}

/** Never throws. Invalid text produces an `error` token. */
export const tokenize = (text: string, dialect: Dialect, maxTokens = Infinity): Lexer => {
  const lexer = new Lexer(text, dialect)
  while (lexer.at < text.length && lexer.tokens.length < maxTokens) {
    const code = text.charCodeAt(lexer.at)
    if (isSpace(code)) lexer.at++
    else if (lexer.delimiter !== undefined && lexer.startsWith(lexer.delimiter)) endBatch(lexer, lexer.delimiter.length)
    else if (startsWord(code)) readWord(lexer)
    else readPunctuation(lexer)
  }
  return lexer
}
