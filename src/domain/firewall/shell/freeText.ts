/** Finds the commands that free text would run if it were pasted into a command line. */
import { withoutMarkupCode } from "../sql/markdown.ts"
import { programNamed } from "./commands/registry.ts"
import { baseName } from "./paths.ts"

/** Most text has none of these, and is done with after one scan. */
export const mayStack = /[;|&`]|\$\(|["'] /

const MAX_COMMANDS = 10_000
const MAX_COMMAND_LENGTH = 1000
/** So many commands are read with all that follows them on their line. Later ones are read alone. */
const MAX_CHAINS = 100

const quotations = [
  /^ {0,3}(?:```|~~~)[^]*?(?:^ {0,3}(?:```|~~~)|$(?![^]))/, // fenced block
  /^ {0,3}\|.*/, // table row
  /(?<=[\s("'*[:]|^)``?[^`\n]*``?/, // code span
  /(?<=[\s(])(?:"\w[^"\n$]{0,300}"|'\w[^'\n$]{0,300}')/ // quoted phrase
]
const quoted = new RegExp(quotations.map(({ source }) => source).join("|"), "gm")

/** A later line that is a command from its start, as in the steps of a bug report, is stacked onto nothing. */
export const withoutExampleLines = (text: string): string =>
  text.startsWith("#!")
    ? text
    : text.replace(/\n[ \t$>*\d.)-]{0,12}([a-z][\w-]{0,30}) .*/g, (line, word: string) =>
        programNamed(word) ? "\n" : line
      )

const starts = /([;|&`]|\$\(|(?<=\S)["'] )[ \t({]{0,40}(?=\\?([\w./:-]{1,60}))/g

const proseWords =
  /\s(is|are|was|were|be|will|would|can|could|should|must|does|did|has|had|the|an?|it|that|which|this|to|of|for|and|or|but|if|when|because|you|we|deletes|wipes|removes|destroys|erases|means|without|again|instead|please)(?=[\s,.!]|$)|[a-z\s~/]\?\s*$/i

/** Programs whose names are also orders that one gives a colleague, unless a flag or a path follows. */
const englishImperative = /^(shutdown|reboot|halt|poweroff)\b(?!.*( -|\/)| now\s*$)/i

/** Only the first command counts, and not what it quotes: `; rm -rf / is dangerous` is a sentence. */
const readsAsProse = (command: string): boolean =>
  englishImperative.test(command) ||
  proseWords.test((command.split(/[;|&#]/, 1)[0] ?? "").replace(/"[^"]*"|'[^']*'/g, '""'))

const extent = (rest: string, opener: string, isChained: boolean): string => {
  const closer = opener === "`" ? /[`\n]/ : opener === "$(" ? /\)(?![^(]*\))|\n/ : isChained ? /\n/ : /[;&\n]/
  const command = rest.split(closer, 1)[0] ?? ""
  // An injection often ends in a quote, to pair with the one that follows the field.
  return command.replace(/^([^"']*)["']\s?$/, "$1")
}

/** Gives nothing if there are too many to read. */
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
