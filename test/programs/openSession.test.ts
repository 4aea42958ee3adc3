import { setImmediate as tick } from "node:timers/promises"
import { describe, expect, it } from "@effect/vitest"
import { Breakwater, Fleet, Guard } from "breakwater"
import { currentSession } from "breakwater/promise"
import { recordingTelemetry } from "breakwater/testing"
import { Effect, Exit, Fiber, Scope, Stream } from "effect"
import { TestClock } from "effect/testing"
import { during, ending, inSession, paid, start } from "../support/kernel.ts"
import { forever, gate, outcome, testShield } from "../support/shield.ts"
import { costing } from "../support/steps.ts"

const capped = { limits: { usd: 1 } }
const REFUSED = "StepBlocked BudgetExceeded"
const test = (name, body) => it.effect(name, () => Effect.provide(Effect.gen(body), Breakwater.layerMemory))

describe("Guard.open", () => {
  test("keeps one cap over many bodies, and outlives one that fails", function* () {
    const session = yield* Guard.open(capped)
    const bodies = [paid(0.4), Effect.fail("boom"), paid(0.4, 0.4, Effect.yieldNow), paid(0.4)]
    expect(yield* Effect.forEach(bodies, (body) => ending(session.run(body)))).toEqual(["ok", "boom", "ok", REFUSED])
    expect(yield* session.summary).toMatchObject({ spentUsd: 0.8, blocked: 1 })
  })

  test("ends with its scope, which stops the bodies that still run and blocks later ones", function* () {
    const telemetry = recordingTelemetry()
    const scope = yield* Scope.make()
    const session = yield* Guard.open().pipe(Scope.provide(scope), Effect.provide(telemetry.layer))
    const running = yield* start(ending(session.run(paid(0.25, 0, Effect.never))))
    yield* Scope.close(scope, Exit.void)
    expect(yield* Fiber.join(running)).toBe("StepInterrupted SessionEnded")
    expect(yield* ending(session.run(Effect.die("must not run")))).toBe("StepBlocked SessionEnded")
    expect(yield* session.summary).toMatchObject({ spentUsd: 0.25, heldUsd: 0 })
    expect(telemetry.ofTag("SessionFinished")).toMatchObject([{ sessionId: session.id, summary: { spentUsd: 0.25 } }])
  })

  test("counts its deadline from the opening, across bodies", function* () {
    const session = yield* Guard.open({ limits: { duration: "10 seconds" } })
    yield* TestClock.adjust("8 seconds")
    const both = Effect.all(
      [Effect.never, Guard.step(Effect.never)].map((body) => ending(session.run(body))),
      { concurrency: 2 }
    )
    expect(yield* during("2 seconds", both)).toEqual(Array(2).fill("StepInterrupted DurationLimitExceeded"))
  })

  test("is blocked for an agent that is killed, and stopped by a later kill", function* () {
    const session = yield* Guard.open({ agent: "a" })
    yield* Fleet.kill("a")
    expect(yield* ending(session.run(paid(0.1)))).toBe("StepBlocked Killed")
    expect(yield* ending(Guard.open({ agent: "a" }))).toBe("StepBlocked Killed")
  })

  test("is no way out of a session or a step inside it", function* () {
    const session = yield* Guard.open(capped)
    const tight = Guard.session(session.run(paid(0.5)), { limits: { usd: 0.1 } })
    expect(yield* ending(session.run(tight))).toBe(REFUSED)
    yield* session.run(paid(1, 0.5, session.run(paid(0.5))))
    expect(yield* session.summary).toMatchObject({ spentUsd: 0.5, steps: 1 })
  })

  test("does not keep its parent from ending", function* () {
    const scope = yield* Effect.scope
    const inner = yield* Guard.session(Scope.provide(Guard.open(), scope))
    expect(yield* ending(inner.run(paid(0.1)))).toBe("StepBlocked SessionEnded")
  })
})

describe("Guard.sessionStream", () => {
  const quarters = Stream.fromEffectRepeat(paid(0.25, 0.25, Effect.succeed("chunk")))

  test("runs the stream's steps under its limits", function* () {
    const read = []
    const reading = Stream.runForEach(Guard.sessionStream(quarters, capped), (chunk) =>
      Effect.succeed(read.push(chunk))
    )
    expect([yield* ending(reading), read.length]).toEqual([REFUSED, 4])
  })

  it.effect("closes when its reader leaves, and reads no further ahead", () => {
    const telemetry = recordingTelemetry()
    return inSession(
      {},
      function* () {
        yield* quarters.pipe(Guard.sessionStream(), Stream.take(2), Stream.runDrain)
        expect(telemetry.ofTag("SessionFinished")).toMatchObject([{ outcome: "completed", summary: { spentUsd: 0.5 } }])
      },
      telemetry.layer
    )
  })

  test("fails at its deadline, even if the stream catches the stop", function* () {
    const slow = Stream.fromEffect(Effect.orElseSucceed(Guard.step(Effect.never), () => "half an answer"))
    const reading = Stream.runCollect(Guard.sessionStream(slow, { limits: { duration: 100 } }))
    expect(yield* during(100, ending(reading))).toBe("StepInterrupted DurationLimitExceeded")
  })
})

describe("shield.open", () => {
  it("gives a session that lasts until it is disposed of", async () => {
    const { shield } = testShield()
    let kept
    {
      await using session = (kept = await shield.open(capped))
      const search = shield.tool("search", () => currentSession().id, costing(0.4))
      await session.step(() => {}, costing(0.4))
      expect([await session.run(() => search()), currentSession()]).toEqual([session.id, undefined])
      expect([await outcome(session.run(() => search())), session.signal.aborted]).toEqual([REFUSED, false])
    }
    expect([await outcome(kept.step(() => {})), kept.signal.aborted]).toEqual(["StepBlocked SessionEnded", true])
    expect((await kept.summary()).spentUsd).toBe(0.8)
  })

  it("gives the steps in flight their grace when it is closed", async () => {
    const session = await testShield().shield.open()
    const reply = gate()
    const step = session.step(() => reply.promise, costing(0.5, 0.1))
    const closed = session.close()
    await tick()
    reply.resolve("done")
    await closed
    expect([await step, (await session.summary()).spentUsd]).toEqual(["done", 0.1])
  })

  it("is closed with its shield", async () => {
    const events = []
    const { shield } = testShield({ onEvent: ({ _tag }) => events.push(_tag) })
    const session = await shield.open()
    const running = outcome(session.run(({ step }) => step(forever)))
    await shield.close()
    await session.close()
    expect([await running, events.at(-1)]).toEqual(["StepInterrupted SessionEnded", "SessionFinished"])
    expect(await outcome(shield.open())).toBe("StepBlocked SessionEnded")
  })

  it("refuses bad options by name", () =>
    expect(testShield().shield.open({ limit: {} })).rejects.toThrow("limit is not an option"))
})
