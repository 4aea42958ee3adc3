import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { sumOf } from "../../domain/fleet/spend.ts"
import { BUCKET_MILLIS, bucketOf } from "../../domain/fleet/window.ts"
import type { AccountRange, RowQuery, Store } from "../../services/Store.ts"
import { assertLike, type Bodies } from "../contract.ts"
import { lockedBy, postingOf, recordOf, rowOf, write } from "./subject.ts"

const dollarsIn = (rows: ReadonlyArray<{ readonly nanoUsd: number }>) =>
  rows.reduce((sum, { nanoUsd }) => sum + nanoUsd, 0)

export const queryCases: Bodies<Store> = {
  *"lists each account once, page by page, and no other record"(store) {
    const names = ["b", "a", "Ab", "a_b", "a%", "é", "10", "9"]
    const records = ["", " log", ...names].map((name) => recordOf(name, `of ${name}`, name === "b"))
    yield* write(store, { records })
    const listed = (range: Partial<AccountRange>) =>
      Effect.map(store.list({ limit: 100, ...range }), (page) => [...page.records.keys()])

    const paged: Array<string> = []
    for (let pages = 0; pages < 3; pages++) paged.push(...(yield* listed({ after: paged.at(-1), limit: 3 })))
    assert.deepEqual(paged, yield* listed({}))
    assert.deepEqual(paged.toSorted(), names.toSorted())
    assert.deepEqual((yield* listed({ nameHas: "B" })).toSorted(), ["Ab", "a_b", "b"])
    assert.deepEqual([yield* listed({ nameHas: "%" }), yield* listed({ nameHas: "a_" })], [["a%"], ["a_b"]])
    assert.ok((yield* listed({ onlyBusy: true })).includes("b"))
  },

  *"adds postings up, and counts each cost once unless an account is named"(store) {
    const bucket = bucketOf((yield* store.read([])).nowMillis)
    const before = bucket - BUCKET_MILLIS
    const spend = { nanoUsd: 2 ** 40, unconfirmedNanoUsd: 1, tokens: 2, modelCalls: 3 }
    const postings = ["a", "team"].map((account) => postingOf({ account, bucket, model: "m", ...spend }))
    const records = [recordOf("a", "a"), recordOf("team", "team")]
    yield* write(store, { records, postings: [...postings, postingOf({ bucket: before, nanoUsd: -5 })] })
    yield* write(store, { records, postings })

    const twice = sumOf([spend, spend])
    const [all, ofTeam] = [
      { account: undefined, fromMillis: 0 },
      { account: "team", fromMillis: 0 }
    ]
    assert.deepEqual([yield* store.firstBucket(all), yield* store.firstBucket(ofTeam)], [before, bucket])
    assert.equal(yield* store.firstBucket({ ...all, fromMillis: bucket + 1 }), undefined)
    assert.equal(dollarsIn(yield* store.series(all, bucket + 1)), twice.nanoUsd - 5)
    assert.equal(dollarsIn(yield* store.series(all, bucket)), -5)
    assert.equal(dollarsIn(yield* store.totals(all, bucket)), -5)
    assert.equal(
      (yield* store.series(ofTeam, bucket + 1)).reduce((sum, row) => sum + row.unconfirmedNanoUsd, 0),
      2
    )
    const ofEach = yield* store.totals({ ...all, byAccount: true }, bucket + 1)
    assert.deepEqual(sumOf(ofEach.filter(({ account }) => account === "team")), twice)
    const totals = yield* store.totals(ofTeam, bucket + 1)
    assertLike({ ...totals[0], ...sumOf(totals) }, { agent: "a", model: "m", ...twice })
    const { history } = yield* lockedBy(store, { names: ["team"], historyOf: ["team"] })
    assert.deepEqual(sumOf(history.filter((row) => row.account === "team" && row.bucket === bucket)), twice)
  },

  *"deletes a removed account's record and history, and no other's"(store) {
    const postings = ["a", "team"].map((account) => postingOf({ account, nanoUsd: 1 }))
    yield* write(store, { records: [recordOf("a", "a"), recordOf("team", "team")], postings })
    yield* write(store, { records: [recordOf("", "fleet")], removed: ["a"] }, { names: ["", "a"], exclusive: true })
    const spentOn = (account: string) =>
      Effect.map(store.series({ account, fromMillis: 0 }, Number.MAX_SAFE_INTEGER), dollarsIn)
    assert.deepEqual([yield* spentOn("a"), yield* spentOn("team")], [0, 1])
    assert.deepEqual([...(yield* store.list({ limit: 10 })).records.keys()], ["team"])
    assert.equal((yield* store.read(["a"])).records.size, 0)
  },

  *"finds receipts by each field, in either order, and deletes those that are pruned"(store) {
    const rows = [rowOf(0), rowOf(1, { agent: "a", salt: "s" }), rowOf(2, { agent: "a", follows: "id 1" }), rowOf(3)]
    yield* write(store, { receipts: rows })
    const found = (query: Partial<RowQuery>) =>
      Effect.map(store.receipts({ limit: 10, ...query }), (each) => each.map(({ index }) => index))

    assertLike((yield* store.receipts({ id: "id 1", limit: 10 }))[0], rows[1]!)
    assert.deepEqual([yield* found({ agent: "a" }), yield* found({ follows: "id 1" })], [[1, 2], [2]])
    assert.deepEqual([yield* found({ from: 1, to: 3 }), yield* found({ leafHas: ["leaf", "3"] })], [[1, 2], [3]])
    assert.deepEqual([yield* found({ limit: 1 }), yield* found({ newestFirst: true, limit: 2 })], [[0], [3, 2]])
    yield* store.prune({ from: 0, to: 2 })
    assert.deepEqual(yield* found({}), [2, 3])
  }
}
