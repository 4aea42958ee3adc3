import { stringify } from "csv-stringify/sync"
import type { Group, GroupedRow } from "../domain/fleet/report.ts"
import { visible } from "../domain/util/text.ts"

const figures = ["spentUsd", "unconfirmedUsd", "tokens", "modelCalls"] as const

const digitsOf = (figure: number): string => figure.toFixed(9).replace(/\.?0+$/, "")

/** Escapes names that a spreadsheet would run as formulas. Negative amounts are not escaped, so they stay numbers. */
export const reportCsv = (rows: ReadonlyArray<GroupedRow>, by: ReadonlyArray<Group>, header = true): string =>
  stringify([...rows], {
    header,
    columns: [...by, ...figures],
    escape_formulas: true,
    eof: false,
    cast: {
      string: visible,
      // Options for one cell are slow, so only those that need them have any.
      number: (figure) => (figure < 0 ? { value: digitsOf(figure), escape_formulas: false } : digitsOf(figure))
    }
  })
