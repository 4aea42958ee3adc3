/** How steps a second grow with the number of writers, on a PostgreSQL that is 10 ms away. Each has one step in flight. */
import { fork } from "node:child_process"
import { generateKeyPairSync } from "node:crypto"
import { once } from "node:events"
import { createShield } from "breakwater/promise"
import { Client } from "pg"
import { findPostgres, inSchema, NO_POSTGRES } from "../test/support/postgres.ts"
import { stepOptions, work } from "./pace.ts"
import { limiterOn } from "./stores.ts"

const WRITERS = [1, 2, 4, 8, 16, 32, 64]
const ROUND_TRIP_MILLIS = 10
/** PostgreSQL plans a statement afresh the first five times on each connection. */
const WARM_UP_STEPS = 20
const ROUND_MILLIS = 3000

const signingKey = generateKeyPairSync("ed25519").privateKey.export({ format: "pem", type: "pkcs8" })

/** Gives the steps a second, and this process's CPU time for each. */
const rateOf = async (steps) => {
  const run = async (millis) => {
    const [began, cpu] = [performance.now(), process.cpuUsage()]
    let count = 0
    const writer = async (step) => {
      for (; performance.now() - began < millis; count++) await step()
    }
    await Promise.all(steps.map(writer))
    const { user, system } = process.cpuUsage(cpu)
    return { rate: (count * 1000) / (performance.now() - began), cpuMillis: (user + system) / 1000 / count }
  }
  for (let round = 0; round < WARM_UP_STEPS; round++) await Promise.all(steps.map((step) => step()))
  return run(ROUND_MILLIS)
}

/** Each writer is a shield of its own, with its own connections, as a process would be. */
const ours = async (store, count, agentOf) => {
  await using stack = new AsyncDisposableStack()
  const writer = async (_, index) => {
    const shield = stack.use(createShield({ store, signingKey, storeTimeout: "30 seconds" }))
    await shield.register(agentOf(index), { usd: 1_000_000, per: "day" })
    const session = stack.use(await shield.open({ agent: agentOf(index) }))
    return () => session.step(work, stepOptions)
  }
  return await rateOf(await Promise.all(Array.from({ length: count }, writer)))
}

const peer = async (store, count) => {
  const clients = await Promise.all(Array.from({ length: count }, () => new Client(store).connect()))
  const steps = []
  for (const client of clients) steps.push(await limiterOn(client))
  const result = await rateOf(steps)
  await Promise.all(clients.map((client) => client.end()))
  return result
}

export const measureWriters = async (counts = WRITERS) => {
  await using server = await findPostgres()
  if (!server) return [{ measure: "Writers", result: NO_POSTGRES }]
  const { hostname, port } = new URL(server.url)
  const relay = fork(new URL("relay.ts", import.meta.url), [hostname, port || "5432", String(ROUND_TRIP_MILLIS)])
  const far = Object.assign(new URL(server.url), { host: `127.0.0.1:${(await once(relay, "message"))[0]}` })
  const schema = `bench_writers_${process.pid}`
  const store = inSchema(far.href, schema)
  const admin = await new Client(server.url).connect()
  await admin.query(`CREATE SCHEMA ${schema}`)

  const kinds = {
    "on their own accounts": {
      at32: "at least 8 times",
      run: (count) => ours(store, count, (index) => `own-${index}`)
    },
    "on one account": { at32: "at least 3 times", run: (count) => ours(store, count, () => "hot") },
    "of rate-limiter-flexible, on one key": { run: (count) => peer(store, count) }
  }
  const rows = []
  for (const [kind, { at32, run }] of Object.entries(kinds)) {
    let alone
    for (const count of counts) {
      const { rate, cpuMillis } = await run(count)
      alone ??= rate
      const result = `${(rate / alone).toFixed(1)} times (${Math.round(rate)} steps/s, ${cpuMillis.toFixed(2)} ms of CPU each)`
      rows.push({ measure: `Writers ${kind}: ${count}`, result, ...(count === 32 && at32 && { target: at32 }) })
    }
  }
  await admin.query(`DROP SCHEMA ${schema} CASCADE`)
  await admin.end()
  relay.disconnect()
  return rows
}
