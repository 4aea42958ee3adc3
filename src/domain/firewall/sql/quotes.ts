import { Quirk } from "./dialects.ts"
import type { Source } from "./source.ts"
import { flaw } from "./token.ts"

const dollarTag = /\$(?:[\p{L}_][\p{L}\d_]{0,62})?\$/uy
const dollarName = /\$\w*\$\s{0,8}[;,]/y
const gluedWord = /^(?!(?:or|and|where)\b)[\p{L}\d\\]/iu
const escapes: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t" }
const partners: Readonly<Record<string, string>> = { "(": ")", "[": "]", "{": "}", "<": ">" }

const unclosed = (source: Source): true => {
  source.tokens.push(flaw)
  return source.moveTo(source.text.length)
}

const readVerbatim = (source: Source, openerLength: number, closer: string): true => {
  const start = source.at + openerLength
  const end = source.text.indexOf(closer, start)
  return end < 0 ? unclosed(source) : source.add("string", source.text.slice(start, end), end + closer.length)
}

const readEscaped = (source: Source, kind: "string" | "name", closer: string, alwaysEscapes = false): true => {
  const { text } = source
  const mayEscape = closer !== "]" && closer !== "`"
  const first = closer[0]
  let value = ""
  let start = source.at + closer.length
  for (let at = start; at < text.length; at++) {
    const character = text[at]
    if (character === "\\" && mayEscape && (alwaysEscapes || source.has(Quirk.backslashEscapes))) {
      const escaped = text.charAt(at + 1)
      value += text.slice(start, at) + (escapes[escaped] ?? escaped)
      start = ++at + 1
    } else if (character === first && text.startsWith(closer, at)) {
      if (text[at + 1] === closer) {
        value += text.slice(start, ++at)
        start = at + 1
        continue
      }
      // A string that ends in the middle of a word, as `'it\'s'` can, was not meant to end there.
      const end = at + closer.length
      if ((kind === "string" || text[at - 1] === "\\") && gluedWord.test(text.slice(end, end + 6)))
        source.tokens.push(flaw)
      return source.add(kind, value + text.slice(start, at), end)
    }
  }
  return unclosed(source)
}

const readDollarString = (source: Source): boolean => {
  const tag = source.peek(dollarTag)
  if (tag === undefined) return false
  // Elsewhere `$a$` is a name, but it can only have been meant as one where a name could end.
  if (source.peek(dollarName) && !source.has(Quirk.dollarStrings)) return source.add("parameter", tag)
  if (source.text.includes(tag, source.at + tag.length)) return readVerbatim(source, tag.length, tag)
  return source.has(Quirk.dollarStrings) ? unclosed(source) : source.add("parameter", tag)
}

/** Reads a string or a quoted name, if one starts here. */
export const readQuoted = (source: Source): boolean => {
  const quote = source.text[source.at]
  switch (quote) {
    case "'":
    case '"': {
      const triple = quote === "'" ? "'''" : '"""'
      if (source.sees(triple) && source.has(Quirk.tripleQuotes)) return readEscaped(source, "string", triple)
      return readEscaped(source, quote === "'" ? "string" : "name", quote)
    }
    case "`":
      return readEscaped(source, "name", "`")
    case "[":
      return source.has(Quirk.bracketNames) && readEscaped(source, "name", "]")
    case "$":
      return readDollarString(source)
    default:
      return false
  }
}

/** Reads a string such as `N'…'`, `E'…'` or Oracle's `q'[…]'`, if the word that stands before a quote makes one. */
export const readPrefixedString = (source: Source, word: string): boolean => {
  const prefix = word.toUpperCase()
  if ((prefix === "Q" || prefix === "NQ") && source.has(Quirk.prefixedQuotes)) {
    const opener = source.text.charAt(source.at + word.length + 1)
    return readVerbatim(source, word.length + 2, `${partners[opener] ?? opener}'`)
  }
  if (prefix !== "N" && prefix !== "E") return false
  source.moveTo(source.at + 1)
  return readEscaped(source, "string", "'", prefix === "E" && source.has(Quirk.escapeStrings))
}
