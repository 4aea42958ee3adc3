/** The history of spend. */
import * as Effect from "effect/Effect"
import * as Fleet from "../../adapters/Fleet.ts"
import { mayUse } from "../../domain/access/key.ts"
import { type Group, groupsIn, regroup, type ReportOptions } from "../../domain/fleet/report.ts"
import { bucketOf } from "../../domain/fleet/window.ts"
import { toUsd } from "../../domain/money.ts"
import { Fleet as Parts } from "../../layers/fleet/fleet.ts"
import { unwrittenSpend } from "../../layers/fleet/report.ts"
import { refused } from "../../protocol/problems.ts"
import { reportCsv } from "../reportCsv.ts"
import { authorize, type Handlers } from "./handler.ts"

const HOUR_MILLIS = 3_600_000
const SUMMARY_ROWS = 200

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
  reportCsv: ({ by: text, ...options }) =>
    Effect.map(reportBy(text, options), ({ by, rows }) => `${reportCsv(regroup(rows, by), by)}\n`),
  reportSummary: Effect.fnUntraced(function* ({ by: text, ...options }) {
    const { by, rows } = yield* reportBy(text, options)
    // Rows by account count a cost under each account that it was charged to.
    const days = regroup(by.includes("account") ? yield* Fleet.report(options) : rows, ["day"])
    const grouped = regroup(rows, by)
    const ordered = by[0] === "day" ? grouped.toReversed() : grouped.toSorted((a, b) => b.spentUsd - a.spentUsd)
    return { total: regroup(days, [])[0] ?? null, days, rows: ordered.slice(0, SUMMARY_ROWS), count: grouped.length }
  }),
  spend: Effect.fnUntraced(function* ({ account, hours }) {
    const { access, reader } = yield* Parts
    const fromMillis = yield* access.read([], ({ nowMillis }) => bucketOf(nowMillis - hours * HOUR_MILLIS))
    const series = yield* access.run(access.store.series({ account, fromMillis }))
    const unwritten = (yield* unwrittenSpend(reader, { account })).filter(({ bucket }) => bucket >= fromMillis)
    return [...series, ...unwritten].map(({ bucket, model, nanoUsd, unconfirmedNanoUsd }) => ({
      atMillis: bucket,
      model,
      usd: toUsd(nanoUsd),
      unconfirmedUsd: toUsd(unconfirmedNanoUsd)
    }))
  })
}
