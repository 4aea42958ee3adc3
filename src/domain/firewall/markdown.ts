const codeMark = /`+|~{3,}/g
const wordCharacter = /[\p{L}\d]/u

/** Removes fenced blocks and code spans, because SQL in them is only being shown. */
export const withoutMarkdownCode = (text: string): string => {
  const unclosed = new Set<string>()
  let prose = ""
  let from = 0
  codeMark.lastIndex = 0
  for (let match = codeMark.exec(text); match !== null; match = codeMark.exec(text)) {
    const mark = match[0].slice(0, 8)
    const start = codeMark.lastIndex
    // A backtick straight after a word, or a leading one before a semicolon, closes a MySQL name.
    const closesName =
      mark === "`" && (match.index === 0 ? text[1] === ";" : wordCharacter.test(text.charAt(match.index - 1)))
    if (closesName || unclosed.has(mark)) continue
    const end = text.indexOf(mark, start)
    if (end < 0) {
      // A fence that is never closed runs to the end.
      if (mark.length >= 3 && (match.index === 0 || text[match.index - 1] === "\n"))
        return prose + text.slice(from, match.index)
      unclosed.add(mark)
      continue
    }
    codeMark.lastIndex = end + mark.length
    // Keep a span with no semicolon. It cannot inject a statement, and it may be a quoted name.
    if (!text.slice(start, end).includes(";")) continue
    prose += `${text.slice(from, match.index)}\`code\``
    from = codeMark.lastIndex
  }
  return prose + text.slice(from)
}

const markup = /<(pre|code)\b[^<>]{0,200}>[^]*?(?:<\/\1>|$)|\{(code|noformat)(?::[^{}]{0,80})?\}[^]*?(?:\{\2\}|$)/g

/** Removes the code blocks of HTML and Jira. An unclosed block is kept. */
export const withoutMarkupCode = (text: string): string =>
  text.replace(markup, (block, tag?: string, macro?: string) =>
    block.endsWith(tag ? `</${tag}>` : `{${macro}}`) ? "code" : block
  )
