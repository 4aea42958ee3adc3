/** One seed's run: a few processes on one store or behind one gateway, an operator, and the oracle. */
import { Cause, Context, Effect, Exit, Fiber, Scope } from "effect"
import { Fleet } from "../../src/index.ts"
import { seeded } from "../support/random.ts"
import { work } from "./agents.ts"
import { openFleet } from "./fleet.ts"
import { boot, runUntil } from "./machine.ts"
import { answerRequests, every, mishaps, persistently } from "./mishaps.ts"
import { forgetAddresses } from "./network.ts"
import { Oracle } from "./oracle/oracle.ts"
import { imagineWork, LEASE_MILLIS } from "./settings.ts"

const HOUR_MILLIS = 3_600_000

export const stores = ["memory", "sqlite", "postgres-model", "gateway", "crashing-gateway"]

const imagine = (random, fixedStore) => {
  const drawn = random.pick(["memory", ...stores])
  const store = fixedStore ?? drawn
  const work = imagineWork(random)
  return {
    ...work,
    random,
    store,
    namedShare: random.pick(store === "memory" ? [0, 0.1, 0.5, 1] : [work.namedShare]),
    faultShare: random.pick([0, 0, 0.02, 0.2]),
    mishaps: Object.keys(mishaps).filter(() => random.chance(0.5))
  }
}

const withState = (world) => {
  const made = { step: 0, session: 0, "proxied session": 0 }
  const events = {}
  return Object.assign(world, {
    links: [],
    proxied: new Map(),
    events,
    count: (event) => (events[event] = (events[event] ?? 0) + 1),
    newName: (noun) => `${noun} ${made[noun]++}`,
    isOver: () => made.step >= world.steps || made.session >= world.steps,
    nowMillis: () => Date.now(),
    timerSlackMillis: 0
  })
}

/** The wall clock is the machine's time, plus its jumps. */
const withWallClock = (world) => {
  let offsetMillis = Date.parse("2027-01-01T00:59:57Z")
  let latestMillis = 0
  const wallMillis = () => Date.now() + offsetMillis
  const hourOf = (millis) => Math.floor(millis / HOUR_MILLIS)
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

const live = Effect.fnUntraced(function* (world) {
  const { random, oracle } = world
  const start = yield* openFleet(world)
  const operator = yield* start()
  for (const [name, budget] of world.budgets) yield* persistently(operator.run(Fleet.register(name, budget)))

  const processes = []
  const hire = Effect.gen(function* () {
    const process = yield* start()
    processes.push(Object.assign(process, { fiber: yield* Effect.forkDetach(process.run(work(world, process))) }))
  })
  const alive = () => processes.filter(({ link }) => !link.hasCrashed)
  const running = () => alive().filter(({ fiber }) => !fiber.pollUnsafe())
  const fork = Effect.runForkWith(yield* Effect.context())
  world.crash = () => {
    if (running().length === 0) return
    const { crash, fiber } = random.pick(running())
    world.count("process crashes")
    crash()
    fiber.interruptUnsafe()
    fork(hire)
  }
  for (let count = random.int(1, 3); count > 0; count--) yield* hire

  const troubles = world.mishaps.map((name) => operator.run(every(world, 2000, () => mishaps[name](world))))
  troubles.push(operator.run(every(world, 600, () => answerRequests(world))))
  if (world.store === "crashing-gateway") troubles.push(every(world, 2000, () => world.gateway.crash))
  const background = yield* Effect.forkChild(Effect.all(troubles, { concurrency: "unbounded" }))
  while (!world.isOver() && running().length > 0) yield* Effect.sleep(100)
  // The last steps to be made get their share of trouble too.
  yield* Effect.sleep(1000)
  yield* Fiber.interrupt(background)
  for (const link of world.links) link.faultShare = 0
  world.faultShare = 0
  world.passLatest(0)
  while (running().length > 0 || world.callsInFlight.size > 0) yield* Effect.sleep(100)
  for (const { fiber } of alive()) yield* Fiber.join(fiber)

  // With the links healed, every process that lives writes what it owes. The others' leases run out.
  yield* Effect.sleep(100)
  for (const { run } of [...alive(), ...(world.gateway ? [world.gateway.process] : [])])
    yield* persistently(run(Fleet.status))
  yield* Effect.sleep(LEASE_MILLIS)
  world.passLatest(HOUR_MILLIS)
  yield* persistently(operator.run(Fleet.approvals))
  yield* persistently(operator.run(Fleet.receipts({ limit: 1 })))
  oracle.audited(yield* persistently(operator.run(Fleet.status)))
})

export const simulate = async (seed, fixed = {}) => {
  await boot(seeded(~seed))
  forgetAddresses()
  const world = withWallClock(withState({ ...imagine(seeded(seed), fixed.store), ...fixed }))
  const oracle = (world.oracle = new Oracle(world))
  // Some of the guard's fibers have no context, so a logger would not hear them.
  console.log = (...parts) => oracle.heard(parts.join(" "), "a log")
  const scope = Scope.makeUnsafe()
  const context = Context.make(Scope.Scope, scope)
  const finish = async (effect, what) => {
    const fiber = Effect.runForkWith(context)(effect)
    const isDone = () => fiber.pollUnsafe() || (what === "the run" && oracle.faults.length > 0)
    if (!(await runUntil(isDone, HOUR_MILLIS / 4))) oracle.stalled(what)
    const exit = fiber.pollUnsafe()
    if (exit && Exit.isFailure(exit)) oracle.faults.push({ promise: "no defect", message: Cause.pretty(exit.cause) })
    return fiber
  }
  const run = await finish(live(world), "the run")
  const faults = [...oracle.faults]
  await finish(Effect.andThen(Fiber.interrupt(run), Scope.close(scope, Exit.void)), "closing")
  return { ...world, faults: faults.length > 0 ? faults : oracle.faults }
}
