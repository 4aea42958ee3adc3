/** An empty store of each kind, whose clock a test can set. */
import { randomBytes } from "node:crypto"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { DatabaseSync } from "node:sqlite"
import { Clock } from "breakwater"
import { createShield } from "breakwater/promise"
import { Effect, Layer } from "effect"
import { Client } from "pg"
import { inject, onTestFinished } from "vitest"
import { inSchema } from "./postgres.ts"

export const postgresUrl = inject("postgres")

export const temporaryFolder = () => {
  const folder = mkdtempSync(join(tmpdir(), "breakwater-test-"))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}

export const sqlite = async () => {
  const store = join(temporaryFolder(), "fleet.db")
  const query = async (sql) => {
    const database = new DatabaseSync(store, { timeout: 5000 })
    try {
      return /^select/i.test(sql) ? database.prepare(sql).all() : database.exec(sql)
    } finally {
      database.close()
    }
  }
  return { store, query }
}

/** The schema has a `clock_timestamp` of its own, which its search path finds before the real one. */
export const postgres = async () => {
  const schema = `test_${randomBytes(8).toString("hex")}`
  const store = inSchema(postgresUrl, schema)
  const client = await new Client(store).connect()
  onTestFinished(() => client.query(`DROP SCHEMA ${schema} CASCADE`).finally(() => client.end()))
  await client.query(`
    CREATE SCHEMA ${schema};
    CREATE TABLE test_time AS SELECT NULL::timestamptz AS at;
    CREATE FUNCTION clock_timestamp() RETURNS timestamptz LANGUAGE sql
      AS 'SELECT coalesce(at, pg_catalog.clock_timestamp()) FROM test_time'`)
  const setServerTime = (date) => client.query("UPDATE test_time SET at = $1", [date])
  return { store, query: async (sql) => (await client.query(sql)).rows, setServerTime }
}

export const withClock =
  (create) =>
  async (gatewayOptions = {}) => {
    let fixedMillis
    const clockAt = (millis) =>
      Layer.succeed(Clock, {
        wallMillis: Effect.sync(() => millis() ?? Date.now()),
        monotonicMillis: Effect.sync(() => performance.now()),
        sleep: Effect.sleep
      })
    const { setServerTime, ...place } = await create(
      gatewayOptions,
      clockAt(() => fixedMillis)
    )

    /** A shield on the store, as another process would have. While `asleep`, it sees no time pass and renews no lease. */
    const open = ({ asleep = false, ...options } = {}) => {
      const openedAtMillis = fixedMillis
      const layer = clockAt(() => (asleep ? openedAtMillis : fixedMillis))
      const shield = createShield({ store: place.store, apiKey: place.apiKey, layer, ...options })
      onTestFinished(shield.close)
      return Object.assign(shield, { wake: () => (asleep = false) })
    }

    const setTime = async (date) => {
      await setServerTime?.(date)
      fixedMillis = Date.parse(date)
    }
    return { ...place, open, setTime }
  }

export const emptyMemory = withClock(async () => ({ store: "memory" }))
export const emptySqlite = withClock(sqlite)
export const emptyPostgres = withClock(postgres)

export const durableStores = [
  { name: "SQLite", empty: emptySqlite, tags: [] },
  { name: "PostgreSQL", empty: emptyPostgres, tags: ["postgres"] }
]
