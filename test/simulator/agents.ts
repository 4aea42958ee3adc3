/** What the simulated agents do: random sessions and steps, inside each other, each told to the oracle. */
import { Effect } from "effect"
import { Guard } from "../../src/index.ts"
import { nowMillis } from "./machine.ts"
import { CONTENT } from "./oracle.ts"

const MAX_DEPTH = 3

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
      if (process.link.hasCrashed) return Effect.void
      const nests = depth < MAX_DEPTH && random.chance(0.08)
      const work = (nests ? runSession : runStep)(world, process, session, outer, depth + 1)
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
    if (tool === "pay") step.order = random.int(1, 3)
    if (tool === "fax") step.mustBlock = "the policy denies it"
    return { tool, args: { text: CONTENT, order: step.order ?? name } }
  }
  if (!session.isCapped || !random.chance(0.02)) return {}
  Object.assign(step, { mustBlock: "its model has no price", maxCents: 0, cents: 0 })
  return { maxUsd: undefined, model: "unheard-of", maxInputTokens: 10, maxOutputTokens: 10 }
}

const runStep = (world, process, session, outer, depth) => {
  const { random, oracle } = world
  const maxCents = random.int(0, 20)
  const nests = depth < MAX_DEPTH && random.chance(0.1)
  const cents = nests ? 0 : random.int(0, world.hasLiars && random.chance(0.05) ? 40 : maxCents)
  const timeout = sometimes(random, 0.1, () => tens(random, 200) + 5)
  const step = { name: `step ${oracle.steps.length}`, process, session, outer, maxCents, cents, timeout, inner: [] }
  const declared = declare(world, step)
  outer?.inner.push(step)
  for (const each of session.lineage) each.all.push(step)
  oracle.submitted(step)

  const operation = Effect.gen(function* () {
    if (process.link.hasCrashed) return yield* Effect.never
    oracle.served(step)
    yield* nests
      ? workIn(world, process, session, step, depth)
      : Effect.sleep(tens(random, random.chance(0.01) ? 5000 : world.maxCallMillis))
    if (!process.link.hasCrashed) oracle.answered(step)
    if (random.chance(0.1)) return yield* Effect.fail((step.error = new Error(CONTENT)))
    return (step.result = `${CONTENT} of ${step.name}`)
  })
  const usage = () => ({ usd: (step.reportedCents = step.cents) / 100 })
  const options = { name: step.name, maxUsd: maxCents / 100, usage, timeout, ...declared }
  return Effect.onExit(Guard.step(operation, options), (exit) =>
    Effect.sync(() => process.link.hasCrashed || oracle.ended(step, exit))
  )
}

export const runSession = (world, process, parent, outer, depth) => {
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
    name: `session ${world.sessions++}`,
    agent: agent ?? parent?.agent,
    isCapped: parent?.isCapped || accounts.length > 0 || limits.usd !== undefined,
    openedAtMillis: nowMillis(),
    parent,
    accounts,
    limits,
    circuit,
    billedCents: 0,
    all: [],
    outermost: []
  }
  session.lineage = [session, ...(parent?.lineage ?? [])]

  const body = Effect.gen(function* () {
    session.deadlineMillis = nowMillis() + (limits.duration ?? Infinity)
    yield* workIn(world, process, session, outer, depth)
    const summary = yield* Guard.summary
    if (!process.link.hasCrashed) oracle.summarised(session, summary)
  })
  const options = { agent, accounts: shared, limits, circuit, queueTimeout: random.pick([500, 10_000]) }
  return Guard.session(
    Effect.ensuring(
      body,
      Effect.sync(() => (session.hasEnded = true))
    ),
    options
  )
}
