import { stripVTControlCharacters, styleText } from "node:util"
import { displayWidth } from "effect/cli/CliOutput"

export interface Column<Row> {
  readonly title: string
  /** Text from the store must be escaped with `visible`. */
  readonly cell: (row: Row) => string
  readonly align?: "right"
}

/** Splitting text into graphemes is slow, and most cells have only characters that are one column wide. */
const widthOf = (cell: string): number => {
  const text = stripVTControlCharacters(cell)
  return /^[ -~█▒·]*$/.test(text) ? text.length : displayWidth(text)
}

export const table = <Row>(
  columns: ReadonlyArray<Column<Row>>,
  rows: ReadonlyArray<Row>,
  stream: NodeJS.WriteStream = process.stdout
): string => {
  const padded = columns.map(({ title, cell, align }) => {
    const cells = [styleText("dim", title, { stream }), ...rows.map(cell)].map((text) => ({
      text,
      width: widthOf(text)
    }))
    const widest = cells.reduce((most, { width }) => Math.max(most, width), 0)
    return cells.map(({ text, width }) =>
      align ? " ".repeat(widest - width) + text : text + " ".repeat(widest - width)
    )
  })
  return Array.from({ length: rows.length + 1 }, (_, line) =>
    padded
      .map((cells) => cells[line])
      .join("  ")
      .trimEnd()
  ).join("\n")
}

/** Labels on the left, and their values beside them. */
export const fields = (pairs: ReadonlyArray<readonly [label: string, value: string]>): string => {
  const widest = Math.max(...pairs.map(([label]) => label.length))
  return pairs.map(([label, value]) => `  ${styleText("dim", label.padEnd(widest))}  ${value}`).join("\n")
}
