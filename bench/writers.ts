/** How steps a second grow with the number of writers, on a PostgreSQL that is 10 ms away. Each has one step in flight. */
import { fork } from "node:child_process"
import { generateKeyPairSync } from "node:crypto"
import { once } from "node:events"
import { createShield } from "breakwater/promise"
import { Client } from "pg"
import { findPostgres, inSchema, NO_POSTGRES } from "../test/support/postgres.ts"
import { stepOptions, work } from "./pace.ts"
import { limiterOn } from "./stores.ts"

const WRITERS = [1, 8, 32, 64]
const ROUND_TRIP_MILLIS = 10
/** PostgreSQL plans a statement afresh the first five times on each connection. */
const WARM_UP_STEPS = 20
const ROUND_MILLIS = 3000

const signingKey = generateKeyPairSync("ed25519").privateKey.export({ format: "pem", type: "pkcs8" })

/** Gives the steps a second. */
const rateOf = async (steps) => {
  const run = async (millis) => {
    const began = performance.now()
    let count = 0
    const writer = async (step) => {
      for (; performance.now() - began < millis; count++) await step()
    }
    await Promise.all(steps.map(writer))
    return (count * 1000) / (performance.now() - began)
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

export const measureWriters = async () => {
  await using server = await findPostgres()
  if (!server) return [{ measure: "Writers", skipped: NO_POSTGRES }]
  const { hostname, port } = new URL(server.url)
  const relay = fork(new URL("relay.ts", import.meta.url), [hostname, port || "5432", String(ROUND_TRIP_MILLIS)])
  const far = Object.assign(new URL(server.url), { host: `127.0.0.1:${(await once(relay, "message"))[0]}` })
  const schema = `bench_writers_${process.pid}`
  const store = inSchema(far.href, schema)
  const admin = await new Client(server.url).connect()
  await admin.query(`CREATE SCHEMA ${schema}`)

  const kinds = {
    "On their own accounts": { agentOf: (index) => `own-${index}`, target: "≥ 8" },
    "On one account": { agentOf: () => "hot", target: "≥ 3" }
  }
  const theirs = {}
  for (const count of WRITERS) theirs[count] = await peer(store, count)
  const rows = []
  for (const [kind, { agentOf, target }] of Object.entries(kinds)) {
    const rates = {}
    for (const count of WRITERS) {
      rates[count] = await ours(store, count, agentOf)
      rows.push({
        measure: `${kind}: steps of ${count}`,
        unit: "/s",
        ours: rates[count],
        theirs: theirs[count],
        baseline: "rate-limiter-flexible"
      })
    }
    rows.push({
      measure: `${kind}: steps of 32`,
      unit: "/s",
      ours: rates[32],
      theirs: rates[1],
      baseline: "one writer",
      target
    })
  }
  await admin.query(`DROP SCHEMA ${schema} CASCADE`)
  await admin.end()
  relay.disconnect()
  return rows
}
