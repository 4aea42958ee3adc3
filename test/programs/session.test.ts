import { describe, expect, it } from "@effect/vitest"
import { Breakwater, Budget, Clock, Guard } from "breakwater"
import { Duration, Effect, Fiber, Layer } from "effect"
import { TestClock } from "effect/testing"
import { defectOf, during, ending, inSession, nameOf, paid, start } from "../support/kernel.ts"

const tenSeconds = { limits: { usd: 1, duration: "10 seconds" } }
const stopAfter = (duration, options, body) => during(duration, Effect.flip(inSession(options, body)))

it.effect("never runs the body of a session that was cancelled while it was being opened", () =>
  Effect.gen(function* () {
    let hasRun = false
    const slow = Layer.effect(
      Budget,
      Budget.useSync((budget) => ({ ...budget, open: (...args) => Effect.delay(budget.open(...args), 100) }))
    )
    const session = Guard.session(Effect.sync(() => (hasRun = true))).pipe(
      Effect.provide(slow),
      Effect.provide(Breakwater.layerMemory)
    )
    const fiber = yield* Effect.forkChild(session)
    yield* TestClock.adjust(50)
    fiber.interruptUnsafe()
    yield* TestClock.adjust(100)
    expect([fiber.pollUnsafe()?._tag, hasRun]).toEqual(["Failure", false])
  })
)

describe("the deadline", () => {
  it.effect("cuts off a step in flight, aborts its signal and charges its hold", () =>
    Effect.gen(function* () {
      let signal
      const call = Effect.promise((given) => new Promise(() => (signal = given)))
      const error = yield* stopAfter("10 seconds", tenSeconds, function* () {
        yield* Guard.step(call, { name: "slow", maxUsd: 0.25 })
      })
      expect(error).toMatchObject({ _tag: "StepInterrupted", step: "slow", chargedUsd: 0.25 })
      expect(error.reason).toMatchObject({ _tag: "DurationLimitExceeded", scope: "session", maxMillis: 10_000 })
      expect(signal.aborted).toBe(true)
    })
  )

  it.effect("fails each step by how far it came, then ends a body that swallows the stops", () =>
    Effect.gen(function* () {
      const seen = []
      const note = (step) => Effect.map(ending(step), (word) => seen.push(word))
      const error = yield* stopAfter("10 seconds", tenSeconds, function* () {
        yield* Effect.all([note(paid(1, 0, Effect.never)), note(paid(1))], { concurrency: 2 })
        yield* note(Guard.step(Effect.void))
        yield* Effect.onInterrupt(Effect.never, () => Effect.sync(() => seen.push("body ended")))
      })
      expect(seen).toEqual([
        "StepInterrupted DurationLimitExceeded",
        "StepBlocked DurationLimitExceeded",
        "StepBlocked DurationLimitExceeded",
        "body ended"
      ])
      expect(error).toMatchObject({ _tag: "StepInterrupted", chargedUsd: 1 })
    })
  )

  it.effect("fails the session even if the body returns a fallback", () =>
    Effect.gen(function* () {
      const error = yield* stopAfter("10 seconds", tenSeconds, function* () {
        return yield* Effect.orElseSucceed(Guard.step(Effect.never), () => "half an answer")
      })
      expect(nameOf(error)).toBe("StepInterrupted DurationLimitExceeded")
    })
  )

  it.effect("ends a body whose many workers keep retrying", () =>
    Effect.gen(function* () {
      const worker = Effect.gen(function* () {
        while (true) yield* Effect.ignore(Guard.step(Effect.never))
      })
      const error = yield* stopAfter("10 seconds", tenSeconds, function* () {
        yield* Effect.replicateEffect(worker, 100, { concurrency: "unbounded" })
      })
      expect(nameOf(error)).toBe("StepInterrupted DurationLimitExceeded")
    })
  )

  it.effect("ends the body between steps", () =>
    Effect.gen(function* () {
      const error = yield* stopAfter("10 seconds", tenSeconds, function* () {
        yield* paid(0.1)
        yield* Effect.never
      })
      expect(error).toMatchObject({ _tag: "StepInterrupted", step: undefined, chargedUsd: 0 })
    })
  )

  it.effect("blocks the next step by the clock, even when the timer has had no chance to fire", () =>
    Effect.gen(function* () {
      let now = 0
      const time = Effect.sync(() => now)
      const clock = Layer.succeed(Clock, { wallMillis: time, monotonicMillis: time, sleep: () => Effect.never })
      const body = function* () {
        yield* Guard.step(Effect.sync(() => (now = 10_000)))
        yield* Guard.step(Effect.die("must not run"))
      }
      expect(yield* ending(inSession(tenSeconds, body, clock))).toBe("StepBlocked DurationLimitExceeded")
    })
  )

  it.effect("reaches into nested sessions, whose longer limit has no effect", () =>
    Effect.gen(function* () {
      const error = yield* stopAfter("10 seconds", tenSeconds, function* () {
        yield* Guard.session(paid(0.5, 0, paid(0.2, 0, Effect.never)), { limits: { duration: "1 hour" } })
      })
      expect(error).toMatchObject({ chargedUsd: 0.5, reason: { maxMillis: 10_000 } })
    })
  )

  it.effect("of a nested session leaves its parent running", () =>
    inSession(tenSeconds, function* () {
      const inner = Guard.session(paid(0.1, 0, Effect.never), { limits: { duration: Duration.seconds(1) } })
      expect(yield* during("1 second", ending(inner))).toBe("StepInterrupted DurationLimitExceeded")
      expect(yield* ending(paid(0.1))).toBe("ok")
    })
  )

  it.effect("leaves no timer behind", () =>
    Effect.gen(function* () {
      yield* inSession(tenSeconds, function* () {
        yield* Guard.step(Effect.yieldNow, { timeout: "5 seconds" })
      })
      expect(yield* Effect.clockWith((clock) => Effect.succeed(clock.stateUnsafe().sleeps))).toEqual([])
    })
  )
})

