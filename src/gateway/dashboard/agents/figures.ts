/** Reads a figure as people type it. One that could be read in two ways is refused. */

const GROUPED = /^[1-9]\d{0,2}([, _])\d{3}(\1\d{3})*(\.\d*)?$/

const ungrouped = (text: string): string => (GROUPED.test(text) ? text.replace(/[, _]/g, "") : text)

export const dollarsFrom = (typed: string): number => {
  const text = typed.replace(/^\$ ?| ?\$$/, "")
  if (/^[1-9]\d{0,2},\d{3}$/.test(text))
    throw new Error(`“${typed}” could be ${text.replace(",", "")} or ${text.replace(",", ".")}. Type one of those.`)
  const plain = ungrouped(text).replace(/^(\d+),(\d\d?)$/, "$1.$2")
  if (!/^(\d+\.?\d*|\.\d+)$/.test(plain)) throw new Error(`“${typed}” is not an amount. Type one such as 2.50.`)
  return finite(plain)
}

export const wholeNumberFrom = (typed: string): number => {
  if (!/^\d+$/.test(ungrouped(typed))) throw new Error(`“${typed}” is not a whole number. Type one such as 50000.`)
  return finite(ungrouped(typed))
}

/** JSON would turn `Infinity` into `null`, which is no limit. */
const finite = (digits: string): number => {
  if (Number(digits) > Number.MAX_SAFE_INTEGER) throw new Error("That number is too large.")
  return Number(digits)
}

/** Never in scientific notation, so that it can be read back. */
export const asTyped = (figure: number | null | undefined): string =>
  figure?.toLocaleString("en-US", { useGrouping: false, maximumFractionDigits: 20 }) ?? ""

/** Reads `50%, 80%` as shares. `0.8` and `7,5` could each mean two things, so a percentage needs its sign. */
export const percentagesFrom = (typed: string): Array<number> => {
  const parts = typed.split(/(?<=%)[\s,;]*/).filter((part) => part.trim() !== "")
  const shares = parts.map((part) => Number(`${/^(\d+(?:\.\d+)?) ?%$/.exec(part.trim())?.[1]}e-2`))
  if (shares.every((share) => share > 0 && share <= 1)) return shares
  throw new Error(`“${typed}” is not a list of percentages up to 100%. Type one such as 50%, 80%.`)
}
