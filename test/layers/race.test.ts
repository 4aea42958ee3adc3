/**
 * Real processes on one budget. They run the built package.
 *
 * @module-tag process
 */
import { fork } from "node:child_process"
import { once } from "node:events"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { createShield } from "breakwater/promise"
import { expect, it, onTestFinished } from "vitest"
import { auditOf } from "../support/log.ts"
import { serverFolder, startCluster } from "../support/postgres.ts"
import { seeded } from "../support/random.ts"
import { durableStores, temporaryFolder } from "../support/stores.ts"

const WORKERS = 8
const VICTIMS = 3

/** `midway` runs once a third of the budget has been served. */
const race = async (store, seed, midway = async () => {}) => {
  const random = seeded(seed)
  const billFile = join(temporaryFolder(), "bill")
  writeFileSync(billFile, "")
  const options = { execArgv: ["--disable-warning=ExperimentalWarning"] }
  const workers = Array.from({ length: WORKERS }, () =>
    fork(new URL("../support/worker.ts", import.meta.url), [store, billFile], options)
  )
  onTestFinished(() => workers.forEach((worker) => worker.kill("SIGKILL")))
  const exits = workers.map((worker) => once(worker, "close"))
  await Promise.all(workers.map((worker) => once(worker, "message")))

  const killsAt = Array.from({ length: VICTIMS }, () => random.int(1, 80))
  const endings = []
  let served = 0
  let disturbance
  const hear = (message) => {
    if (message !== "served") return endings.push(...message)
    if (++served === 33) disturbance = midway()
    killsAt.forEach((at, victim) => at === served && workers[victim].kill("SIGKILL"))
  }
  for (const worker of workers) worker.on("message", hear).send("go")

  const codes = (await Promise.all(exits)).map(([code, signal]) => signal ?? code)
  await disturbance
  expect(codes).toEqual(workers.map((_, index) => (index < VICTIMS ? "SIGKILL" : 0)))
  expect(new Set(endings)).toEqual(new Set(["BudgetExceeded"]))

  const started = readFileSync(billFile, "utf8").trim().split("\n")
  const servedUsd = started.length / 100
  expect(servedUsd).toBeLessThanOrEqual(1)
  expect(servedUsd).toBeGreaterThanOrEqual(0.85)
  await using shield = createShield({ store })
  await expect.poll(shield.status).toMatchObject([{ heldUsd: 0, running: 0, state: "exhausted" }])
  const [{ spentUsd, unconfirmedUsd }] = await shield.status()
  expect(spentUsd).toBeGreaterThanOrEqual(servedUsd)
  expect(spentUsd - unconfirmedUsd).toBeLessThanOrEqual(servedUsd + 1e-9)

  // A write, since a lease that has run out is charged by the next one.
  await shield.kill("racer")
  const receipts = await auditOf(store).verified()
  const allowed = receipts.filter(({ outcome }) => outcome === "allow").map(({ name }) => name)
  expect(allowed).toEqual(expect.arrayContaining(started))
  expect(new Set(receipts.map(({ id }) => id)).size).toBe(receipts.length)
  expect(receipts.reduce((sum, { costUsd = 0 }) => sum + costUsd, 0)).toBeCloseTo(spentUsd, 9)
}

for (const { name, empty, tags } of durableStores) {
  it.each([1, 2])(
    `8 processes on ${name}, 3 of them killed, keep to the cap and leave one valid log (seed %i)`,
    { tags },
    async (seed) => race((await empty()).store, seed)
  )
}

it.skipIf(!serverFolder)("they keep to it across a crash and restart of PostgreSQL", { tags: "postgres" }, async () => {
  await using cluster = await startCluster()
  await race(cluster.url, 3, () => cluster.crash().then(cluster.start))
})
