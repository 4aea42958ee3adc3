import { describe, expect, it } from "@effect/vitest"
import { Breakwater, Fleet, Guard } from "breakwater"
import { currentSession } from "breakwater/promise"
import { recordingTelemetry } from "breakwater/testing"
import { Effect, Layer, References } from "effect"
import { TestClock } from "effect/testing"
import { MESSAGES } from "../support/calls.ts"
import { defectOf, during, ending, inSession, paid, tally } from "../support/kernel.ts"
import { startProvider } from "../support/provider.ts"
import { forever, outcome, testShield } from "../support/shield.ts"
import { costing } from "../support/steps.ts"

const REFUSED = "StepBlocked BudgetExceeded"
const limits = { usd: 1 }

/** An `onLimit` that keeps its questions in `asked`. */
const answering = (answer) => {
  const asked = []
  return Object.assign((reached, signal) => (asked.push(reached), answer(reached, signal)), { asked })
}

describe("onLimit", () => {
  it.effect.each([
    ["a value", () => ({ usd: 2 })],
    ["a promise", async () => ({ usd: 2 })],
    ["an Effect", () => Effect.succeed({ usd: 2 })]
  ])("raises the limit with %s, and the step goes on", ([, answer]) => {
    const [telemetry, onLimit] = [recordingTelemetry(), answering(answer)]
    const body = function* () {
      expect(yield* Effect.replicateEffect(ending(paid(0.75)), 3)).toEqual(["ok", "ok", REFUSED])
      expect(onLimit.asked).toMatchObject([
        { limit: "usd", max: 1, spent: 0.75, needed: 0.75, reason: { _tag: "BudgetExceeded" } },
        { max: 2, spent: 1.5 }
      ])
      expect(telemetry.ofTag("LimitRaised")).toMatchObject([{ limit: "usd", from: 1, to: 2 }])
    }
    return inSession({ limits, onLimit }, body, telemetry.layer)
  })

  it.effect("raises a limit on steps, and never lowers one", () =>
    inSession({ limits: { usd: 1, steps: 1 }, onLimit: ({ max }) => ({ steps: max + 1, usd: 0 }) }, function* () {
      yield* Effect.replicateEffect(paid(0.25), 3)
      expect((yield* Guard.summary).left).toMatchObject({ usd: 0.25, steps: 0 })
    })
  )

  it.effect("is told enough to raise the limit just far enough, beside what is kept for a last step", () =>
    inSession(
      { limits, lastStep: { usd: 0.2 }, onLimit: ({ spent, needed }) => ({ usd: spent + needed }) },
      function* () {
        expect(tally(yield* Effect.replicateEffect(ending(paid(0.3)), 5))).toEqual({ ok: 5 })
      }
    )
  )

  it.effect("is asked once for a whole burst, and once after a no", () => {
    const onLimit = answering(({ max }) => (max === 1 ? { usd: 3 } : undefined))
    return inSession({ limits, onLimit }, function* () {
      yield* paid(1)
      const burst = Effect.replicateEffect(ending(paid(0.1)), 30, { concurrency: "unbounded" })
      expect(tally(yield* burst)).toEqual({ ok: 20, [REFUSED]: 10 })
      expect(tally(yield* burst)).toEqual({ [REFUSED]: 30 })
      expect(onLimit.asked).toMatchObject([{ max: 1 }, { max: 3 }])
    })
  })

  it.effect("cannot raise an ancestor's limit or an account's, and is not asked then", () => {
    const onLimit = answering(() => ({ usd: 100 }))
    return Effect.gen(function* () {
      yield* Fleet.register("a", limits)
      const inner = (options) => ending(Guard.session(paid(2), { limits, onLimit, ...options }))
      expect([yield* Guard.session(inner(), { limits }), yield* inner({ agent: "a" })]).toEqual([REFUSED, REFUSED])
      expect(onLimit.asked).toEqual([])
    }).pipe(Effect.provide(Breakwater.layerMemory))
  })

  it.effect("is asked about its own limit when a nested session's step meets it", () =>
    inSession({ limits, onLimit: () => ({ usd: 5 }) }, function* () {
      expect(yield* ending(Guard.session(paid(2)))).toBe("ok")
    })
  )

  it.effect.each([
    ["throws", () => JSON.parse("{")],
    ["fails", () => Effect.fail("no")],
    ["gives nonsense", () => ({ usd: "lots" })],
    ["gives true", () => true]
  ])("leaves the limit if it %s", ([, onLimit]) =>
    inSession(
      { limits, onLimit },
      function* () {
        expect(yield* ending(paid(2))).toBe(REFUSED)
      },
      Layer.succeed(References.MinimumLogLevel, "None")
    )
  )

  it("does not outlast the deadline, and runs outside the session", async () => {
    const { shield, advance } = testShield()
    const { promise: question, resolve } = Promise.withResolvers()
    const onLimit = (_reached, signal) => (resolve({ signal, around: currentSession() }), forever())
    const options = { limits: { usd: 1, duration: "1 minute" }, onLimit }
    const ended = outcome(shield.session(options, (session) => session.step(() => {}, costing(2))))
    const { signal, around } = await question
    await advance("1 minute")
    expect([await ended, signal.aborted, around]).toEqual(["StepBlocked DurationLimitExceeded", true, undefined])
  })

  it("lets a model call go on", async () => {
    await using provider = await startProvider()
    const body = JSON.stringify({ model: "claude-opus-4-8", max_tokens: 4000, messages: [] })
    const onLimit = answering(({ max }) => ({ usd: max + 0.25 }))
    await testShield().shield.session({ limits: { usd: 0.25 }, onLimit }, async (session) => {
      for (let i = 0; i < 7; i++)
        expect((await session.fetch(provider.url + MESSAGES, { method: "POST", body })).status).toBe(200)
    })
    expect(onLimit.asked).toHaveLength(1)
  })

  /** Short answers until little is left, and then a long one. */
  const endingLong = async (onLimit) => {
    let calls = 0
    await using provider = await startProvider({ outputTokens: () => (++calls < 18 ? 500 : 3000) })
    const body = JSON.stringify({ model: "claude-opus-4-8", max_tokens: 64_000, messages: [] })
    return await testShield().shield.session({ limits: { usd: 0.25 }, onLimit }, async (session) => {
      const statuses = []
      while (statuses.length < 18)
        statuses.push((await session.fetch(provider.url + MESSAGES, { method: "POST", body })).status)
      return statuses
    })
  }

  it("is asked before a model call is given an output limit that could cut an ordinary answer", async () =>
    expect(await endingLong(({ max }) => ({ usd: max * 2 }))).toEqual(Array(18).fill(200)))

  it("is asked that only once, and after a no the calls that fit still go", async () => {
    const onLimit = answering(() => undefined)
    expect(await endingLong(onLimit)).toEqual([...Array(17).fill(200), 402])
    expect(onLimit.asked).toHaveLength(1)
  })
})

