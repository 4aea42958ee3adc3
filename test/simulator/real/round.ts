/** One seed's run on a real PostgreSQL server: workers are killed, the server restarts, and then the oracle judges. */
import { fork } from "node:child_process"
import { generateKeyPairSync } from "node:crypto"
import { once } from "node:events"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { Effect, Fiber } from "effect"
import { Client } from "pg"
import { Fleet } from "../../../src/index.ts"
import { inSchema } from "../../support/postgres.ts"
import { answerRequests, every, mishaps, persistently } from "../mishaps.ts"
import { Oracle } from "../oracle/oracle.ts"
import { LEASE_MILLIS } from "../settings.ts"
import { replay } from "./journal.ts"
import { joinWorld } from "./process.ts"

const HOUR_MILLIS = 3_600_000
const WORKERS = 3
const WIND_DOWN = "3 minutes"

const signingKey = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" })

const query = async (url, sql) => {
  const client = await new Client(url).connect()
  return client
    .query(sql)
    .then(({ rows }) => rows)
    .finally(() => client.end())
}

const startWorker = async (round, number) => {
  const child = fork(new URL("worker.ts", import.meta.url), [JSON.stringify({ ...round, number })])
  const exited = once(child, "exit")
  await Promise.race([once(child, "message"), exited])
  return { name: `process ${number}`, child, exited }
}

/** Gives the accounts as they are once every process has ended. */
const operate = Effect.fnUntraced(function* (world, round, { cluster, seconds, count }) {
  const { random, oracle: journal } = world
  for (const [name, budget] of world.budgets) yield* persistently(Fleet.register(name, budget))

  let hired = 0
  const hire = () => startWorker(round, ++hired)
  const workers = yield* Effect.promise(() => Promise.all(Array.from({ length: WORKERS }, hire)))
  yield* Effect.addFinalizer(() => Effect.sync(() => workers.forEach(({ child }) => child.kill("SIGKILL"))))

  const killWorker = async () => {
    const [{ name, child, exited }] = workers.splice(random.int(0, WORKERS - 1), 1)
    child.kill("SIGKILL")
    const [code, signal] = await exited
    if (signal !== "SIGKILL") throw new Error(`A worker had already ended, with ${signal ?? code}.`)
    journal.crashed(name)
    count("workers killed")
    workers.push(await hire())
  }
  let restarts = 0
  const restartServer = async () => {
    const mode = restarts++ % 2 === 0 ? "immediate" : "fast"
    await cluster.stop(mode)
    await cluster.start()
    count(`${mode} restarts`)
  }
  /** Each happens at least twice, however slow the machine. */
  const untilTimeIsUp = Effect.fnUntraced(function* (maxPauseMillis, act) {
    const lastMillis = Date.now() + seconds * 1000
    for (let times = 0; times < 2 || Date.now() < lastMillis; times++) {
      yield* Effect.sleep(random.int(maxPauseMillis / 4, maxPauseMillis))
      yield* Effect.promise(act)
    }
  })

  const people = [every(world, 600, () => answerRequests(world)), every(world, 8000, () => mishaps.kill(world))]
  const background = yield* Effect.forkChild(Effect.all(people, { concurrency: "unbounded" }))
  const pauseMillis = Math.min(seconds * 500, 8000)
  yield* Effect.all([untilTimeIsUp(pauseMillis, killWorker), untilTimeIsUp(pauseMillis, restartServer)], {
    concurrency: "unbounded"
  })
  yield* Fiber.interrupt(background)

  for (const { child } of workers) child.send("stop")
  const exits = Effect.promise(() => Promise.all(workers.map(({ exited }) => exited)))
  for (const [code, signal] of yield* Effect.timeout(exits, WIND_DOWN))
    if (code !== 0) throw new Error(`A worker ended with ${signal ?? code}.`)
  yield* Effect.sleep(LEASE_MILLIS)
  yield* persistently(Fleet.approvals)
  const statuses = yield* persistently(Fleet.status)
  yield* persistently(Fleet.receipts({ limit: 1 }))
  return statuses
}, Effect.scoped)

/** The log is read first, so a step that started must have a hold that outlasted every restart. */
const judge = async (world, { store, journalPath }, statuses) => {
  const oracle = (world.oracle = new Oracle(world))
  const settledHour = () => Math.floor(world.nowMillis() / HOUR_MILLIS)
  Object.assign(world, { nowMillis: Date.now, settledHour, timerSlackMillis: Infinity })
  oracle.committed({
    receipts: await query(store, "SELECT id, leaf FROM breakwater_receipts WHERE leaf IS NOT NULL ORDER BY place"),
    records: await query(store, "SELECT record FROM breakwater_accounts"),
    items: await query(store, "SELECT name, record FROM breakwater_items")
  })
  for (const { id } of await query(store, "SELECT id FROM breakwater_queue")) oracle.log.queued.add(id)
  replay(journalPath, world)
  oracle.audited(statuses)
  return oracle
}

/** The journal of a round that broke a promise is kept. */
export const runRound = async (seed, { cluster, seconds, mutation }) => {
  const [folder, schema] = [mkdtempSync(join(tmpdir(), "breakwater-journal-")), `seed_${seed}`]
  await query(cluster.url, `CREATE SCHEMA ${schema}`)
  const store = inSchema(cluster.url, schema)
  const round = { seed, store, signingKey, mutation, journalPath: join(folder, "journal.jsonl") }
  const events = {}
  const count = (event) => (events[event] = (events[event] ?? 0) + 1)

  const { world, layer } = joinWorld(round, 0)
  const statuses = await Effect.runPromise(Effect.provide(operate(world, round, { cluster, seconds, count }), layer))
  const oracle = await judge(world, round, statuses)
  const faults = oracle.faults.map((fault) => ({ ...fault, journal: round.journalPath }))
  if (faults.length === 0) rmSync(folder, { recursive: true })
  await query(cluster.url, `DROP SCHEMA ${schema} CASCADE`)
  return { store: "postgres", oracle, events, faults }
}
