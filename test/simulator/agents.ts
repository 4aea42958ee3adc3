/** What the agents do: random sessions and steps, inside each other, each told to the oracle. */
import { Effect } from "effect"
import { Guard } from "../../src/index.ts"
import { endingOf } from "./ending.ts"
import { runModelCall } from "./modelCalls.ts"
import { CONTENT } from "./oracle/oracle.ts"

const MAX_DEPTH = 3
const CENT = 1e7

export const policy = {
  version: 1,
  rules: [
    { id: "payments", tool: "pay", outcome: "ask" },
    { id: "no-fax", tool: "fax", outcome: "deny" }
  ]
}

const tens = (random, max) => random.int(0, max / 10) * 10

const sometimes = (random, share, make) => (random.chance(share) ? make() : undefined)

/** Some of a session's or a step's work, at once or in turn. */
const workIn = (world, process, session, outer, depth) => {
  const { random } = world
  const one = () =>
    Effect.suspend(() => {
      if (process.link.hasCrashed || world.isOver()) return Effect.void
      const nests = depth < MAX_DEPTH && random.chance(0.08)
      const run = nests ? runSession : random.chance(world.modelShare) ? runModelCall : runStep
      const work = run(world, process, session, outer, depth + 1)
      return Effect.exit(random.chance(0.05) ? Effect.timeout(work, tens(random, 300)) : work)
    })
  const length = outer ? random.int(1, 3) : random.int(1, depth === 0 ? 40 : 6)
  return Effect.forEach(Array.from({ length }), one, { concurrency: random.pick([1, 3, 40]), discard: true })
}

/** A tool call, a call of a model that has no price, or a call that declares its worst case. */
const declare = (world, step) => {
  const { random } = world
  const { session, name } = step
  if (random.chance(world.toolShare)) {
    const tool = random.pick(["read", "read", "pay", "fax"])
    step.kind = "tool"
    if (tool === "pay") step.order = random.int(1, 3)
    if (tool === "fax") step.mustBlock = "the policy denies it"
    return { tool, args: { text: CONTENT, order: step.order ?? name } }
  }
  if (!session.isCapped || !random.chance(0.02)) return {}
  Object.assign(step, { mustBlock: "its model has no price", max: 0, cost: 0 })
  return { maxUsd: undefined, model: "unheard-of", maxInputTokens: 10, maxOutputTokens: 10 }
}

const runStep = (world, process, session, outer, depth) => {
  const { random, oracle } = world
  const maxCents = random.int(0, 20)
  const nests = depth < MAX_DEPTH && random.chance(0.1)
  const cents = nests ? 0 : random.int(0, world.hasLiars && random.chance(0.05) ? 40 : maxCents)
  const timeout = sometimes(random, 0.1, () => tens(random, 200) + 5)
  const name = world.newName("step")
  const [max, cost] = [maxCents * CENT, cents * CENT]
  const step = { name, label: name, kind: "declared", process, session, outer, max, cost, timeout }
  const declared = declare(world, step)
  oracle.submitted(step)

  let given
  const operation = Effect.gen(function* () {
    if (process.link.hasCrashed) return yield* Effect.never
    oracle.served(step)
    oracle.billed(step, step.cost)
    yield* nests
      ? workIn(world, process, session, step, depth)
      : Effect.sleep(tens(random, random.chance(0.01) ? 5000 : world.maxCallMillis))
    if (!process.link.hasCrashed) oracle.worked(step)
    if (random.chance(0.1)) return yield* Effect.fail((given = new Error(CONTENT)))
    return (given = `${CONTENT} of ${name}`)
  })
  const usage = () => ({ usd: (step.reported = step.cost) / 1e9 })
  const endings = {
    onSuccess: (value) => ({ ending: "completed", isIntact: value === given }),
    onFailure: (error) => ({ ending: "failed", isIntact: error === given })
  }
  return Effect.onExit(Guard.step(operation, { name, maxUsd: maxCents / 100, usage, timeout, ...declared }), (exit) =>
    Effect.sync(() => process.link.hasCrashed || oracle.ended(step, endingOf(exit, endings)))
  )
}

const runSession = (world, process, parent, outer, depth) => {
  const { random, oracle } = world
  const limits = {
    usd: sometimes(random, 0.6, () => random.int(0, 300) / 100),
    steps: sometimes(random, 0.1, () => random.int(0, 20)),
    duration: sometimes(random, 0.2, () => tens(random, 2000) + 5)
  }
  const agent = sometimes(random, world.namedShare, () => random.pick(world.agents))
  const shared = sometimes(random, agent ? 0.3 : 0, () => ["team"])
  const circuit = sometimes(random, 0.1, () => ({
    maxFailures: 2,
    cooldown: 200,
    key: random.pick([undefined, "api"])
  }))
  const accounts = [...new Set([...(parent?.accounts ?? []), ...(agent ? [agent] : []), ...(shared ?? [])])]
  const session = {
    name: world.newName("session"),
    agent: agent ?? parent?.agent,
    isCapped: parent?.isCapped || accounts.length > 0 || limits.usd !== undefined,
    parent,
    accounts,
    limits,
    circuit
  }
  oracle.opening(session)

  const body = Effect.gen(function* () {
    oracle.opened(session)
    yield* workIn(world, process, session, outer, depth)
    const { spentUsd, heldUsd } = yield* Guard.summary
    if (!process.link.hasCrashed) oracle.summarised(session, { spentUsd, heldUsd })
  })
  const options = { agent, accounts: shared, limits, circuit, queueTimeout: random.pick([500, 10_000]) }
  return Guard.session(
    Effect.ensuring(
      body,
      Effect.sync(() => oracle.closed(session))
    ),
    options
  )
}

/** A process's workers run one session after another until the world is over. */
export const work = (world, process) => {
  const worker = Effect.gen(function* () {
    while (!world.isOver() && !process.link.hasCrashed) {
      const hasOpened = yield* Effect.isSuccess(runSession(world, process, undefined, undefined, 0))
      yield* Effect.sleep(hasOpened ? 10 : 200)
    }
  })
  return Effect.all(Array(world.random.int(world.maxWorkers / 4, world.maxWorkers)).fill(worker), {
    concurrency: "unbounded"
  })
}