describe("a step's own time limit", () => {
  it.effect("cuts off that step alone", () =>
    inSession(tenSeconds, function* () {
      const error = yield* during("2 seconds", Effect.flip(Guard.step(Effect.never, { maxUsd: 0.1, timeout: 2000 })))
      expect(error).toMatchObject({ _tag: "StepInterrupted", chargedUsd: 0.1, reason: { scope: "step" } })
      expect(yield* ending(paid(0.1))).toBe("ok")
    })
  )

  it.effect("does not run while the step waits in line", () =>
    inSession(tenSeconds, function* () {
      yield* start(paid(1, 0, Effect.sleep("5 seconds")))
      const step = Guard.step(Effect.sleep("1 second"), { maxUsd: 1, timeout: "2 seconds" })
      expect(yield* during("7 seconds", ending(step))).toBe("ok")
    })
  )

  it.effect("blocks when it is zero", () =>
    inSession({}, function* () {
      expect(yield* ending(Guard.step(Effect.void, { timeout: 0 }))).toBe("StepBlocked DurationLimitExceeded")
    })
  )
})

describe("sessions", () => {
  it.effect("that run at once cannot see each other", () =>
    Effect.gen(function* () {
      const spend = (usd) =>
        Guard.session(Effect.andThen(paid(usd, usd, Effect.yieldNow), Guard.summary), { limits: { usd: 1, steps: 1 } })
      const summaries = yield* Effect.all([spend(0.9), spend(0.8)], { concurrency: 2 })
      expect(summaries.map((summary) => summary.spentUsd)).toEqual([0.9, 0.8])
    }).pipe(Effect.provide(Breakwater.layerMemory))
  )

  it.effect("that are nested spend from their ancestors, and can only tighten", () =>
    inSession({ limits: { usd: 1 } }, function* () {
      const under = (usd, step) => ending(step.pipe(Guard.session({ limits: { usd } })))
      expect(yield* under(0.1, paid(0.2))).toBe("StepBlocked BudgetExceeded")
      expect(yield* under(100, paid(0.7))).toBe("ok")
      expect(yield* under(100, paid(0.7))).toBe("StepBlocked BudgetExceeded")
      expect(yield* Guard.summary).toMatchObject({ spentUsd: 0.7, blocked: 2, started: 1, completed: 1 })
    })
  )

  it.effect("end the fibers forked in them, and settle their steps", () =>
    inSession({}, function* () {
      const forks = [Effect.forkChild, Effect.forkScoped, Effect.forkDetach]
      const forking = Effect.forEach(forks, (fork) => fork(paid(0.1, 0, Effect.never), { startImmediately: true }))
      const fibers = yield* Guard.session(forking)
      expect(fibers.map((fiber) => fiber.pollUnsafe()?._tag)).toEqual(["Failure", "Failure", "Failure"])
      expect(yield* Guard.summary).toMatchObject({ interrupted: 3, heldUsd: 0, unconfirmedUsd: 0.3 })
    })
  )

  it.effect("block a step from a detached fiber that outlives them", () =>
    inSession({}, function* () {
      const late = yield* Guard.session(Effect.forkDetach(Effect.delay(ending(paid(0.1)), "1 second")))
      yield* TestClock.adjust("1 second")
      expect(yield* Fiber.join(late)).toBe("StepBlocked SessionEnded")
    })
  )

  it.effect("let a finalizer take a step", () =>
    inSession({}, function* () {
      yield* Guard.session(Effect.addFinalizer(() => Effect.orDie(paid(0.1))))
      expect((yield* Guard.summary).spentUsd).toBe(0.1)
    })
  )

  it.effect("refuse to nest without end", () =>
    inSession({}, function* () {
      const deeper = Effect.suspend(() => Guard.session(Guard.step(deeper)))
      expect((yield* defectOf(deeper)).message).toContain("at most 200 deep")
    })
  )

  it.effect.each([
    [{ limits: { usd: Number.NaN } }, "limits.usd must be a number of dollars, zero or more, not NaN"],
    [{ limits: { usd: null } }, "limits.usd must be a number of dollars, zero or more, not null"],
    [{ limits: { tokens: -1 } }, "limits.tokens must be a whole number, zero or more, not -1"],
    [{ limits: { steps: 1.5 } }, "limits.steps must be"],
    [{ limits: { duration: Number.NaN } }, "limits.duration must be"],
    [{ limits: { duration: "-5 seconds" } }, "limits.duration must be"],
    [{ limits: { duration: { secs: 5 } } }, "limits.duration must be"],
    [
      { limits: { dollars: 1 } },
      "limits.dollars is not an option. The options are usd, tokens, modelCalls, steps, duration"
    ],
    [{ limits: 5 }, "limits must be an object, not 5"],
    [{ limits: Promise.resolve({ usd: 1 }) }, "limits must be an object, not this Promise"],
    [{ limits: new Map([["usd", 1]]) }, "limits must be an object, not this Map"],
    [{ usd: 1 }, "usd is not an option"],
    [{ detector: { cycleLength: 2 } }, "detector.cycleLength has no effect without detector.maxLoops"],
    [{ circuit: { maxFailures: 0 } }, "circuit.maxFailures must be"],
    [{ alertAt: 80 }, "alertAt must be a number above 0 and at most 1, not 80"]
  ])("refuse the options %j by name", ([options, message]) =>
    Effect.gen(function* () {
      const defect = yield* defectOf(Effect.provide(Guard.session(Effect.void, options), Breakwater.layerMemory))
      expect(defect).toMatchObject({ _tag: "InvalidOptions", message: expect.stringContaining(message) })
    })
  )
})
