import { styleText } from "node:util"
import { stringify } from "csv-stringify/sync"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Fleet from "../../adapters/Fleet.ts"
import { type Group, type GroupedRow, groups, regroup } from "../../domain/fleet/report.ts"
import { visible } from "../../domain/util/text.ts"
import { usage } from "../exit.ts"
import { count, dollarsFor } from "../output/format.ts"
import { table } from "../output/table.ts"
import { inStore, optional, print, root, storeLabel, timeZoneFlag, toggle } from "../root.ts"

const figures = ["spentUsd", "unconfirmedUsd", "tokens", "modelCalls"] as const

const groupsFlag = Flag.filterMap(
  Flag.String("by"),
  (text) => {
    const wanted = [...new Set(text.toLowerCase().split(/\s*,\s*/))] as Array<Group>
    return wanted.every((group) => groups.includes(group)) ? Option.some(wanted) : Option.none()
  },
  () => `one or more of ${groups.join(",")}`
)

const asTable = (rows: ReadonlyArray<GroupedRow>, by: ReadonlyArray<Group>, timeZone: string): string => {
  const [total] = regroup(rows, [])
  const dollars = dollarsFor(rows.flatMap(({ spentUsd, unconfirmedUsd }) => [spentUsd, unconfirmedUsd]))
  const labels = by.map((group, index) => ({
    title: group === "day" ? `DAY (${timeZone})` : group.toUpperCase(),
    cell: (row: GroupedRow) =>
      row !== total ? visible(row[group] ?? "-") : index === 0 ? styleText("bold", "Total") : ""
  }))
  return table<GroupedRow>(
    [
      ...labels,
      { title: "SPENT", cell: (row) => dollars(row.spentUsd), align: "right" },
      { title: "UNCONFIRMED", cell: (row) => dollars(row.unconfirmedUsd), align: "right" },
      { title: "TOKENS", cell: (row) => count(row.tokens), align: "right" },
      { title: "CALLS", cell: (row) => count(row.modelCalls), align: "right" }
    ],
    [...rows, total!]
  )
}

/** Escapes names that a spreadsheet would run as formulas. Negative amounts are not escaped, so they stay numbers. */
const asCsv = (rows: ReadonlyArray<GroupedRow>, by: ReadonlyArray<Group>): string =>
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

export const report = Command.make(
  "report",
  {
    by: optional(groupsFlag, "GROUPS", "What to sum by. By default day,agent,model"),
    account: optional(
      Flag.String("account").pipe(Flag.withAlias("agent")),
      "NAME",
      "Only this agent's or shared account's spend"
    ),
    since: optional(Flag.String("since"), "DATE", "The first day, as 2027-01-31"),
    until: optional(Flag.String("until"), "DATE", "The last day"),
    timeZone: optional(timeZoneFlag, "ZONE", "Where days begin. By default UTC"),
    csv: toggle("csv", "Print CSV")
  },
  ({ by = groups, csv, ...options }) =>
    inStore(
      Effect.gen(function* () {
        if (csv && (yield* root).json) return yield* usage("Give --csv or --json, not both.")
        if (options.account !== undefined) yield* Fleet.statusOf(options.account)
        const [rows, label] = [regroup(yield* Fleet.report(options), by), yield* storeLabel]
        if (csv) return yield* Console.log(asCsv(rows, by))
        yield* print(rows, () =>
          rows.length > 0 ? asTable(rows, by, options.timeZone ?? "UTC") : `No spend to report in ${label}.`
        )
      })
    )
).pipe(
  Command.withDescription("Sum spend by day, agent and model"),
  Command.withExamples([{ command: "breakwater report --by agent --since 2027-01-01 --csv" }])
)
