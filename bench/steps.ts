/** What one step costs in memory, beside two stacks of libraries that do a part of its job. */
import { Breakwater, Guard } from "breakwater"
import { createShield } from "breakwater/promise"
import { circuitBreaker, ConsecutiveBreaker, handleAll, timeout, TimeoutStrategy, wrap } from "cockatiel"
import { Effect } from "effect"
import CircuitBreaker from "opossum"
import { RateLimiterMemory } from "rate-limiter-flexible"
import { middleRound, stepOptions, work } from "./pace.ts"

const STEPS_A_ROUND = 100_000
const HOUR_MILLIS = 3_600_000

export const sessionOptions = { limits: { usd: 1_000_000, duration: HOUR_MILLIS }, circuit: { maxFailures: 5 } }

export const microsEach = async (run, steps = STEPS_A_ROUND) => {
  const began = performance.now()
  await run(steps)
  return ((performance.now() - began) * 1000) / steps
}

/** Reserves before the call and gives back after it, as a budget does. */
const limited = (call) => {
  const limiter = new RateLimiterMemory({ points: Number.MAX_SAFE_INTEGER, duration: 0 })
  return async (steps) => {
    for (let step = 0; step < steps; step++) {
      await limiter.consume("agent", 50)
      await call()
      await limiter.reward("agent", 49)
    }
  }
}

export const effectSteps = (steps) =>
  Effect.gen(function* () {
    for (let step = 0; step < steps; step++) yield* Guard.step(Effect.promise(work), stepOptions)
  })

export const inEffectSession = (body) =>
  body.pipe(Guard.session(sessionOptions), Effect.provide(Breakwater.layerMemory), Effect.runPromise)

const promiseSteps = (shield, operation) => (steps) =>
  shield.session(sessionOptions, async (session) => {
    for (let step = 0; step < steps; step++) await session.step(operation, stepOptions)
  })

const compare = (ours, theirs) =>
  middleRound(
    () => microsEach(ours),
    () => microsEach(theirs)
  )

export const measureSteps = async () => {
  const opossum = new CircuitBreaker(work, { timeout: HOUR_MILLIS })
  const cockatiel = wrap(
    circuitBreaker(handleAll, { halfOpenAfter: 30_000, breaker: new ConsecutiveBreaker(5) }),
    timeout(HOUR_MILLIS, TimeoutStrategy.Aggressive)
  )
  await using shield = createShield({ store: "memory" })
  // The Effect face goes first: once an AsyncLocalStorage is in use, Node 22 slows every promise.
  const inEffect = await compare(
    (steps) => inEffectSession(effectSteps(steps)),
    limited(() => opossum.fire())
  )
  const withPromises = await compare(
    promiseSteps(shield, (signal) => work(signal)),
    limited(() => cockatiel.execute(({ signal }) => work(signal)))
  )
  opossum.shutdown()
  return [
    { measure: "Guard.step", unit: "µs", ...inEffect, baseline: "opossum and a limiter", target: "≤ 10" },
    { measure: "session.step", unit: "µs", ...withPromises, baseline: "cockatiel and a limiter" }
  ]
}
