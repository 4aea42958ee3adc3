/** Parses shell source, and refuses input that would take the parser too long. */
import type { ParsedScript } from "unbash"
import { unbash } from "../libraries.cjs"
import { MAX_HEREDOCS_IN_LINE, MAX_REREADS, MAX_SOURCE_LENGTH, TooComplex } from "./limits.ts"

/** Fixes two common typos: a `<placeholder>` that was left in, and unescaped parentheses for `find`. */
const withTyposFixed = (line: string): string =>
  line.replace(/<[a-z][\w .:/-]{0,80}>/gi, "placeholder").replace(/ \( ([-!][^()]*) \)/g, " \\( $1 \\)")

/** Source up to this length always parses quickly. */
const SHORT = 2000

/** The estimate counts brackets even inside quotes, so this many levels are free, to allow for stray ones. */
const FREE_DEPTH = 16

const hasTooManyHeredocs = (source: string): boolean =>
  source.split("\n").some((line) => line.split("<<").length > MAX_HEREDOCS_IN_LINE)

const rereads = (source: string): number => {
  const depths: Array<number> = []
  let total = 0
  for (let index = 0; index < source.length; index++) {
    const character = source[index]
    const depth = depths.at(-1) ?? 0
    if (character === "(" || character === "{")
      depths.push("$<>".includes(source[index - 1] ?? " ") ? depth + 1 : depth)
    else if (character === ")" || character === "}") depths.pop()
    total += Math.max(0, depth - FREE_DEPTH)
  }
  return total
}

/** The parser does not look inside quoted heredocs, so they are left out of the estimate. */
const quotedHeredocs = /<<-? ?(["'])(\w+)\1[^]*?(?:\n\t*\2(?=\n)|$)/g

const isTooSlowToParse = (source: string): boolean => {
  if (source.length <= SHORT) return false
  if (source.length > MAX_SOURCE_LENGTH) return true
  const code = source.replace(quotedHeredocs, (heredoc) => heredoc.split("\n", 1).join(""))
  return hasTooManyHeredocs(code) || rereads(code) > MAX_REREADS
}

/** Parses source. If a single line has a syntax error from a common typo, the corrected line is parsed instead. */
export const parseSource = (written: string): { readonly script: ParsedScript; readonly source: string } => {
  if (isTooSlowToParse(written)) throw new TooComplex()
  // A terminal treats a carriage return as a line break, and a shell ignores a byte order mark and NUL.
  const source = written
    .replace(/\r\n?/g, "\n")
    .replace(/^\uFEFF/, "")
    .replaceAll("\0", "")
  const script = unbash().parse(source)
  if (!script.errors?.length || source.trimEnd().includes("\n")) return { script, source }
  const corrected = withTyposFixed(source)
  const fixed = unbash().parse(corrected)
  return fixed.errors?.length ? { script, source } : { script: fixed, source: corrected }
}
