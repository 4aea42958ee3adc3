/**
 * Random trees of sessions and steps, with failures, timeouts, deadlines and interruptions, against the promises.
 *
 * @module-tag stress
 */
import { expect, it } from "@effect/vitest"
import { Breakwater, Budget, Fleet, Guard } from "breakwater"
import { Cause, Effect, Exit, Layer } from "effect"
import { TestClock } from "effect/testing"
import { nameOf, start } from "../support/kernel.ts"
import { seeded } from "../support/random.ts"

const SEEDS = 400
const NANO_PER_CENT = 1e7

const growStep = (random, depth) => {
  const maxCents = random.chance(0.2) ? undefined : random.int(0, 40)
  return {
    kind: "step",
    maxCents,
    cents: random.int(0, maxCents ?? 0),
    millis: random.int(0, 50),
    fails: random.chance(0.15),
    timeout: random.chance(0.15) ? random.int(1, 60) : undefined,
    children: random.chance(0.3) ? growChildren(random, depth + 1) : []
  }
}

const growSession = (random, depth) => ({
  kind: "session",
  limits: {
    usd: depth === 0 || random.chance(0.7) ? random.int(0, depth === 0 ? 300 : 100) / 100 : undefined,
    steps: random.chance(0.2) ? random.int(0, 10) : undefined,
    modelCalls: random.chance(0.2) ? random.int(1, 5) : undefined,
    duration: random.chance(0.2) ? random.int(1, 200) : undefined
  },
  circuit: random.chance(0.2) ? { maxFailures: 2, cooldown: 20, key: random.pick([undefined, "shared"]) } : undefined,
  children: growChildren(random, depth + 1)
})

const growChildren = (random, depth) =>
  Array.from({ length: depth > 4 ? 0 : random.int(1, 9 - depth) }, () => ({
    ...(random.chance(0.25) ? growSession : growStep)(random, depth),
    delay: random.chance(0.5) ? 0 : random.int(1, 80),
    cancelAfter: random.chance(0.1) ? random.int(0, 60) : undefined,
    launch: random.pick(["await", "await", "await", "await", "await", "await", "fork", "detach"])
  }))

/** Wraps the real Budget to watch every hold, and every account after each change. On odd seeds it is slow as well. */
const watchedBudget = (seed, holds, faults) =>
  Layer.effect(
    Budget,
    Budget.useSync((budget) => {
      const lag = seed % 2 === 1 ? Effect.yieldNow : Effect.void
      const audit = (account) =>
        Effect.map(budget.balances(account), (balances) => {
          for (const { limits, tally } of balances) {
            for (const [dimension, max] of Object.entries(limits)) {
              const { committed, spent } = tally
              if (committed[dimension] > max) faults.push(`${dimension} passed its cap`)
              if (spent[dimension] < 0 || spent[dimension] > committed[dimension])
                faults.push(`${dimension} is out of range`)
            }
          }
        })
      const accounts = new Map()
      return {
        ...budget,
        reserve: (request, options) =>
          lag.pipe(
            Effect.andThen(budget.reserve(request, options)),
            Effect.tap(Effect.sync(() => (holds.set(request.id, 0), accounts.set(request.id, request.account)))),
            Effect.tap(audit(request.account)),
            Effect.tap(lag)
          ),
        settle: (id, charge) =>
          lag.pipe(
            Effect.andThen(budget.settle(id, charge)),
            Effect.tap(Effect.sync(() => holds.set(id, holds.get(id) + 1))),
            Effect.tap(audit(accounts.get(id)))
          )
      }
    })
  )

/** Runs a tree, noting on each step's node what really happened to it. */
const perform = (node, name, faults, endings) => {
  const children = Effect.forEach(
    node.children,
    (child, index) => {
      const work = Effect.delay(perform(child, `${name}.${index}`, faults, endings), child.delay)
      const run = Effect.exit(child.cancelAfter === undefined ? work : Effect.timeout(work, child.cancelAfter))
      // What a detached fiber spends after its step has ended is not that step's, which `owedCents` does not model.
      if (child.launch === "detach" && name === "root") return Effect.forkDetach(run)
      return child.launch === "fork" ? Effect.forkChild(run) : run
    },
    { concurrency: "unbounded" }
  )
  // With no time limit on the line, a deadlock shows as a run that never ends.
  if (node.kind === "session")
    return Guard.session(children, {
      agent: node.agent,
      limits: node.agent ? { ...node.limits, usd: undefined } : node.limits,
      circuit: node.circuit,
      queueTimeout: Infinity
    })

  const operation = Effect.gen(function* () {
    node.ran = true
    yield* children
    yield* Effect.sleep(node.millis)
    if (node.fails) return yield* Effect.fail("boom")
  })
  const usage = () => {
    node.reported = true
    return { usd: node.cents / 100 }
  }
  const cost = node.maxCents === undefined ? {} : { maxUsd: node.maxCents / 100, usage }
  return Effect.onExit(Guard.step(operation, { name, timeout: node.timeout, ...cost }), (exit) =>
    Effect.sync(() => {
      if (Exit.isSuccess(exit) || Cause.hasInterruptsOnly(exit.cause)) return
      const error = Cause.squash(exit.cause)
      endings.add(nameOf(error))
      if (error._tag === "StepBlocked" ? node.ran : !node.ran)
        faults.push(`${name} was wrongly called ${nameOf(error)}`)
      if (error !== "boom" && !["StepBlocked", "StepInterrupted"].includes(error._tag)) faults.push(`${name}: ${error}`)
    })
  )
}

