/** Finds the commands that free text would run if it were pasted into a command line. */
import { withoutMarkupCode } from "../markdown.ts"
import { programNamed } from "./commands/registry.ts"
import { baseName } from "./paths.ts"

/** A quick pre-check. Most text has no shell separator, and needs no further analysis. */
export const mayStack = /[;|&`]|\$\(|["'] /

const MAX_COMMANDS = 10_000
const MAX_COMMAND_LENGTH = 1000
/** This many commands are read with the rest of their line. Later ones are read only up to the next separator. */
const MAX_CHAINS = 100

const quotations = [
  /^ {0,3}(?:```|~~~)[^]*?(?:^ {0,3}(?:```|~~~)|$(?![^]))/, // fenced block
  /^ {0,3}\|.*/, // table row
  /(?<=[\s("'*[:]|^)``?[^`\n]*``?/, // code span
  /(?<=[\s(])(?:"\w[^"\n$]{0,300}"|'\w[^'\n$]{0,300}')/ // quoted phrase
]
const quoted = new RegExp(quotations.map(({ source }) => source).join("|"), "gm")

/** Removes each later line that starts with a command. Such a line is an example, as in a bug report's steps. */
export const withoutExampleLines = (text: string): string =>
  text.startsWith("#!")
    ? text
    : text.replace(/\n[ \t$>*\d.)-]{0,12}([a-z][\w-]{0,30}) .*/g, (line, word: string) =>
        programNamed(word) ? "\n" : line
      )

const starts = /([;|&`]|\$\(|(?<=\S)["'] )[ \t({]{0,40}(?=\\?([\w./:-]{1,60}))/g

const proseWords =
  /\s(is|are|was|were|be|will|would|can|could|should|must|does|did|has|had|the|an?|it|that|which|this|to|of|for|and|or|but|if|when|because|you|we|deletes|wipes|removes|destroys|erases|means|without|again|instead|please)(?=[\s,.!]|$)|[a-z\s~/]\?\s*$/i

/** Matches program names that are also English instructions, unless a flag, a path or "now" follows. */
const englishImperative = /^(shutdown|reboot|halt|poweroff)\b(?!.*( -|\/)| now\s*$)/i

/** Whether the first command, outside its quotes, reads as English, as `; rm -rf / is dangerous` does. */
const readsAsProse = (command: string): boolean =>
  englishImperative.test(command) ||
  proseWords.test((command.split(/[;|&#]/, 1)[0] ?? "").replace(/"[^"]*"|'[^']*'/g, '""'))

const extent = (rest: string, opener: string, isChained: boolean): string => {
  const closer = opener === "`" ? /[`\n]/ : opener === "$(" ? /\)(?![^(]*\))|\n/ : isChained ? /\n/ : /[;&\n]/
  const command = rest.split(closer, 1)[0] ?? ""
  // Drop a trailing quote. An injection often adds one, to pair with the quote that closes the field.
  return command.replace(/^([^"']*)["']\s?$/, "$1")
}

/** Returns the commands injected into a text, or `undefined` if there are too many to check. */
export const stackedCommands = (text: string): ReadonlyArray<string> | undefined => {
  if (!mayStack.test(text)) return []
  const isOneSubstitution = /^`[^`]+`$/.test(text)
  const bare = isOneSubstitution ? text : withoutMarkupCode(text).replace(quoted, "_")
  const commands = new Set<string>()
  let seen = 0
  for (const { 0: matched, 1: opener = "", 2: word = "", index } of bare.matchAll(starts)) {
    if (!programNamed(baseName(word))) continue
    const start = index + matched.length
    const command = extent(bare.slice(start, start + MAX_COMMAND_LENGTH), opener, seen < MAX_CHAINS)
    // A lone word, as in "Patch applied; reboot", is English.
    if (/\S\s+\S/.test(command) && !readsAsProse(command)) commands.add(command)
    if (++seen > MAX_COMMANDS) return undefined
  }
  return [...commands]
}
