/**
 * A row is `{ measure, unit, ours, theirs, baseline, target }`. `theirs` is the figure of the peer or other `baseline`, in
 * the same unit. `target` bounds the ratio of the two, unless it names a unit. A row that could not be measured is
 * `{ measure, skipped }`, with the reason.
 */
const HEADINGS = ["Measure", "Result", "Baseline", "", "Ratio", "Target"]
const IS_NUMBER = [false, true, true, false, true, false]

const rounded = (number) => number.toLocaleString("en", { maximumSignificantDigits: 3 })

const cellsOf = ({ measure, unit, ours, theirs, baseline, target = "" }) => [
  `  ${measure}`,
  `${rounded(ours)} ${unit}`,
  `${rounded(theirs)} ${unit}`,
  baseline,
  (ours / theirs).toFixed(2),
  target
]

/** One table, from each part's name and rows. */
export const tableOf = (parts) => {
  const measured = parts.flatMap(({ rows }) => rows.filter(({ skipped }) => !skipped).map(cellsOf))
  const widths = HEADINGS.map((_, column) => Math.max(...[HEADINGS, ...measured].map((cells) => cells[column].length)))
  const lineOf = (cells) =>
    cells
      .map((cell, column) => (IS_NUMBER[column] ? cell.padStart(widths[column]) : cell.padEnd(widths[column])))
      .join("  ")
      .trimEnd()
  const body = parts.flatMap(({ name, rows }) => [
    `\n${name}`,
    ...rows.map((row) => (row.skipped ? `  ${row.measure}: not measured. ${row.skipped}` : lineOf(cellsOf(row))))
  ])
  return [lineOf(HEADINGS), ...body].join("\n")
}
