/**
 * A Store of your own, written against the public contract alone. Its tables are maps, and one lock makes all
 * transactions take turns. In Redis or DynamoDB, that would be one conditional write of all the changes.
 */
import { type Item, type ItemQuery, type Posting, type Row, type SpendQuery, Store } from "breakwater"
import { Effect, Layer, Semaphore } from "effect"

export const layerMapStore = Layer.sync(Store, (): Store => {
  const records = new Map<string, string>()
  const items = new Map<string, Item>()
  const lastCommits = new Map<string, number>()
  let history: Array<Posting> = []
  let receipts: Array<Row> = []
  const lock = Semaphore.makeUnsafe(1)

  const snapshotOf = (wanted: ReadonlyArray<string>, { names = [], collections = [] }: ItemQuery = {}) => ({
    nowMillis: Date.now(),
    records: new Map(wanted.filter((name) => records.has(name)).map((name) => [name, records.get(name)!])),
    items: [...items.values()].filter(
      ({ name, collection }) =>
        names.includes(name) || (collection !== null && (collections === "all" || collections.includes(collection)))
    )
  })

  const spendOf = ({ account, byAccount, fromMillis }: SpendQuery) =>
    history.filter(
      (row) => row.account === (account ?? (byAccount ? row.account : row.agent)) && row.bucket >= fromMillis
    )

  return {
    label: "the example's maps",
    transact: Effect.fnUntraced(
      function* ({ names, shared, stamp, historyOf = [], items: query }, decide) {
        const changes = decide({
          ...snapshotOf([...names, ...shared], query),
          lastCommit: lastCommits.get(stamp.writer) ?? 0,
          history: history.filter(({ account }) => historyOf.includes(account))
        })
        if (!changes) return
        // A real database is a round trip away, which is why the lock is needed.
        yield* Effect.yieldNow
        for (const { name, record } of changes.records) records.set(name, record)
        for (const item of changes.items) {
          if (item.record === null) items.delete(item.name)
          else items.set(item.name, item)
        }
        history.push(...changes.postings)
        for (const name of changes.removed ?? []) {
          records.delete(name)
          history = history.filter(({ account }) => account !== name)
        }
        receipts.push(...changes.receipts)
        lastCommits.set(stamp.writer, stamp.commit)
      },
      (transaction) => lock.withPermit(transaction)
    ),
    read: (names, query) => Effect.sync(() => snapshotOf(names, query)),
    list: ({ after = "", nameHas = "", limit }) =>
      Effect.sync(() => {
        const accounts = [...records.keys()].filter((name) => name > after && !name.startsWith(" "))
        const found = accounts.filter((name) => name.toLowerCase().includes(nameHas.toLowerCase()))
        return snapshotOf(found.toSorted().slice(0, limit))
      }),
    receipts: ({ from = 0, to = Infinity, leafHas = [], newestFirst, limit, ...fields }) =>
      Effect.sync(() => {
        const found = receipts.filter(
          (row) =>
            row.index >= from &&
            row.index < to &&
            (["id", "agent", "follows"] as const).every((field) => row[field] === (fields[field] ?? row[field])) &&
            leafHas.every((text) => row.leaf?.includes(text))
        )
        return (newestFirst ? found.toReversed() : found).slice(0, limit)
      }),
    prune: ({ from, to }) =>
      Effect.sync(() => void (receipts = receipts.filter(({ index }) => index < from || index >= to))),
    firstBucket: (query) => Effect.sync(() => spendOf(query).toSorted((a, b) => a.bucket - b.bucket)[0]?.bucket),
    series: (query, toMillis) => Effect.sync(() => spendOf(query).filter(({ bucket }) => bucket < toMillis)),
    totals: (query, toMillis) => Effect.sync(() => spendOf(query).filter(({ bucket }) => bucket < toMillis))
  }
})
