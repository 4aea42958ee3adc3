import { describe, expect, it } from "@effect/vitest"
import { Fleet, Guard } from "breakwater"
import { Clock, Effect, Fiber } from "effect"
import { TestClock } from "effect/testing"
import { during, ending, inSession, paid, start, tally } from "../support/kernel.ts"

const capped = { limits: { usd: 1 } }
const second = Effect.sleep("1 second")
const burst = (size, step) =>
  during("1 hour", Effect.map(Effect.replicateEffect(ending(step), size, { concurrency: "unbounded" }), tally))

describe("a burst of 500 steps that declare $0.05 under a $1 cap", () => {
  it.effect("runs exactly 20 if each costs $0.05", () =>
    inSession(capped, function* () {
      expect(yield* burst(500, paid(0.05, 0.05, second))).toEqual({ ok: 20, "StepBlocked BudgetExceeded": 480 })
      expect(yield* Guard.summary).toMatchObject({ started: 20, spentUsd: 1, heldUsd: 0 })
    })
  )

  it.effect("runs all 500 if each costs $0.001", () =>
    inSession(capped, function* () {
      expect(yield* burst(500, paid(0.05, 0.001, second))).toEqual({ ok: 500 })
      expect(yield* Guard.summary).toMatchObject({ started: 500, spentUsd: 0.5, heldUsd: 0 })
    })
  )

  it.effect("does the same when each step has a session of its own, or a free step is around them all", () =>
    inSession(capped, function* () {
      const step = Guard.session(paid(0.05, 0.001, second), { limits: { usd: 0.1 } })
      expect(yield* Guard.step(burst(500, step))).toEqual({ ok: 500 })
    })
  )
})

describe("the line", () => {
  it.effect("is first come first served, so small steps cannot starve a large one", () =>
    inSession(capped, function* () {
      const order = []
      const step = (name, maxUsd) =>
        paid(
          maxUsd,
          0,
          Effect.andThen(
            Effect.sync(() => order.push(name)),
            second
          )
        )
      const steps = [
        step("first", 0.6),
        step("large", 0.9),
        step("small", 0.2),
        Guard.step(Effect.sync(() => order.push("free")))
      ]
      yield* during("1 minute", Effect.all(steps, { concurrency: "unbounded" }))
      expect(order).toEqual(["first", "free", "large", "small"])
    })
  )

  it.effect("lets a small step pass a large one that waits, if there is room for it", () =>
    inSession(capped, function* () {
      yield* start(paid(0.5, 0, Effect.sleep("1 minute")))
      const large = yield* start(ending(paid(0.6)))
      expect(yield* ending(paid(0.01))).toBe("ok")
      expect(large.pollUnsafe()).toBeUndefined()
      expect(yield* during("1 minute", Fiber.join(large))).toBe("ok")
    })
  )

  it.effect.each([[{ limits: { usd: 1 } }], [{ agent: "a" }]])(
    "starts the large step when the older holds end, however many small ones pass it: %j",
    ([options]) =>
      inSession({}, function* () {
        yield* Fleet.register("a", { usd: 1 })
        const session = yield* Guard.open(options)
        let passed = 0
        const small = paid(
          0.15,
          0,
          Effect.andThen(
            Effect.sleep("7 seconds"),
            Effect.sync(() => passed++)
          )
        )
        yield* start(session.run(paid(0.5, 0, Effect.sleep("1 minute"))))
        const large = yield* start(session.run(paid(0.6, 0, Clock.currentTimeMillis)))
        for (let i = 0; i < 10; i++) yield* start(session.run(Effect.forever(small)))
        expect(yield* during("61 seconds", Fiber.join(large))).toBe(60_000)
        expect(passed).toBe(16)
      })
  )

  it.effect("times a large step out behind a stuck hold, though small ones keep passing it", () =>
    inSession({ ...capped, queueTimeout: "30 seconds" }, function* () {
      yield* start(paid(0.5, 0, Effect.never))
      const large = yield* start(ending(paid(0.6)))
      yield* start(Effect.forever(paid(0.01, 0, second)))
      expect(yield* during("30 seconds", Fiber.join(large))).toBe("StepBlocked BudgetContended")
    })
  )

  it.effect("refuses at once a step that could never fit", () =>
    inSession(capped, function* () {
      yield* start(paid(1, 1, Effect.never))
      yield* start(paid(1))
      expect(yield* ending(paid(1.01))).toBe("StepBlocked BudgetExceeded")
    })
  )

  it.effect("refuses at once when the steps or model calls are used up by steps in flight", () =>
    inSession({ limits: { steps: 2, modelCalls: 1 } }, function* () {
      const call = Guard.step(Effect.never, { model: "gpt-4o" })
      yield* start(call)
      expect(yield* ending(call)).toBe("StepBlocked BudgetExceeded")
      yield* start(Guard.step(Effect.never))
      expect(yield* ending(Guard.step(Effect.void))).toBe("StepBlocked StepLimitExceeded")
    })
  )

  it.effect("gives up when it stands still, however many free steps end meanwhile", () =>
    inSession({ ...capped, queueTimeout: "10 seconds" }, function* () {
      yield* start(paid(0.8, 0, Effect.never))
      yield* start(Effect.forever(Guard.step(second)))
      const waiting = yield* Effect.forEach([1, 2, 3], () => start(Effect.flip(paid(0.5))))
      yield* TestClock.adjust("9 seconds")
      expect(waiting.map((fiber) => fiber.pollUnsafe())).toEqual([undefined, undefined, undefined])
      yield* TestClock.adjust("1 second")
      for (const error of yield* Fiber.joinAll(waiting)) {
        expect(error.reason).toMatchObject({ _tag: "BudgetContended", held: 0.8, needed: 0.5, stalledMillis: 10_000 })
      }
    })
  )

  it.effect("lets a step wait far longer than the timeout as long as it moves", () =>
    inSession({ ...capped, queueTimeout: "2 seconds" }, function* () {
      expect(yield* burst(100, paid(1, 0, second))).toEqual({ ok: 100 })
    })
  )

  it.effect("charges nothing to a step that is interrupted while it waits, and lets the next through", () =>
    inSession(capped, function* () {
      yield* start(paid(0.6, 0, Effect.never))
      const large = yield* start(paid(0.9))
      const small = yield* start(ending(paid(0.3)))
      yield* Fiber.interrupt(large)
      expect(yield* Fiber.join(small)).toBe("ok")
      expect(yield* Guard.summary).toMatchObject({ started: 2, spentUsd: 0.3, heldUsd: 0.6, steps: 2 })
    })
  )

  it.effect("of a full nested session does not hold up its siblings", () =>
    inSession(capped, function* () {
      const stuck = Effect.all([paid(0.1, 0, Effect.never), paid(0.1)], { concurrency: 2 })
      yield* start(Guard.session(stuck, { limits: { usd: 0.1 } }))
      expect(yield* ending(Guard.session(paid(0.5)))).toBe("ok")
    })
  )

  it.effect("refuses five thousand waiting steps without running out of stack", () =>
    inSession(capped, function* () {
      expect(yield* burst(5001, paid(1, 1, second))).toEqual({ ok: 1, "StepBlocked BudgetExceeded": 5000 })
    })
  )
})

