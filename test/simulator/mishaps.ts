/** What happens to the agents: an operator's decisions, and accidents. */
import { Effect } from "effect"
import { Fleet } from "../../src/index.ts"

const MINUTE_MILLIS = 60_000

/** A gateway promises to know a repeat for ten minutes, so a request must not be made to arrive later than that. */
const jumpIn = ({ random, gateway }) => random.pick(gateway ? [0.02, 0.1] : [0.02, 0.1, 5, 60]) * MINUTE_MILLIS

export const persistently = (effect) => Effect.eventually(Effect.tapError(effect, () => Effect.sleep(100)))

const kill = ({ random, agents, oracle }) =>
  Effect.gen(function* () {
    const isOfAll = random.chance(0.3)
    const names = isOfAll ? [...agents, "team"] : [random.pick([...agents, "team"])]
    const switched = (phase) => names.forEach((name) => oracle.switched(name, phase))
    switched("killing")
    yield* isOfAll ? Fleet.killAll("simulated") : Fleet.kill(names[0], "simulated")
    switched("killed")
    yield* Effect.sleep(random.pick([0, 100, 1000]))
    switched("reviving")
    yield* persistently(isOfAll ? Fleet.reviveAll : Fleet.revive(names[0]))
    switched("alive")
  })

const outage = ({ random, links }) => {
  const struck = random.chance(0.3) ? links : [random.pick(links)]
  const set = (isDown) => struck.forEach((link) => Object.assign(link, { isDown, wasFaulty: true }))
  set(true)
  setTimeout(() => set(false), random.pick([50, 500, 5000]))
}

export const every = ({ random }, maxMillis, act) =>
  Effect.forever(
    Effect.suspend(() => Effect.andThen(Effect.sleep(random.int(1, maxMillis / 10) * 10), () => Effect.ignore(act())))
  )

export const mishaps = {
  kill,
  outage: (world) => Effect.sync(() => outage(world)),
  crash: (world) => Effect.sync(() => world.crash()),
  clockAhead: (world) => Effect.sync(() => world.jump(jumpIn(world))),
  /** It is put right after a while, or no request would ever expire. */
  clockBack: Effect.fnUntraced(function* (world) {
    world.jump(-jumpIn(world))
    yield* Effect.sleep(world.random.pick([100, 3000]))
    world.passLatest(0)
    yield* Effect.sleep(2000)
  })
}

/** A person, who leaves some requests to expire. */
export const answerRequests = ({ random, oracle }) =>
  Effect.flatMap(Fleet.approvals, (requests) =>
    Effect.forEach(requests, (request) => {
      if (random.chance(0.3)) return Effect.void
      if (random.chance(0.3)) return Fleet.reject(request.id)
      oracle.approved(request)
      return Fleet.approve(request.id)
    })
  )
