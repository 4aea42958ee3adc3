/** What must not grow with the number of accounts, or of receipts that have been pruned. */
import { execFileSync } from "node:child_process"
import { statSync } from "node:fs"
import { join } from "node:path"
import { DatabaseSync } from "node:sqlite"
import { setTimeout } from "node:timers/promises"
import { createShield } from "breakwater/promise"
import { breakwater, serve, temporaryFolder } from "./command.ts"
import { keepInFlight, middleRound, stepOptions, work } from "./pace.ts"

const ROUND_MILLIS = 1500
const PRUNED_STEPS = 20_000

/** Copies one real account, since registering a million would take a while. */
const storeWith = async (folder, accounts) => {
  const store = join(folder, `${accounts}.db`)
  {
    await using shield = createShield({ store })
    await shield.register("customer:0", { usd: 1_000_000, per: "month" })
    await shield.recordSpend("customer:0", { usd: 1 })
  }
  using database = new DatabaseSync(store)
  database.exec(`
    WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < ${accounts})
    INSERT INTO breakwater_accounts (name, record)
    SELECT 'customer:' || n, replace(record, 'customer:0', 'customer:' || n)
    FROM numbers, breakwater_accounts WHERE name = 'customer:0'`)
  return store
}

const killAllMillis = (store) => {
  const began = performance.now()
  breakwater(store, "kill", "--all")
  const millis = performance.now() - began
  breakwater(store, "revive", "--all")
  return millis
}

const measureKillAll = async (store, accounts, small) => ({
  measure: `kill --all, ${accounts.toLocaleString("en")} accounts`,
  unit: "ms",
  ...(await middleRound(
    () => killAllMillis(store),
    () => killAllMillis(small)
  )),
  baseline: "200 accounts",
  target: "≤ 2"
})

const measureReaders = async (store, accounts) => {
  const apiKey = breakwater(store, "keys", "create", "--role", "admin")
  await using gateway = await serve(store)
  const { url } = gateway
  await using shield = createShield({ store: url, apiKey })
  await using session = await shield.open({ agent: "customer:0" })

  const p99 = async () => {
    const waits = []
    for (const began = performance.now(); performance.now() - began < ROUND_MILLIS;) {
      const started = performance.now()
      await session.step(work, stepOptions)
      waits.push(performance.now() - started)
    }
    return waits.toSorted((a, b) => a - b)[Math.floor(waits.length * 0.99)]
  }
  const whileRead = async () => {
    const done = new AbortController()
    const read = (path) =>
      fetch(url + path, { headers: { authorization: `Bearer ${apiKey}` }, signal: done.signal }).then((r) => r.text())
    const scrape = async () => {
      while (true) await Promise.all([read("/metrics"), setTimeout(1000)])
    }
    const readers = Promise.allSettled([scrape(), read("/v1/live")])
    const result = await p99()
    done.abort()
    await readers
    return result
  }
  const waits = await middleRound(whileRead, p99)
  const megabytes = execFileSync("ps", ["-o", "rss=", "-p", String(gateway.pid)]) / 1024
  const measure = `A step's p99 with readers, ${accounts.toLocaleString("en")} accounts`
  return { megabytes, row: { measure, unit: "ms", ...waits, baseline: "no reader", target: "≤ 3" } }
}

const measurePruning = async (store) => {
  {
    await using shield = createShield({ store })
    let left = PRUNED_STEPS
    await shield.session({ agent: "a" }, (session) =>
      keepInFlight(
        () => session.step(work, stepOptions),
        () => left-- > 0
      )
    )
  }
  const bytesEach = () => Math.round(statSync(store).size / (2 * PRUNED_STEPS))
  const before = bytesEach()
  breakwater(store, "audit", "prune", "--older-than", "0d")
  return { measure: "A pruned receipt in SQLite", unit: "B", ours: bytesEach(), theirs: before, baseline: "not pruned" }
}

export const measureAccounts = async () => {
  using folder = temporaryFolder()
  const small = await storeWith(folder.path, 200)
  const rows = []
  const megabytes = []
  for (const accounts of [20_000, 1_000_000]) {
    const store = await storeWith(folder.path, accounts)
    const killAll = await measureKillAll(store, accounts, small)
    const readers = await measureReaders(store, accounts)
    rows.push(killAll, readers.row)
    megabytes.push(readers.megabytes)
  }
  const [theirs, ours] = megabytes
  rows.push({
    measure: "The gateway's memory, 1,000,000 accounts",
    unit: "MB",
    ours,
    theirs,
    baseline: "20,000 accounts"
  })
  rows.push(await measurePruning(join(folder.path, "pruned.db")))
  return rows
}