describe("nested steps", () => {
  it.effect("draw on the enclosing hold first", () =>
    inSession(capped, function* () {
      const inside = yield* paid(1, 0, paid(0.4, 0.3, paid(0.2, 0.1, Guard.summary)))
      expect(inside.heldUsd).toBe(1)
      expect(yield* Guard.summary).toMatchObject({ spentUsd: 0.3, heldUsd: 0, started: 3, steps: 1 })
    })
  )

  it.effect.each([
    [0.5, 0.5],
    [0.3, 0.3],
    [0.1, 0.3]
  ])("count spend once when the outer step reports %d", ([outerUsd, total]) =>
    inSession(capped, function* () {
      yield* paid(0.5, outerUsd, Effect.all([paid(0.2), paid(0.1)]))
      expect(yield* Guard.summary).toMatchObject({ spentUsd: total, unconfirmedUsd: 0 })
    })
  )

  it.effect("count one model call when both the outer and the inner step are that call", () =>
    inSession({ limits: { modelCalls: 1, steps: 1 } }, function* () {
      const call = Guard.step({ model: "gpt-4o", maxInputTokens: 5, maxOutputTokens: 5 })
      yield* call(call(Effect.void))
      expect(yield* Guard.summary).toMatchObject({ modelCalls: 1, tokens: 10, steps: 1 })
    })
  )

  it.effect("leave only the unreported rest of a failed outer step unconfirmed", () =>
    inSession(capped, function* () {
      yield* Effect.exit(paid(0.5, 0, Effect.andThen(paid(0.2), Effect.fail("boom"))))
      expect(yield* Guard.summary).toMatchObject({ spentUsd: 0.5, unconfirmedUsd: 0.3 })
    })
  )

  it.effect("take what the enclosing hold lacks from the account, up to the cap", () =>
    inSession(capped, function* () {
      const endings = yield* paid(0.1, 0, Effect.forEach([paid(0.7), paid(0.4)], ending))
      expect(endings).toEqual(["ok", "StepBlocked BudgetExceeded"])
    })
  )

  it.effect("never queue inside a hold, where two could wait for each other", () =>
    inSession(capped, function* () {
      const greedy = ending(paid(0.5, 0, Effect.andThen(Effect.yieldNow, paid(0.6))))
      const [first] = yield* Effect.all([greedy, greedy], { concurrency: 2 })
      expect(first).toBe("StepBlocked BudgetContended")
    })
  )

  it.effect("may queue in a session of their own, since the enclosing hold is not on its account", () =>
    inSession(capped, function* () {
      const subAgent = Guard.session(burst(100, paid(0.05, 0.001, second)), { limits: { usd: 0.5 } })
      expect(yield* paid(0.5, 0, subAgent)).toEqual({ ok: 100 })
      expect((yield* Guard.summary).spentUsd).toBe(0.1)
    })
  )

  it.effect("are outermost to a session opened inside the step", () =>
    inSession({ limits: { steps: 1 } }, function* () {
      const three = Effect.replicateEffect(ending(Guard.step(Effect.void)), 3)
      const endings = yield* Guard.step(Guard.session(three, { limits: { steps: 2 } }))
      expect(endings).toEqual(["ok", "ok", "StepBlocked StepLimitExceeded"])
    })
  )

  it.effect("are not hidden in the cost of an outer step that had already ended", () =>
    inSession(capped, function* () {
      const late = yield* paid(0.5, 0.5, Effect.forkDetach(Effect.andThen(second, paid(0.3))))
      yield* during("1 second", Fiber.join(late))
      expect(yield* Guard.summary).toMatchObject({ spentUsd: 0.8, steps: 2 })
    })
  )
})
