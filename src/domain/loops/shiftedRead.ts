/** A read is the one before it over again if it has this share of its lines, in order, at another offset. */
const SHIFTED_SHARE = 0.8

/**
 * Both reads are given as the checksums of their lines. Records that are alike have their lines in the same places, and are
 * no shift. But once a read has shifted, the next may only have lost a blank line.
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
