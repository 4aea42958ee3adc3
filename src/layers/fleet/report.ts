import * as Effect from "effect/Effect"
import { isCounted, type ReportOptions, reportRow, type ReportRow, type Total } from "../../domain/fleet/report.ts"
import { addSpend, isNoSpend } from "../../domain/fleet/spend.ts"
import { dateAt, windowAt } from "../../domain/fleet/window.ts"
import { keyOf, type Posting, type WorkingCopy } from "../../domain/fleet/workingCopy.ts"
import type { FleetParts } from "./parts.ts"

/** No zone is further ahead of UTC. */
const MAX_OFFSET_MILLIS = 15 * 3_600_000

/** A lease that has run out reaches the stored history only at its account's next write. This is what it adds. */
export const unwrittenSpend = Effect.fnUntraced(function* (
  reader: FleetParts["reader"],
  query: Pick<ReportOptions, "account" | "byAccount">
) {
  const { account } = query
  const postings: Array<Posting> = []
  const collect = (copy: WorkingCopy) => {
    for (const name of copy.names) copy.account(name)
    postings.push(...copy.unwritten.filter((posting) => isCounted(posting, query)))
  }
  yield* account === undefined ? reader.scan({ onlyBusy: true }, collect) : reader.read(account, collect)
  return postings
})

const rowsOf = (day: string, totals: ReadonlyArray<Total>, byAccount: boolean): Array<ReportRow> => {
  const sums = new Map<string, Total>()
  for (const total of totals) {
    const key = keyOf(total.account, total.agent, total.model)
    const sum = sums.get(key)
    sums.set(key, sum ? { ...total, ...addSpend(sum, total) } : total)
  }
  return [...sums.keys()]
    .toSorted()
    .map((key) => sums.get(key)!)
    .filter((total) => !isNoSpend(total))
    .map((total) => reportRow(day, total, byAccount))
}

/** Queries one day at a time, since the store does not know when a time zone's days begin. Other work runs in between. */
export const report = Effect.fnUntraced(function* ({ access, reader }: FleetParts, options: ReportOptions) {
  const { account, byAccount = false, since = "1970-01-01", until = "9999-12-31", timeZone = "UTC" } = options
  const { store, pause } = access
  const days = new Map<string, Array<Total>>()

  for (let fromMillis = Date.parse(since) - MAX_OFFSET_MILLIS; ; yield* pause) {
    const bucket = yield* access.run(store.firstBucket({ account, byAccount, fromMillis }))
    if (bucket === undefined || dateAt(bucket, timeZone) > until) break
    fromMillis = windowAt(bucket, "day", { timeZone }).endMillis!
    const totals = yield* access.run(store.totals({ account, byAccount, fromMillis: bucket }, fromMillis))
    const day = dateAt(bucket, timeZone)
    days.set(day, [...(days.get(day) ?? []), ...totals])
  }

  for (const posting of yield* unwrittenSpend(reader, options)) {
    const day = dateAt(posting.bucket, timeZone)
    if (!days.has(day)) days.set(day, [])
    days.get(day)!.push(posting)
  }

  const wanted = [...days.keys()].filter((day) => day >= since && day <= until).toSorted()
  const rows = yield* Effect.forEach(wanted, (day) => Effect.map(pause, () => rowsOf(day, days.get(day)!, byAccount)))
  return rows.flat()
})
