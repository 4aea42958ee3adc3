import { styleText } from "node:util"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Fleet from "../../adapters/Fleet.ts"
import { type Group, type GroupedRow, groups, groupsIn, regroup } from "../../domain/fleet/report.ts"
import { visible } from "../../domain/util/text.ts"
import { reportCsv } from "../../gateway/reportCsv.ts"
import { usage } from "../exit.ts"
import { optional, timeZoneFlag, toggle } from "../flags.ts"
import { count, dollarsFor } from "../output/format.ts"
import { table } from "../output/table.ts"
import { print, root, storeLabel } from "../root.ts"
import { inStore } from "../store.ts"

const groupsFlag = Flag.filterMap(
  Flag.String("by"),
  (text) => Option.fromUndefinedOr(groupsIn(text)),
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
    // A total would count a cost once for each of its accounts.
    by.includes("account") ? rows : [...rows, total!]
  )
}

export const report = Command.make(
  "report",
  {
    by: optional(groupsFlag, "GROUPS", "What to sum by: day, account, agent or model. By default day,agent,model"),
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
  ({ by = ["day", "agent", "model"] as const, csv, ...options }) =>
    inStore(
      Effect.gen(function* () {
        if (csv && (yield* root).json) return yield* usage("Give --csv or --json, not both.")
        if (options.account !== undefined) yield* Fleet.statusOf(options.account)
        const [rows, label] = [
          regroup(yield* Fleet.report({ ...options, byAccount: by.includes("account") || undefined }), by),
          yield* storeLabel
        ]
        if (csv) return yield* Console.log(reportCsv(rows, by))
        yield* print(rows, () =>
          rows.length > 0 ? asTable(rows, by, options.timeZone ?? "UTC") : `No spend to report in ${label}.`
        )
      })
    )
).pipe(
  Command.withDescription("Sum spend by day, agent and model"),
  Command.withExamples([{ command: "breakwater report --by agent --since 2027-01-01 --csv" }])
)
