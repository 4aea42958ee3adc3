import { chmodSync, statSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { hasWalResetFix } from "../../src/layers/sql/sqliteFile.ts"
import { emptySqlite } from "../support/stores.ts"

const filesOf = (store) => [store, `${store}-wal`, `${store}-shm`]
const modesOf = (store) => filesOf(store).map((file) => statSync(file).mode & 0o777)

describe.skipIf(process.platform === "win32")("a SQLite store's files", () => {
  it("are their owner's alone", async () => {
    const { open, store } = await emptySqlite()
    await open().register("a", { usd: 1 })
    expect(modesOf(store)).toEqual([0o600, 0o600, 0o600])
  })

  it.each([
    [0o644, 0o600],
    [0o660, 0o660]
  ])("become private if they had the usual default, and not if they were shared (%i)", async (before, after) => {
    const { open, store } = await emptySqlite()
    await open().register("a", { usd: 1 })
    for (const file of filesOf(store)) chmodSync(file, before)
    await open().status()
    expect(modesOf(store)).toEqual([after, after, after])
  })
})

it("knows which releases of SQLite have the fix for the WAL-reset fault", () => {
  const fixed = ["3.44.6", "3.50.7", "3.51.3", "3.51.10", "3.53.0", "4.0.0"]
  const faulty = ["3.40.1", "3.44.5", "3.46.1", "3.49.9", "3.50.4", "3.51.2"]
  expect([...faulty, ...fixed].filter(hasWalResetFix)).toEqual(fixed)
})