describe("a last step", () => {
  it.effect("has what was kept aside, which no other step can use", () =>
    inSession({ limits: { usd: 1, steps: 4 }, lastStep: { usd: 0.25 } }, function* () {
      expect(yield* Effect.replicateEffect(ending(paid(0.3)), 3)).toEqual(["ok", "ok", REFUSED])
      expect((yield* Guard.summary).left).toMatchObject({ usd: 0.15, steps: 1 })
      expect(yield* ending(Guard.lastStep(paid(0.41)))).toBe(REFUSED)
      expect(yield* ending(Guard.lastStep(Guard.session(paid(0.4))))).toBe("ok")
      expect(yield* ending(Guard.step(Effect.void))).toBe("StepBlocked SessionEnded")
    })
  )

  it.effect("runs after a loop has stopped the session's other steps", () =>
    inSession({ lastStep: {} }, function* () {
      const search = Guard.step(Effect.succeed("same"), { tool: "search", args: {} })
      expect(yield* ending(Effect.forever(search))).toBe("StepBlocked LoopDetected")
      expect(yield* ending(paid(0.1))).toBe("StepBlocked CircuitOpen")
      expect(yield* ending(Guard.lastStep(paid(0.1)))).toBe("ok")
    })
  )

  it.effect("is no way around an ancestor", () =>
    inSession({ limits }, function* () {
      const inner = Guard.session(Guard.lastStep(paid(2)), { limits: { usd: 5 }, lastStep: { usd: 2 } })
      expect(yield* ending(inner)).toBe(REFUSED)
    })
  )

  it.effect("cannot keep more aside than the limit", () =>
    Effect.gen(function* () {
      const error = yield* defectOf(inSession({ limits, lastStep: { usd: 2 } }, function* () {}))
      expect(error.message).toContain("lastStep.usd must be a part of limits.usd")
    })
  )

  it("lets a stopped agent make one more model call, within the cap", async () => {
    await using provider = await startProvider()
    const { shield } = testShield()
    const body = JSON.stringify({ model: "claude-opus-4-8", max_tokens: 4000, messages: [] })
    const ask = async () => (await shield.fetch(provider.url + MESSAGES, { method: "POST", body })).status
    await shield.session({ limits: { usd: 0.5 }, lastStep: { usd: 0.1 } }, async (session) => {
      while ((await ask()) === 200);
      expect(provider.billedUsd()).toBeLessThanOrEqual(0.4)
      expect([await session.lastStep(ask), await ask()]).toEqual([200, 402])
    })
    expect(provider.billedUsd()).toBeLessThanOrEqual(0.5)
  })
})

describe("what a summary says is left", () => {
  it.effect("is the tightest of the session's limits, its ancestors' and its accounts'", () =>
    inSession({ limits: { tokens: 500, duration: "1 minute" } }, function* () {
      yield* Fleet.register("team", { usd: 2 })
      yield* Guard.session(paid(1.25), { accounts: ["team"] })
      yield* TestClock.adjust("20 seconds")
      const inner = Effect.andThen(paid(0.25), Guard.summary)
      const { left } = yield* Guard.session(inner, { accounts: ["team"], limits: { usd: 5, steps: 3, tokens: 900 } })
      expect(left).toEqual({ usd: 0.5, tokens: 500, modelCalls: null, steps: 2, durationMillis: 40_000 })
    })
  )

  it.effect("is never below zero", () =>
    inSession({ limits }, function* () {
      yield* during("1 second", ending(paid(0.5, 3)))
      expect((yield* Guard.summary).left.usd).toBe(0)
    })
  )
})
