/** Steps on one hot budget, with their receipts, against peers on the same disk and the same server. */
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { DatabaseSync } from "node:sqlite"
import { createShield } from "breakwater/promise"
import { Client, Pool } from "pg"
import { RateLimiterPostgres } from "rate-limiter-flexible"
import { findPostgres, inSchema, NO_POSTGRES } from "../test/support/postgres.ts"
import { measureHistory } from "./history.ts"
import { measureKills } from "./kills.ts"
import { IN_FLIGHT, middleRound, stepOptions, stepsPerSecond, work } from "./pace.ts"

const compare = async (store, peerStep) => {
  await using shield = createShield({ store })
  await shield.register("hot", { usd: 1_000_000, per: "day" })
  const rates = await shield.session({ agent: "hot" }, (session) =>
    middleRound(
      () => stepsPerSecond(() => session.step(work, stepOptions)),
      () => stepsPerSecond(peerStep)
    )
  )
  return { unit: "/s", ...rates, target: "≥ 3" }
}

/** The least that a durable guard without batching must do: one transaction to hold, and one to settle. */
const bareSqlite = (database) => {
  database.exec(`
    PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
    CREATE TABLE budget (held, spent); INSERT INTO budget VALUES (0, 0)`)
  const hold = database.prepare("UPDATE budget SET held = held + 50 WHERE held + spent + 50 <= 1e15")
  const settle = database.prepare("UPDATE budget SET held = held - 50, spent = spent + 1")
  return async () => {
    hold.run()
    await work()
    settle.run()
  }
}

const measureSqlite = async () => {
  const folder = mkdtempSync(join(tmpdir(), "breakwater-bench-"))
  const database = new DatabaseSync(join(folder, "bare.db"))
  const rates = await compare(join(folder, "hot.db"), bareSqlite(database))
  database.close()
  const history = await measureHistory("SQLite", join(folder, "new.db"), join(folder, "old.db"))
  const kills = await measureKills("SQLite", join(folder, "hot.db"))
  rmSync(folder, { recursive: true })
  return [
    { measure: `SQLite: steps, ${IN_FLIGHT} in flight`, ...rates, baseline: "two bare transactions" },
    ...history,
    kills
  ]
}

export const limiterOn = async (pool) => {
  const { promise, resolve, reject } = Promise.withResolvers()
  const options = { storeClient: pool, storeType: "pool", points: 2e9, duration: 86_400, clearExpiredByTimeout: false }
  const limiter = new RateLimiterPostgres(options, (error) => (error ? reject(error) : resolve()))
  await promise
  return async () => {
    await limiter.consume("hot", 50)
    await work()
    await limiter.reward("hot", 49)
  }
}

const measurePostgres = async () => {
  await using server = await findPostgres()
  const measure = `PostgreSQL: steps, ${IN_FLIGHT} in flight`
  if (!server) return [{ measure, skipped: NO_POSTGRES }]

  const schemas = ["hot", "new", "old"].map((name) => `bench_${name}_${process.pid}`)
  const [hot, fresh, old] = schemas.map((schema) => inSchema(server.url, schema))
  const admin = await new Client(server.url).connect()
  for (const schema of schemas) await admin.query(`CREATE SCHEMA ${schema}`)
  const pool = new Pool({ connectionString: hot })
  const rates = await compare(hot, await limiterOn(pool))
  await pool.end()
  const history = await measureHistory("PostgreSQL", fresh, old)
  const kills = await measureKills("PostgreSQL", hot)
  await admin.query(`DROP SCHEMA ${schemas} CASCADE`)
  await admin.end()
  return [{ measure, ...rates, baseline: "rate-limiter-flexible" }, ...history, kills]
}

export const measureStores = async () => [...(await measureSqlite()), ...(await measurePostgres())]