/** The bill by the design's words, worked out with no help from the ledger. */
const owedCents = (node) => {
  const inside = node.children.reduce((sum, child) => sum + owedCents(child), 0)
  if (node.kind === "session") return inside
  return node.ran ? Math.max(inside, node.reported ? node.cents : (node.maxCents ?? 0)) : 0
}

const overspent = (node) => owedCents(node) / 100 > (node.limits?.usd ?? Infinity) || node.children.some(overspent)

const ranCount = (node) => node.children.reduce((sum, child) => sum + ranCount(child), node.ran ? 1 : 0)

/** Turns most sessions' dollar limits into agents' budgets, whose names are in no order. */
const nameAgents = (node, random) => {
  const isAgent = node.kind === "session" && random.chance(0.7)
  if (isAgent) node.agent = `agent-${random.int(0, 1e9)}`
  return [...(isAgent ? [node] : []), ...node.children.flatMap((child) => nameAgents(child, random))]
}

it.effect.each(["sessions", "agents"])(`keeps its promises on ${SEEDS} random trees of %s`, (kind) =>
  Effect.gen(function* () {
    const endings = new Set()
    for (let seed = 1; seed <= SEEDS; seed++) {
      const tree = growSession(seeded(seed), 0)
      const agents = kind === "agents" ? nameAgents(tree, seeded(seed)) : []
      const [holds, faults] = [new Map(), []]
      let statuses
      const fiber = yield* start(
        Effect.forEach(agents, ({ agent, limits }) => Fleet.register(agent, { usd: limits?.usd })).pipe(
          Effect.andThen(Effect.exit(perform(tree, "root", faults, endings))),
          Effect.andThen(Guard.summary),
          Guard.session(),
          Effect.tap(
            Effect.map(
              Effect.forEach(agents, ({ agent }) => Fleet.statusOf(agent)),
              (all) => (statuses = all)
            )
          ),
          Effect.provide(watchedBudget(seed, holds, faults)),
          Effect.provide(Breakwater.layerMemory)
        )
      )
      for (let round = 0; round < 200 && !fiber.pollUnsafe(); round++) yield* TestClock.adjust("1 second")

      const summary = fiber.pollUnsafe()?.value
      expect(summary, `seed ${seed} deadlocked`).toBeDefined()
      expect(faults, `seed ${seed}`).toEqual([])
      expect(overspent(tree), `seed ${seed} was billed over a cap`).toBe(false)
      expect(
        [...holds.values()].filter((ends) => ends !== 1),
        `seed ${seed}: holds that did not end once`
      ).toEqual([])
      expect(summary, `seed ${seed}`).toMatchObject({
        heldUsd: 0,
        spentUsd: (owedCents(tree) * NANO_PER_CENT) / 1e9,
        started: ranCount(tree),
        overruns: 0
      })
      expect(statuses, `seed ${seed}`).toMatchObject(
        agents.map((node) => ({ spentUsd: (owedCents(node) * NANO_PER_CENT) / 1e9, heldUsd: 0, running: 0 }))
      )
      expect(summary.completed + summary.failed + summary.interrupted, `seed ${seed}`).toBe(summary.started)
    }

    // The trees are only evidence if they reach every way of ending.
    expect([...endings]).toEqual(
      expect.arrayContaining([
        "boom",
        "StepBlocked BudgetExceeded",
        "StepBlocked BudgetContended",
        "StepBlocked StepLimitExceeded",
        "StepBlocked CircuitOpen",
        "StepBlocked DurationLimitExceeded",
        "StepInterrupted DurationLimitExceeded",
        "StepInterrupted SessionEnded"
      ])
    )
  })
)
