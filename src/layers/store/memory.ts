import * as Effect from "effect/Effect"
import { FLEET } from "../../domain/fleet/record.ts"
import { addSpend, noSpend } from "../../domain/fleet/spend.ts"
import { keyOf, type Posting } from "../../domain/fleet/workingCopy.ts"
import type { Selection, SpendQuery, Store } from "../../services/Store.ts"
import { MemoryLog } from "./memoryLog.ts"

const sumInto = (sums: Map<string, Posting>, key: string, posting: Posting) =>
  sums.set(key, { ...posting, ...addSpend(sums.get(key) ?? noSpend, posting) })

/** Atomic because each operation is one synchronous call. */
export const memoryStore = (now: Effect.Effect<number>): Store => {
  const records = new Map<string, string>()
  const history = new Map<string, Posting>()
  const log = new MemoryLog()

  const select = (names: Selection) =>
    new Map(
      names === "all" ? records : names.filter((name) => records.has(name)).map((name) => [name, records.get(name)!])
    )

  const matching = ({ account, fromMillis }: SpendQuery) =>
    [...history.values()].filter((row) => row.account === (account ?? row.agent) && row.bucket >= fromMillis)

  return {
    label: "memory",
    isLocal: true,
    transact: ({ names, exclusive, historyOf, items }, decide) =>
      Effect.map(now, (nowMillis) => {
        const changes = decide({
          nowMillis,
          records: select(exclusive && names !== "all" ? [FLEET, ...names] : names),
          items: log.items(items),
          lastCommit: 0, // No commit is ever in doubt.
          history: historyOf === undefined ? [] : matching({ account: historyOf, fromMillis: 0 })
        })
        if (!changes) return
        for (const [name, record] of changes.records) records.set(name, record)
        for (const row of changes.postings) sumInto(history, keyOf(row.account, row.bucket, row.agent, row.model), row)
        log.write(changes, nowMillis)
      }),
    read: (names, items) =>
      Effect.map(now, (nowMillis) => ({ nowMillis, records: select(names), items: log.items(items) })),
    receipts: (query) => Effect.sync(() => log.receipts(query)),
    prune: (span) => Effect.sync(() => log.prune(span)),
    firstBucket: (query) =>
      Effect.sync(() =>
        matching(query).reduce<number | undefined>((first, { bucket }) => Math.min(first ?? bucket, bucket), undefined)
      ),
    series: (query) => Effect.sync(() => matching(query)),
    totals: (query, toMillis) =>
      Effect.sync(() => {
        const totals = new Map<string, Posting>()
        for (const row of matching(query)) if (row.bucket < toMillis) sumInto(totals, keyOf(row.agent, row.model), row)
        return [...totals.values()]
      })
  }
}
