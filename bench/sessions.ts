/** Many sessions at once, and one that goes on and on. */
import { Breakwater, Guard } from "breakwater"
import { createShield } from "breakwater/promise"
import { Effect, Fiber, Latch } from "effect"
import { stepOptions, work } from "./pace.ts"
import { effectSteps, inEffectSession, microsEach, sessionOptions } from "./steps.ts"

const [FEW, MANY] = [100, 100_000]
const ALLOWED_KILOBYTES = 4
const STEPS = 300_000
const LONG_RUN = 2_000_000

const heapBytes = () => (globalThis.gc(), process.memoryUsage().heapUsed)

/** Each takes `count` sessions to where they wait, and gives a way to have each in turn make a step. */
const faces = {
  Effect: (count, measure) =>
    Effect.gen(function* () {
      const end = Latch.makeUnsafe()
      const contexts = []
      const body = Effect.contextWith((context) => (contexts.push(context), end.await))
      const fibers = []
      for (let each = 0; each < count; each++)
        fibers.push(yield* Effect.forkChild(Guard.session(body, sessionOptions), { startImmediately: true }))
      const step = (turn) =>
        Effect.runPromiseWith(contexts[turn % count])(Guard.step(Effect.promise(work), stepOptions))
      const result = yield* Effect.promise(() => measure(step))
      yield* Effect.andThen(end.open, Fiber.joinAll(fibers))
      return result
    }).pipe(Effect.provide(Breakwater.layerMemory), Effect.runPromise),
  Promise: async (count, measure) => {
    await using shield = createShield({ store: "memory" })
    const end = Promise.withResolvers()
    const sessions = []
    const body = (session) => (sessions.push(session), end.promise)
    const ended = Array.from({ length: count }, () => shield.session(sessionOptions, body))
    const result = await measure((turn) => sessions[turn % count].step(work, stepOptions))
    end.resolve()
    await Promise.all(ended)
    return result
  }
}

const measureMany = async (name, open) => {
  const figuresWith = (count) => {
    const before = heapBytes()
    return open(count, async (step) => {
      const run = async (steps) => {
        for (let turn = 0; turn < steps; turn++) await step(turn)
      }
      await run(MANY)
      return { bytes: (heapBytes() - before) / count, micros: await microsEach(run, STEPS) }
    })
  }
  const [few, many] = [await figuresWith(FEW), await figuresWith(MANY)]
  return [
    {
      measure: `${name}: heap for each of 100,000 sessions`,
      unit: "kB",
      ours: many.bytes / 1000,
      theirs: ALLOWED_KILOBYTES,
      baseline: "the heap allowed",
      target: "≤ 1"
    },
    {
      measure: `${name}: a step among them`,
      unit: "µs",
      ours: many.micros,
      theirs: few.micros,
      baseline: "among 100",
      target: "≤ 2"
    }
  ]
}

export const measureSessions = async () => [
  ...(await measureMany("Effect", faces.Effect)),
  ...(await measureMany("Promise", faces.Promise))
]

export const measureLongRun = () =>
  inEffectSession(
    Effect.gen(function* () {
      yield* effectSteps(LONG_RUN / 100)
      const before = heapBytes()
      yield* effectSteps(LONG_RUN)
      const measure = `Heap after ${LONG_RUN.toLocaleString("en")} steps in one session`
      return [
        {
          measure,
          unit: "MB",
          ours: heapBytes() / 1e6,
          theirs: before / 1e6,
          baseline: "before them",
          target: "about 1"
        }
      ]
    })
  )
