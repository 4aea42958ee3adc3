import * as Effect from "effect/Effect"
import { isCounted, type ReportOptions, reportRow, type ReportRow, type Total } from "../../domain/fleet/report.ts"
import { addSpend, isNoSpend, noSpend } from "../../domain/fleet/spend.ts"
import { dateAt, windowAt } from "../../domain/fleet/window.ts"
import { keyOf, type Posting, type WorkingCopy } from "../../domain/fleet/workingCopy.ts"
import type { Fleet } from "./fleet.ts"

/** No zone is further ahead of UTC. */
const MAX_OFFSET_MILLIS = 15 * 3_600_000

/** A lease that has run out reaches the stored history only at its account's next write. This is what it adds. */
export const unwrittenSpend = Effect.fnUntraced(function* (
  reader: Fleet["reader"],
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

/** Queries one day at a time, since the store does not know when a time zone's days begin. */
export const report = Effect.fnUntraced(function* ({ access, reader }: Fleet, options: ReportOptions) {
  const { account, byAccount = false, since = "1970-01-01", until = "9999-12-31", timeZone = "UTC" } = options
  const { store } = access
  const sums = new Map<string, { readonly day: string; readonly total: Total }>()
  const count = (day: string, total: Total) => {
    const key = keyOf(day, total.account, total.agent, total.model)
    const sum = addSpend(sums.get(key)?.total ?? noSpend, total)
    if (day >= since && day <= until) sums.set(key, { day, total: { ...total, ...sum } })
  }

  for (let fromMillis = Date.parse(since) - MAX_OFFSET_MILLIS; ;) {
    const bucket = yield* access.run(store.firstBucket({ account, byAccount, fromMillis }))
    if (bucket === undefined || dateAt(bucket, timeZone) > until) break
    fromMillis = windowAt(bucket, "day", { timeZone }).endMillis!
    const day = dateAt(bucket, timeZone)
    for (const total of yield* access.run(store.totals({ account, byAccount, fromMillis: bucket }, fromMillis)))
      count(day, total)
  }

  for (const posting of yield* unwrittenSpend(reader, options)) count(dateAt(posting.bucket, timeZone), posting)

  return [...sums]
    .filter(([, { total }]) => !isNoSpend(total))
    .toSorted(([a], [b]) => (a < b ? -1 : 1))
    .map(([, { day, total }]): ReportRow => reportRow(day, total, byAccount))
})
