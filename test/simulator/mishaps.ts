/** What happens to the agents: an operator's decisions, and accidents. */
import { Effect } from "effect"
import { Fleet } from "../../src/index.ts"

const MINUTE_MILLIS = 60_000

const kill = ({ random, agents, oracle }) =>
  Effect.gen(function* () {
    const agent = random.pick([...agents, "team"])
    oracle.switched(agent, "killing")
    yield* Fleet.kill(agent, "simulated")
    oracle.switched(agent, "killed")
    yield* Effect.sleep(random.pick([0, 100, 1000]))
    oracle.switched(agent, "reviving")
    yield* Fleet.revive(agent)
    oracle.switched(agent, "alive")
  })

const outage = ({ random, links }) => {
  const struck = random.chance(0.3) ? links : [random.pick(links)]
  const set = (isDown) => struck.forEach((link) => Object.assign(link, { isDown, wasFaulty: true }))
  set(true)
  setTimeout(() => set(false), random.pick([50, 500, 5000]))
}

export const mishaps = {
  kill,
  outage: (world) => Effect.sync(() => outage(world)),
  crash: (world) => Effect.sync(() => world.crash()),
  clockAhead: (world) => Effect.sync(() => world.jump(world.random.pick([0.1, 5, 60]) * MINUTE_MILLIS)),
  clockBack: (world) => Effect.sync(() => world.jump(-world.random.pick([0.02, 5, 60]) * MINUTE_MILLIS))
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
