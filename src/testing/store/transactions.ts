import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import type { Item, ItemQuery } from "../../domain/fleet/items.ts"
import type { QueueEnds, Store, StoreError } from "../../services/Store.ts"
import type { Bodies } from "../contract.ts"
import { changesOf, lockedBy, recordOf, transactionOf, write } from "./subject.ts"

const RACERS = 20

/** As Breakwater does. */
const persistently = <A>(operation: Effect.Effect<A, StoreError>) =>
  Effect.retry(operation, { while: ({ transient }) => transient, times: 100 })

export const transactionCases: Bodies<Store> = {
  *"gives records back exactly as they were written, and leaves out those that it lacks"(store) {
    const records = [
      recordOf("", "the fleet's"),
      recordOf(" log", '{"a":"\\u0000"}'),
      recordOf("Ünï 😀 '%_", "x".repeat(100_000))
    ]
    yield* write(store, { records })
    const names = [...records.map(({ name }) => name), "missing"]
    const expected = new Map(records.map(({ name, record }) => [name, record]))
    assert.deepEqual(new Map((yield* store.read(names)).records), expected)
    assert.deepEqual(new Map((yield* lockedBy(store, { names: names.slice(1), shared: [""] })).records), expected)
    assert.equal((yield* store.read(["missing"])).records.size, 0)
  },

  *"tells a time in whole milliseconds"(store) {
    for (const { nowMillis } of [yield* store.read([]), yield* lockedBy(store, { names: ["a"] })])
      assert.ok(Number.isInteger(nowMillis) && nowMillis > Date.parse("2000-01-01"), `${nowMillis} is no such time.`)
  },

  *"makes transactions that share a name take turns, even before the record exists"(store) {
    const count = (names: Array<string>) =>
      store.transact(transactionOf({ names }), ({ records }) =>
        changesOf({ records: names.map((name) => recordOf(name, String(Number(records.get(name) ?? 0) + 1))) })
      )
    const racers = Array.from({ length: RACERS }, (_, each) => count(each % 2 ? ["a", "b"] : ["b", "a"]))
    yield* Effect.all(
      racers.map((racer) => persistently(racer)),
      { concurrency: "unbounded" }
    )
    const { records } = yield* store.read(["a", "b"])
    assert.deepEqual([records.get("a"), records.get("b")], [String(RACERS), String(RACERS)])
  },

  *"lets no transaction that missed an exclusive one commit after it"(store) {
    const names = Array.from({ length: RACERS }, (_, each) => `racer ${each}`)
    const startUnlessStopped = (name: string) =>
      store.transact(transactionOf({ names: [name], shared: [""] }), ({ records }) =>
        records.has("") ? undefined : changesOf({ records: [recordOf(name, "started")] })
      )
    const stop = Effect.andThen(
      write(store, { records: [recordOf("", "stop")] }, { exclusive: true }),
      store.read(names)
    )
    const racers = names.map((name) => Effect.as(startUnlessStopped(name), undefined))
    const ends = yield* Effect.all(
      [...racers.slice(0, 3), stop, ...racers.slice(3)].map((each) => persistently<unknown>(each)),
      { concurrency: "unbounded" }
    )
    const atStop = ends[3] as Effect.Success<typeof stop>
    assert.equal((yield* store.read(names)).records.size, atStop.records.size)
  },

  *"writes nothing if decide throws, and is not left locked"(store) {
    const thrown = store.transact(transactionOf({ names: ["a"] }), () => assert.fail("on purpose"))
    assert.equal((yield* Effect.exit(thrown))._tag, "Failure")
    assert.equal((yield* lockedBy(store, { names: ["a"] })).records.size, 0)
  },

  *"tells a writer that is in doubt its last commit"(store) {
    if (store.isLocal) return
    const lastOf = (writer: string, commit: number) =>
      Effect.map(lockedBy(store, { names: ["a"], stamp: { writer, commit }, inDoubt: true }), (each) => each.lastCommit)
    yield* write(store, {}, { stamp: { writer: "one", commit: 7 } })
    yield* write(store, {}, { stamp: { writer: "two", commit: 9 } })
    assert.deepEqual([yield* lastOf("one", 8), yield* lastOf("one", 9), yield* lastOf("new", 1)], [7, 7, 0])
  },

  *"finds items by name and by collection, and moves and erases them"(store) {
    const itemOf = (name: string, collection: string | null, record: string | null = name): Item => ({
      name,
      collection,
      record,
      forgetAtMillis: null
    })
    const found = Effect.fnUntraced(function* (items: ItemQuery) {
      const both = [yield* store.read([], items), yield* lockedBy(store, { names: ["a"], items })]
      const [read, locked] = both.map((each) => [...new Set(each.items?.map(({ record }) => record))].toSorted())
      assert.deepEqual(locked, read)
      return read
    })
    yield* write(store, { items: [itemOf("a", "one"), itemOf("b", "one"), itemOf("c", "two"), itemOf("d", null)] })
    assert.deepEqual(yield* found({ names: ["d", "missing"], collections: ["one"] }), ["a", "b", "d"])
    assert.deepEqual(yield* found({ collections: "all" }), ["a", "b", "c"])
    yield* write(store, { items: [itemOf("a", null, "changed"), itemOf("b", null, null)] })
    assert.deepEqual(yield* found({ names: ["a", "b"] }), ["changed"])
    assert.deepEqual(yield* found({ collections: "all" }), ["c"])
  },

  *"keeps a queue in order, if it has one"(store) {
    if (!store.queueEnds) return
    assert.equal(yield* store.queueEnds, undefined)
    for (const text of ["one", "two"]) yield* write(store, { enqueued: text }, { stamp: { writer: text, commit: 1 } })
    for (const text of ["one", "two"]) {
      const [oldest] = (yield* lockedBy(store, { names: [" log"], readsQueue: true })).queued!
      const ends: QueueEnds | undefined = yield* store.queueEnds
      assert.deepEqual(
        [oldest?.text, ends?.writer, ends?.first, ends!.last > ends!.first],
        [text, text, oldest?.id, text === "one"]
      )
      yield* write(store, { dequeued: [oldest!.id] })
    }
    assert.equal(yield* store.queueEnds, undefined)
  }
}
