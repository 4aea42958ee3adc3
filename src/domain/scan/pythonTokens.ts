/** A tokenizer for Python. It emits braces for indentation, and a semicolon at the end of each statement. */
import { Cursor, type Token, Tokens } from "./tokens.ts"

const blank = /[^\S\n]+|#[^\n]*|\\\n/y
const lineStart = /\n([ \t]*)/y
const stringStart = /([rbuft]{0,2})("""|'''|"|')/iy
const word = /(?:self\.)?[\p{ID_Start}_]\p{ID_Continue}*/uy
const member = /\.[\p{ID_Start}_]\p{ID_Continue}*/uy
const symbol = /\*\*|->|[=!<>+*/%&|^:-]=|[^]/y
const keywords = /^(and|assert|await|class|def|elif|else|for|from|if|import|in|is|not|or|return|while|with|yield)$/

/** The closing quote is optional in these patterns, so an unclosed string causes no backtracking. */
const stringRests: Record<string, RegExp> = {
  '"': /((?:[^"\\\n]+|\\[^])*)"?/y,
  "'": /((?:[^'\\\n]+|\\[^])*)'?/y,
  '"""': /((?:[^"\\]+|\\[^]|"(?!""))*)(?:""")?/y,
  "'''": /((?:[^'\\]+|\\[^]|'(?!''))*)(?:''')?/y
}

export const pythonTokens = (source: string): Tokens => {
  const cursor = new Cursor(source)
  const tokens = new Tokens()
  const indents: Array<number> = []
  const add = (kind: Token["kind"], ...texts: Array<string>) =>
    texts.forEach((text) => tokens.add(kind, text, cursor.line))
  let brackets = 0

  const startStatement = (indent: number) => {
    if (tokens.last.text === ":" && indent > (indents.at(-1) ?? 0)) {
      indents.push(indent)
      return add("symbol", "{")
    }
    for (; indent < (indents.at(-1) ?? 0); indents.pop()) add("symbol", "}")
    add("symbol", ";")
  }

  /** `f"{base}/path"` is read as `base + "/path"`. */
  const readString = (prefix = "", quote = "") => {
    const base = /f/i.test(prefix) ? cursor.take(/\{((?:self\.)?\w+)\}/y)?.[1] : undefined
    if (base) {
      add("name", base)
      add("symbol", "+")
    }
    add("string", `"${cursor.take(stringRests[quote] ?? blank)?.[1]}`)
  }

  const readSymbol = (text = "") => {
    if (/[([{]/.test(text)) brackets++
    if (/[)\]}]/.test(text) && brackets > 0) brackets--
    add("symbol", text)
  }

  while (!cursor.done) {
    let match
    if (cursor.take(blank)) continue
    if ((match = cursor.take(lineStart))) {
      if (brackets === 0 && !cursor.take(/(?=[\n#\f])/y)) startStatement(match[1]?.length ?? 0)
    } else if ((match = cursor.take(stringStart))) readString(match[1], match[2])
    else if ((match = cursor.take(word))) add(keywords.test(match[0]) ? "keyword" : "name", match[0])
    else if ((match = cursor.take(member))) add("member", match[0])
    else if (cursor.take(/\d[\w.]*/y)) add("literal", "0")
    else readSymbol(cursor.take(symbol)?.[0])
  }
  return tokens.finish()
}
