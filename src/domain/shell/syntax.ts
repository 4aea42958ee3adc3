import { parse, type ParsedScript } from "unbash"
import { MAX_HEREDOCS_IN_LINE, MAX_SOURCE_LENGTH, TooComplex } from "./limits.ts"

/** A `<placeholder>` that was left in, and brackets for `find` that were not escaped. */
const withSlipsMended = (line: string): string =>
  line.replace(/<[a-z][\w .:/-]{0,80}>/gi, "placeholder").replace(/ \( ([-!][^()]*) \)/g, " \\( $1 \\)")

const hasCrowdedLine = (source: string): boolean =>
  source.length > 2 * MAX_HEREDOCS_IN_LINE &&
  source.split("\n").some((line) => line.split("<<").length > MAX_HEREDOCS_IN_LINE)

/** A shell runs no part of a line that it cannot parse. If what was meant is plain, that is judged instead. */
export const parseSource = (source: string): ParsedScript => {
  if (source.length > MAX_SOURCE_LENGTH || hasCrowdedLine(source)) throw new TooComplex()
  const script = parse(source)
  if (!script.errors?.length || source.trimEnd().includes("\n")) return script
  const mended = parse(withSlipsMended(source))
  return mended.errors?.length ? script : mended
}
