/** The history of spend. */
import { makeBy } from "effect/Array"
import * as Effect from "effect/Effect"
import * as Fleet from "../../adapters/Fleet.ts"
import { mayUse } from "../../domain/access/key.ts"
import {
  type Group,
  type GroupedRow,
  Grouping,
  groupsIn,
  regroup,
  type ReportOptions
} from "../../domain/fleet/report.ts"
import { bucketOf } from "../../domain/fleet/window.ts"
import { toUsd } from "../../domain/money.ts"
import { FleetParts } from "../../layers/fleet/parts.ts"
import { unwrittenSpend } from "../../layers/fleet/report.ts"
import { refused } from "../../protocol/problems.ts"
import { reportCsv } from "../reportCsv.ts"
import { authorize, type Handlers } from "./handler.ts"
import { inSlices } from "./inSlices.ts"

const HOUR_MILLIS = 3_600_000
/** SQLite blocks the event loop for as long as a query runs. */
const HOURS_AT_ONCE = 6
const SUMMARY_ROWS = 200

const regroupInSlices = (rows: ReadonlyArray<GroupedRow>, by: ReadonlyArray<Group>) => {
  const grouping = new Grouping(by)
  return Effect.map(
    inSlices(rows, (slice) => grouping.add(slice)),
    () => grouping.rows
  )
}

const reportBy = Effect.fnUntraced(function* (text: string, options: ReportOptions) {
  const by: ReadonlyArray<Group> | undefined = groupsIn(text)
  if (!by) return yield* refused("InvalidOptions", "by takes one or more of day,account,agent,model.")
  if (options.account !== undefined) yield* Fleet.statusOf(options.account)
  return { by, rows: yield* Fleet.report({ ...options, byAccount: by.includes("account") }) }
})

export const spendHandlers: Handlers<"report" | "reportCsv" | "reportSummary" | "spend"> = {
  report: Effect.fnUntraced(function* (options, key) {
    const account = options.account ?? key.agent
    yield* authorize(key, account)
    // A shared account's rows name the other agents that spend from it.
    return (yield* Fleet.report({ ...options, account })).filter(({ agent }) => mayUse(key, agent))
  }),
  reportCsv: Effect.fnUntraced(function* ({ by: text, ...options }) {
    const { by, rows } = yield* reportBy(text, options)
    const lines = yield* inSlices(yield* regroupInSlices(rows, by), (slice) => reportCsv(slice, by, false))
    return [reportCsv([], by), ...lines, ""].join("\n")
  }),
  reportSummary: Effect.fnUntraced(function* ({ by: text, ...options }) {
    const { by, rows } = yield* reportBy(text, options)
    // Rows by account count a cost under each account that it was charged to.
    const days = yield* regroupInSlices(by.includes("account") ? yield* Fleet.report(options) : rows, ["day"])
    const grouped = yield* regroupInSlices(rows, by)
    const ordered = by[0] === "day" ? grouped.toReversed() : grouped.toSorted((a, b) => b.spentUsd - a.spentUsd)
    return { total: regroup(days, [])[0] ?? null, days, rows: ordered.slice(0, SUMMARY_ROWS), count: grouped.length }
  }),
  spend: Effect.fnUntraced(function* ({ account, hours }) {
    const { access, reader } = yield* FleetParts
    const fromMillis = yield* access.read([], ({ nowMillis }) => bucketOf(nowMillis - hours * HOUR_MILLIS))
    const starts = makeBy(Math.ceil(hours / HOURS_AT_ONCE), (part) => fromMillis + part * HOURS_AT_ONCE * HOUR_MILLIS)
    const series = yield* Effect.forEach(starts, (start, part) => {
      const query = access.store.series({ account, fromMillis: start }, starts[part + 1] ?? Number.MAX_SAFE_INTEGER)
      return Effect.andThen(Effect.yieldNow, access.run(query))
    })
    const unwritten = (yield* unwrittenSpend(reader, { account })).filter(({ bucket }) => bucket >= fromMillis)
    return [...series.flat(), ...unwritten].map(({ bucket, model, nanoUsd, unconfirmedNanoUsd }) => ({
      atMillis: bucket,
      model,
      usd: toUsd(nanoUsd),
      unconfirmedUsd: toUsd(unconfirmedNanoUsd)
    }))
  })
}
