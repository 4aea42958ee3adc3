import { stringify } from "csv-stringify/sync"
import type { Group, GroupedRow } from "../domain/fleet/report.ts"
import { visible } from "../domain/util/text.ts"

const figures = ["spentUsd", "unconfirmedUsd", "tokens", "modelCalls"] as const

/** Escapes names that a spreadsheet would run as formulas. Negative amounts are not escaped, so they stay numbers. */
export const reportCsv = (rows: ReadonlyArray<GroupedRow>, by: ReadonlyArray<Group>): string =>
  stringify([...rows], {
    header: true,
    columns: [...by, ...figures],
    escape_formulas: true,
    eof: false,
    cast: {
      string: visible,
      number: (figure) => ({ value: figure.toFixed(9).replace(/\.?0+$/, ""), escape_formulas: false })
    }
  })
