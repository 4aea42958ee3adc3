import type { ParsedScript } from "unbash"
import { MAX_HEREDOCS_IN_LINE, MAX_REREADS, MAX_SOURCE_LENGTH, TooComplex } from "./limits.ts"
import { unbash } from "./parser.cjs"

/** A `<placeholder>` that was left in, and brackets for `find` that were not escaped. */
const withTyposFixed = (line: string): string =>
  line.replace(/<[a-z][\w .:/-]{0,80}>/gi, "placeholder").replace(/ \( ([-!][^()]*) \)/g, " \\( $1 \\)")

/** Anything shorter parses quickly, whatever it holds. */
const SHORT = 2000

/** Brackets are counted even in quotes, so stray ones are given this much room. */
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

/** The parser never looks into these. */
const quotedHeredocs = /<<-? ?(["'])(\w+)\1[^]*?(?:\n\t*\2(?=\n)|$)/g

const isTooSlowToParse = (source: string): boolean => {
  if (source.length <= SHORT) return false
  if (source.length > MAX_SOURCE_LENGTH) return true
  const code = source.replace(quotedHeredocs, (heredoc) => heredoc.split("\n", 1).join(""))
  return hasTooManyHeredocs(code) || rereads(code) > MAX_REREADS
}

/** A shell runs no part of a line that it cannot parse. If what was meant is plain, that is judged instead. */
export const parseSource = (written: string): ParsedScript => {
  if (isTooSlowToParse(written)) throw new TooComplex()
  // A terminal takes a carriage return for the end of a line, and a shell drops the other two.
  const source = written
    .replace(/\r\n?/g, "\n")
    .replace(/^\uFEFF/, "")
    .replaceAll("\0", "")
  const script = unbash().parse(source)
  if (!script.errors?.length || source.trimEnd().includes("\n")) return script
  const fixed = unbash().parse(withTyposFixed(source))
  return fixed.errors?.length ? script : fixed
}
