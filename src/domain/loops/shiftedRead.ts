/** A read repeats the previous one if this share of its lines were in that one, in order, at another offset. */
const SHIFTED_SHARE = 0.8

/**
 * Both reads are given as the checksums of their lines. Equal lines at the same offset usually mean similar records, so
 * they count only if the previous read was shifted too. The two may then differ by just a blank line.
 */
export const isShifted = (
  before: ReadonlyArray<number>,
  lines: ReadonlyArray<number>,
  wasShifted: boolean
): boolean => {
  const enough = SHIFTED_SHARE * lines.length
  const known = new Set(before)
  if (lines.filter((line) => known.has(line)).length < enough) return false
  const matchesAt = (offset: number) => lines.filter((line, index) => before[index + offset] === line).length >= enough
  if (matchesAt(0)) return wasShifted
  for (let offset = Math.ceil(enough) - lines.length; offset <= before.length - enough; offset++)
    if (matchesAt(offset)) return true
  return false
}
