import { skipComment } from "./comments.ts"
import type { Dialect } from "./dialects.ts"
import { readPrefixedString, readQuoted } from "./quotes.ts"
import { Source } from "./source.ts"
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

const startsLine = ({ text, at }: Source): boolean => {
  let before = at - 1
  while (text[before] === " " || text[before] === "\t") before--
  return before < 0 || text[before] === "\n" || text[before] === "\r"
}

const endBatch = (source: Source, length: number): true => {
  source.tokens.push(batchEnd)
  return source.moveTo(source.at + length)
}

/** T-SQL's `GO` and Oracle's `/` end a batch only on a line of their own. */
const readBatchLine = (source: Source, length: number): boolean => {
  restOfBatchLine.lastIndex = source.at + length
  return startsLine(source) && restOfBatchLine.test(source.text) && endBatch(source, length)
}

const readDelimiterCommand = (source: Source): boolean => {
  const command = source.lastSyntax === ";" ? source.peek(delimiterCommand) : undefined
  if (command === undefined) return false
  const delimiter = command.slice("delimiter".length).trim()
  source.delimiter = delimiter === ";" ? undefined : delimiter
  return endBatch(source, command.length)
}

const readWord = (source: Source): true => {
  const { text, at } = source
  let end = at + 1
  for (let code = text.charCodeAt(end); ; code = text.charCodeAt(++end))
    if (!startsWord(code) && !isDigit(code) && (code !== 36 || source.delimiter !== undefined)) break
  const word = text.slice(at, end)
  if (text[end] === "'" && readPrefixedString(source, word)) return true
  if (word.length === 2 && word.toUpperCase() === "GO" && readBatchLine(source, 2)) return true
  if (word.length === 9 && readDelimiterCommand(source)) return true
  return source.add(text[at - 1] === "." && source.lastSyntax === "." && !startsLine(source) ? "name" : "word", word)
}

const readPunctuation = (source: Source): true => {
  const character = source.text.charAt(source.at)
  if ("(),;".includes(character)) return source.add("symbol", character)
  if (skipComment(source) || readQuoted(source)) return true
  if (character === "#") return readWord(source)
  if (character === "/" && source.lastSyntax === ";" && readBatchLine(source, 1)) return true
  const digits = source.peek(number)
  if (digits !== undefined) return source.add("number", digits)
  const symbol = source.peek(operator)
  if (symbol !== undefined) return source.add("symbol", symbol)
  const placeholder = source.peek(parameter)
  return placeholder === undefined ? source.add("symbol", character) : source.add("parameter", placeholder)
}

/** Any text has tokens: what cannot be read leaves a flaw among them. */
export const tokenize = (text: string, dialect: Dialect, maxTokens = Infinity): Source => {
  const source = new Source(text, dialect)
  while (source.at < text.length && source.tokens.length < maxTokens) {
    const code = text.charCodeAt(source.at)
    if (isSpace(code)) source.at++
    else if (source.delimiter !== undefined && source.sees(source.delimiter)) endBatch(source, source.delimiter.length)
    else if (startsWord(code)) readWord(source)
    else readPunctuation(source)
  }
  return source
}
