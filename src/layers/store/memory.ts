import * as Effect from "effect/Effect"
import { isAccountName } from "../../domain/fleet/record.ts"
import { isCounted } from "../../domain/fleet/report.ts"
import { addSpend, noSpend } from "../../domain/fleet/spend.ts"
import { keyOf, type Posting } from "../../domain/fleet/workingCopy.ts"
import type { AccountRange, SpendQuery, Store } from "../../services/Store.ts"
import { MemoryLog } from "./memoryLog.ts"

const sumInto = (sums: Map<string, Posting>, key: string, posting: Posting) =>
  sums.set(key, { ...posting, ...addSpend(sums.get(key) ?? noSpend, posting) })

const firstAfter = (sorted: ReadonlyArray<string>, name: string): number => {
  let [low, high] = [0, sorted.length]
  while (low < high) {
    const middle = (low + high) >>> 1
    if (sorted[middle]! > name) high = middle
    else low = middle + 1
  }
  return low
}

/** Atomic because each operation is one synchronous call. */
export const memoryStore = (now: Effect.Effect<number>): Store => {
  const records = new Map<string, string>()
  const history = new Map<string, Posting>()
  const log = new MemoryLog()

  let sorted: Array<string> | undefined

  const select = (names: ReadonlyArray<string>) =>
    new Map(names.filter((name) => records.has(name)).map((name) => [name, records.get(name)!]))

  const namesIn = ({ after = "", nameHas = "", limit }: AccountRange) => {
    sorted ??= [...records.keys()].filter(isAccountName).toSorted()
    const [found, text] = [[] as Array<string>, nameHas.toLowerCase()]
    for (let at = firstAfter(sorted, after); at < sorted.length && found.length < limit; at++)
      if (sorted[at]!.toLowerCase().includes(text)) found.push(sorted[at]!)
    return found
  }

  const matching = (query: SpendQuery) =>
    [...history.values()].filter((row) => isCounted(row, query) && row.bucket >= query.fromMillis)

  return {
    label: "memory",
    isLocal: true,
    transact: ({ names, shared, historyOf = [], items }, decide) =>
      Effect.map(now, (nowMillis) => {
        const changes = decide({
          nowMillis,
          records: select([...names, ...shared]),
          items: log.items(items),
          lastCommit: 0, // No commit is ever in doubt.
          history: historyOf
            .filter((name) => records.has(name))
            .flatMap((account) => matching({ account, fromMillis: 0 }))
        })
        if (!changes) return
        for (const { name, record } of changes.records) {
          if (!records.has(name)) sorted = undefined
          records.set(name, record)
        }
        for (const row of changes.postings) sumInto(history, keyOf(row.account, row.bucket, row.agent, row.model), row)
        for (const name of changes.removed ?? []) {
          records.delete(name)
          sorted = undefined
          for (const [key, { account }] of history) if (account === name) history.delete(key)
        }
        log.write(changes, nowMillis)
      }),
    read: (names, items) =>
      Effect.map(now, (nowMillis) => ({ nowMillis, records: select(names), items: log.items(items) })),
    list: (range) => Effect.map(now, (nowMillis) => ({ nowMillis, records: select(namesIn(range)) })),
    receipts: (query) => Effect.sync(() => log.receipts(query)),
    prune: (range) => Effect.sync(() => log.prune(range)),
    firstBucket: (query) =>
      Effect.sync(() =>
        matching(query).reduce<number | undefined>((first, { bucket }) => Math.min(first ?? bucket, bucket), undefined)
      ),
    series: (query, toMillis) => Effect.sync(() => matching(query).filter(({ bucket }) => bucket < toMillis)),
    totals: (query, toMillis) =>
      Effect.sync(() => {
        const totals = new Map<string, Posting>()
        for (const row of matching(query))
          if (row.bucket < toMillis) sumInto(totals, keyOf(row.account, row.agent, row.model), row)
        return [...totals.values()]
      })
  }
}
