/** Adds to the memory store what only PostgreSQL has: a queue of receipts, and writes that are checked as they arrive. */
import { Effect } from "effect"
import { validTimes } from "../../src/layers/store/optimistic.ts"

const dimensions = ["nanoUsd", "tokens", "modelCalls"]

export const likePostgres = (store) => {
  let queue = []
  let lastId = 0
  /** Each account's epoch, and the headroom that is left. */
  const columns = new Map()

  const transact = (transaction, decide) =>
    store.transact(transaction, (locked) => {
      const changes = decide({ ...locked, queued: transaction.readsQueue ? queue.slice(0, 20) : [] })
      if (!changes) return undefined
      for (const { name, merge } of changes.records) columns.set(name, merge)
      queue = queue.filter(({ id }) => !changes.dequeued?.includes(id))
      if (changes.enqueued) queue.push({ id: ++lastId, text: changes.enqueued, writer: transaction.stamp.writer })
      return changes
    })

  /** Gives nothing if the change is in conflict with what is stored. */
  const merged = (change, seen, stored) => {
    if (stored === seen) return change
    const { epoch, amendment } = change.merge ?? {}
    const left = columns.get(change.name)
    if (!amendment || left?.epoch !== epoch) return undefined
    const headroom = Object.fromEntries(dimensions.map((each) => [each, left.headroom[each] - amendment.uses[each]]))
    if (Object.values(headroom).some((figure) => figure < 0)) return undefined
    const folds = seen.includes("\n") && stored.startsWith(seen)
    const record = folds ? change.record + stored.slice(seen.length) : `${stored}\n${amendment.line}`
    return { ...change, record, merge: { epoch, headroom } }
  }

  const writeUnlessInConflict = (transaction, seen, changes) =>
    Effect.suspend(() => {
      let written
      const write = transact(transaction, ({ records: stored, nowMillis }) => {
        const isSame = (name) => stored.get(name) === seen.records.get(name)
        const records = changes.records.map((each) => merged(each, seen.records.get(each.name), stored.get(each.name)))
        const unchanged = ["", ...transaction.names].filter(
          (name) => !changes.records.some((each) => each.name === name)
        )
        const { from, to } = validTimes(seen.nowMillis)
        if (records.includes(undefined) || !unchanged.every(isSame) || nowMillis < from || nowMillis >= to)
          return undefined
        written = { nowMillis, isCurrent: transaction.names.every(isSame) }
        return { ...changes, records }
      })
      return Effect.map(write, () => written)
    })

  const queueEnds = Effect.sync(
    () => queue[0] && { first: queue[0].id, last: queue.at(-1).id, writer: queue[0].writer }
  )
  return { ...store, transact, writeUnlessInConflict, queueEnds }
}
