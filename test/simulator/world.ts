/** One seed's run: a few processes on one store or behind one gateway, an operator, and the oracle. */
import { generateKeyPairSync } from "node:crypto"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { Cause, Clock as EffectClock, Context, Effect, Exit, Fiber, Layer, Logger, Scope } from "effect"
import { newKey } from "../../src/domain/access/key.ts"
import { serve } from "../../src/gateway/server.ts"
import { Clock, Fleet, Telemetry } from "../../src/index.ts"
import { effectClock } from "../../src/layers/clock.ts"
import { layerOf, layerOnStore } from "../../src/layers/sets.ts"
import { storeSettings } from "../../src/layers/settings.ts"
import { openSqlite } from "../../src/layers/sql/sqlite.ts"
import { memoryStore } from "../../src/layers/store/memory.ts"
import { seeded } from "../support/random.ts"
import { policy, runSession } from "./agents.ts"
import { makeLink, storeOver, watched } from "./link.ts"
import { boot, runUntil } from "./machine.ts"
import { answerRequests, mishaps } from "./mishaps.ts"
import { Oracle } from "./oracle.ts"
import { likePostgres } from "./postgres.ts"
import { addressOver } from "./wire.ts"

// Loaded now, since how long a load takes is not the seed's to say.
await import("../../src/layers/remote/layer.ts")

const HOUR_MILLIS = 3_600_000
const LEASE_MILLIS = 3000
const APPROVAL_MILLIS = 1500
const { privateKey } = generateKeyPairSync("ed25519")

/** Each seed turns on its own mix of troubles, so that no one of them drowns the others. */
const imagine = (random) => {
  const agents = ["ada", "bo", "cy"].slice(0, random.int(1, 3))
  const budgetOf = () => ({ usd: random.pick([1, 5, 20, 1000]), per: random.pick(["life", "hour", "hour"]) })
  const place = random.pick([...Array(13).fill("memory"), ...Array(4).fill("postgres"), "sqlite", "gateway", "gateway"])
  const namedShare = random.pick(place === "memory" ? [0, 0.1, 0.5, 1] : [0.5, 1])
  const maxLagMillis = random.pick([0, 0, 10, 40])
  return {
    random,
    agents,
    place,
    maxLagMillis,
    sessions: 0,
    links: [],
    processes: [],
    steps: namedShare === 0 ? 20_000 : place === "memory" ? 2000 : place === "postgres" ? 1000 : 400,
    budgets: new Map([...agents, "team"].map((name) => [name, budgetOf()])),
    faultShare: random.pick([0, 0, 0.02, 0.2]),
    slackMillis: maxLagMillis * 10,
    mishaps: Object.keys(mishaps).filter(() => random.chance(0.5)),
    namedShare,
    toolShare: random.pick([0, 0.05, 0.3]),
    maxCallMillis: random.pick([200, 200, 2000]),
    hasLiars: random.chance(0.15),
    waitsForApproval: random.chance(0.5)
  }
}

/** The wall clock is the TestClock's time, plus its jumps. */
const withWallClock = (world) => {
  let offsetMillis = Date.parse("2027-01-01T00:59:57Z")
  let latestMillis = 0
  const wallMillis = () => Date.now() + offsetMillis
  const hourOf = (millis) => millis - (millis % HOUR_MILLIS)
  return Object.assign(world, {
    wall: Effect.sync(wallMillis),
    jump: (millis) => {
      latestMillis = Math.max(latestMillis, wallMillis())
      offsetMillis += millis
    },
    /** Nothing while the clock is behind an hour that it has already been in. */
    settledHour: () => (hourOf(wallMillis()) >= hourOf(latestMillis) ? hourOf(wallMillis()) : undefined),
    passLatest: (millis) => world.jump(Math.max(0, latestMillis - wallMillis()) + millis)
  })
}

const openStore = Effect.fnUntraced(function* ({ place, wall, oracle }) {
  const onCommit = (changes) => oracle.committed(changes)
  if (place === "postgres") return likePostgres(watched(memoryStore(wall), onCommit))
  if (place !== "sqlite") return watched(memoryStore(wall), onCommit)
  const folder = mkdtempSync(join(tmpdir(), "breakwater-simulator-"))
  yield* Effect.addFinalizer(() => Effect.sync(() => rmSync(folder, { recursive: true })))
  return watched({ label: "SQLite", ...(yield* openSqlite(join(folder, "fleet.db"), wall)) }, onCommit)
})

/** Gives a function that starts one more process, on a link of its own. */
const openFleet = Effect.fnUntraced(function* (world) {
  const { random, oracle, wall } = world
  const store = yield* openStore(world)
  const approvals = { wait: world.waitsForApproval, expiresIn: APPROVAL_MILLIS }
  const settingsOf = (options) => ({
    ...storeSettings({ policy, approvals, storeTimeout: 1000, ...options }, privateKey),
    leaseMillis: LEASE_MILLIS
  })
  const newLink = () => world.links[world.links.push(makeLink(random, world)) - 1]
  const onStore = (link) => layerOnStore(settingsOf({ store: "memory" }), () => Effect.succeed(storeOver(link, store)))
  const build = (layer) =>
    Layer.build(
      Layer.provide(Layer.fresh(layer), [
        Layer.succeed(Clock, { ...effectClock, wallMillis: wall }),
        Layer.succeed(Telemetry, {
          enabled: random.chance(0.2),
          emit: (event) => oracle.heard(JSON.stringify(event), "an event")
        })
      ])
    )

  const admin = newKey({ role: "admin", accounts: [] }, 0)
  const gatewayLink = world.place === "gateway" ? newLink() : undefined
  if (gatewayLink)
    yield* Effect.provide(
      serve({ host: "127.0.0.1", port: 0, ownKeys: [admin.key] }),
      yield* build(onStore(gatewayLink))
    )

  return Effect.fnUntraced(function* () {
    const link = newLink()
    const layer = gatewayLink ? layerOf(settingsOf({ store: addressOver(link), apiKey: admin.secret })) : onStore(link)
    return { link, services: yield* build(layer), isTroubled: () => link.wasFaulty || gatewayLink?.wasFaulty }
  })
})

const every = (world, maxMillis, act) =>
  Effect.forever(
    Effect.suspend(() =>
      Effect.andThen(Effect.sleep(world.random.int(1, maxMillis / 10) * 10), () => Effect.ignore(act()))
    )
  )

/** A process's workers go on until the world has made its steps. */
const work = (world, process) => {
  const isOver = () => world.oracle.steps.length >= world.steps || process.link.hasCrashed
  const worker = Effect.gen(function* () {
    while (!isOver() && world.sessions < world.steps) {
      yield* Effect.ignore(runSession(world, process, undefined, undefined, 0))
      yield* Effect.sleep(10)
    }
  })
  const workers = Effect.all(Array(world.random.int(1, 4)).fill(worker), { concurrency: "unbounded" })
  return Effect.provide(workers, process.services)
}

const persistently = (effect) => Effect.eventually(Effect.tapError(effect, () => Effect.sleep(100)))

const live = Effect.fnUntraced(function* (world) {
  const { random, oracle, processes } = world
  const start = yield* openFleet(world)
  const operator = yield* start()
  const asOperator = Effect.provide(operator.services)
  for (const [name, budget] of world.budgets) yield* persistently(asOperator(Fleet.register(name, budget)))

  const hire = Effect.gen(function* () {
    const process = yield* start()
    processes.push(Object.assign(process, { fiber: yield* Effect.forkDetach(work(world, process)) }))
  })
  const running = () => processes.filter(({ link, fiber }) => !link.hasCrashed && !fiber.pollUnsafe())
  const fork = Effect.runForkWith(yield* Effect.context())
  world.crash = () => {
    if (running().length === 0) return
    const { link, fiber } = random.pick(running())
    link.hasCrashed = true
    fiber.interruptUnsafe()
    fork(hire)
  }
  for (let count = random.int(1, 3); count > 0; count--) yield* hire

  const troubles = world.mishaps.map((name) => every(world, 2000, () => mishaps[name](world)))
  const background = yield* Effect.forkChild(
    asOperator(Effect.all([every(world, 600, () => answerRequests(world)), ...troubles], { concurrency: "unbounded" }))
  )
  while (oracle.steps.length < world.steps && world.sessions < world.steps) yield* Effect.sleep(100)
  yield* Fiber.interrupt(background)
  for (const link of world.links) link.faultShare = 0
  world.faultShare = 0
  world.passLatest(0)
  while (running().length > 0) yield* Effect.sleep(100)
  for (const { link, fiber } of processes) if (!link.hasCrashed) yield* Fiber.join(fiber)

  // With the links healed, every process that lives writes what it owes. The others' leases run out.
  for (const { link, services } of processes)
    if (!link.hasCrashed) yield* persistently(Effect.provide(Fleet.status, services))
  yield* Effect.sleep(LEASE_MILLIS)
  world.passLatest(HOUR_MILLIS)
  yield* persistently(asOperator(Fleet.approvals))
  yield* persistently(asOperator(Fleet.receipts({ limit: 1 })))
  oracle.audited(yield* persistently(asOperator(Fleet.status)))
})

export const simulate = async (seed, fixed = {}) => {
  const clock = await boot(seeded(~seed))
  const world = withWallClock({ ...imagine(seeded(seed)), ...fixed })
  const oracle = (world.oracle = new Oracle(world))
  const logger = Logger.make(({ message }) => oracle.heard(String(message), "a log"))
  const scope = Scope.makeUnsafe()
  const context = Context.make(EffectClock.Clock, clock).pipe(
    Context.add(Logger.CurrentLoggers, new Set([logger])),
    Context.add(Scope.Scope, scope)
  )
  const finish = async (effect, what) => {
    const fiber = Effect.runForkWith(context)(effect)
    if (
      !(await runUntil(() => fiber.pollUnsafe() || (what === "the run" && oracle.faults.length > 0), 2 * HOUR_MILLIS))
    )
      oracle.stalled(what)
    const exit = fiber.pollUnsafe()
    if (exit && Exit.isFailure(exit)) oracle.faults.push({ promise: "no defect", message: Cause.pretty(exit.cause) })
  }
  await finish(live(world), "the run")
  await finish(Scope.close(scope, Exit.void), "closing")
  return {
    place: world.namedShare === 0 ? "no store" : world.place,
    steps: oracle.steps.length,
    faults: oracle.faults,
    endings: oracle.endings,
    digest: oracle.digest
  }
}
