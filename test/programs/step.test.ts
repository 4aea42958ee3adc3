import { inspect } from "node:util"
import { describe, expect, it } from "@effect/vitest"
import { Guard } from "breakwater"
import { layerFixedPrices } from "breakwater/testing"
import { Effect, Fiber, Logger, Redacted } from "effect"
import { defectOf, ending, inSession, paid, start } from "../support/kernel.ts"

const capped = { limits: { usd: 1 } }
const modelCall = (options = {}) =>
  Guard.step(Effect.void, { model: "test-model", maxInputTokens: 1000, maxOutputTokens: 500, ...options })

describe("dollars", () => {
  it.effect("reserves the worst case, and charges the real cost", () =>
    inSession(capped, function* () {
      const inside = yield* Guard.summary.pipe(Guard.step({ maxUsd: 0.05, usage: () => ({ usd: 0.03 }) }))
      expect(inside).toMatchObject({ heldUsd: 0.05, spentUsd: 0, started: 1, completed: 0 })
      expect(yield* Guard.summary).toMatchObject({ heldUsd: 0, spentUsd: 0.03, unconfirmedUsd: 0, completed: 1 })
    })
  )

  it.effect("fits exactly twenty nickels in a dollar, and never runs the next", () =>
    inSession(capped, function* () {
      let runs = 0
      const nickel = paid(
        0.05,
        0.05,
        Effect.sync(() => runs++)
      )
      for (let index = 0; index < 20; index++) yield* nickel
      const error = yield* Effect.flip(nickel)
      expect(error).toMatchObject({ _tag: "StepBlocked", reason: { limit: "usd", max: 1, spent: 1, needed: 0.05 } })
      expect(runs).toBe(20)
      expect(yield* Guard.summary).toMatchObject({ spentUsd: 1, blocked: 1, started: 20, steps: 20 })
    })
  )

  it.effect("judges each step afresh, so a cheaper or free one still runs", () =>
    inSession(capped, function* () {
      const endings = yield* Effect.forEach([paid(0.9), paid(0.2), paid(0.1), Guard.step(Effect.void)], ending)
      expect(endings).toEqual(["ok", "StepBlocked BudgetExceeded", "ok", "ok"])
    })
  )

  it.effect("never rounds a cost down to nothing", () =>
    inSession({ limits: { usd: 0 } }, function* () {
      expect(yield* ending(paid(1e-12))).toBe("StepBlocked BudgetExceeded")
    })
  )

  it.effect("blocks a step that reports usage with no worst case, but only under a money cap", () =>
    Effect.gen(function* () {
      const unbounded = Guard.step(Effect.void, { usage: () => ({ usd: 7 }) })
      const nested = function* () {
        return yield* ending(Guard.session(unbounded))
      }
      expect(yield* inSession(capped, nested)).toBe("StepBlocked UnboundedCost")
      expect(yield* inSession({}, nested)).toBe("ok")
    })
  )
})

describe("a cost that is never learnt", () => {
  it.effect.each([
    ["no usage is given", Guard.step(Effect.void, { maxUsd: 0.2 })],
    ["usage is undefined", Guard.step(Effect.void, { maxUsd: 0.2, usage: () => undefined })],
    [
      "the reply had no usage",
      Guard.step(Effect.void, { maxUsd: 0.2, usage: () => ({ model: "gpt-4o", inputTokens: undefined }) })
    ],
    ["the step fails", paid(0.2, 0, Effect.fail("boom"))],
    ["the step dies", Guard.step(Effect.die("boom"), { maxUsd: 0.2, usageOnFailure: () => ({ usd: 0 }) })],
    ["the caller interrupts it", Effect.flatMap(start(paid(0.2, 0, Effect.never)), Fiber.interrupt)]
  ])("is charged in full and unconfirmed when %s", ([, step]) =>
    inSession(capped, function* () {
      yield* Effect.exit(step)
      expect(yield* Guard.summary).toMatchObject({ spentUsd: 0.2, unconfirmedUsd: 0.2, heldUsd: 0 })
    })
  )

  it.effect("is nothing if the user says that the failure cost nothing", () =>
    inSession(
      capped,
      function* () {
        const own = { status: 429 }
        const options = { model: "test-model", maxInputTokens: 9, maxOutputTokens: 9 }
        const usageOnFailure = (error) => (error.status === 429 ? { usd: 0 } : undefined)
        expect(yield* Effect.flip(Guard.step(Effect.fail(own), { ...options, usageOnFailure }))).toBe(own)
        expect(yield* Guard.summary).toMatchObject({ spentUsd: 0, tokens: 0, modelCalls: 1, failed: 1 })
      },
      layerFixedPrices()
    )
  )

  it.effect.each([
    [() => ({ usd: Number.NaN }), "usd must be a number of dollars"],
    [() => ({ usd: -1 }), "not -1"],
    [() => ({ prompt_tokens: 5 }), "prompt_tokens is not an option"],
    [() => ({ inputTokens: 1, cacheReadTokens: 2 }), "inputTokens must include"],
    [() => Promise.resolve({ usd: 0 }), "not this Promise"],
    [() => "my secret prompt", "must be an object"],
    [() => JSON.parse("my secret prompt"), "It threw SyntaxError"]
  ])("keeps the value and warns once when usage is faulty: %#", ([usage, cause]) => {
    const lines = []
    return inSession(
      capped,
      function* () {
        const step = Guard.step(Effect.succeed("value"), { maxUsd: 0.2, usage })
        expect([yield* step, yield* step]).toEqual(["value", "value"])
        expect(yield* Guard.summary).toMatchObject({ spentUsd: 0.4, unconfirmedUsd: 0.4 })
        expect(lines).toEqual([expect.stringContaining(cause)])
        expect(lines[0]).not.toContain("secret")
      },
      Logger.layer([Logger.make(({ message }) => lines.push(String(message)))])
    )
  })
})

describe("an overrun", () => {
  it.effect("is reported with the paid-for value, which logs do not show", () =>
    inSession(capped, function* () {
      const error = yield* Effect.flip(paid(0.5, 1.5, Effect.succeed("secret answer")))
      expect(error).toMatchObject({ _tag: "StepOverran", reason: { _tag: "BudgetExceeded", spent: 0, needed: 1.5 } })
      expect(Redacted.value(error.value)).toBe("secret answer")
      expect(`${inspect(error, { depth: 9 })} ${JSON.stringify(error)} ${error.stack}`).not.toContain("secret")
      expect(yield* Guard.summary).toMatchObject({ spentUsd: 1.5, completed: 1, overruns: 1 })
      expect(yield* ending(paid(0.01))).toBe("StepBlocked BudgetExceeded")
    })
  )

  it.effect("is no error while the limit holds", () =>
    inSession(capped, function* () {
      expect(yield* ending(paid(0.1, 0.9))).toBe("ok")
    })
  )

  it.effect("does not fail an honest step that was in flight", () =>
    inSession(capped, function* () {
      const honest = yield* start(ending(paid(0.1, 0.1, Effect.yieldNow)))
      expect(yield* ending(paid(0.1, 2))).toBe("StepOverran BudgetExceeded")
      expect(yield* Fiber.join(honest)).toBe("ok")
    })
  )

  it.effect("is counted and logged, but fails no step, when an earlier step ate an honest one's room", () => {
    const lines = []
    return inSession(
      capped,
      function* () {
        const second = yield* start(ending(paid(0.5, 0.5, Effect.yieldNow)))
        expect([yield* ending(paid(0.5, 0.9)), yield* Fiber.join(second)]).toEqual(["ok", "ok"])
        expect(yield* Guard.summary).toMatchObject({ spentUsd: 1.4, overruns: 1 })
        expect(lines).toEqual([expect.stringContaining("an earlier step cost more than it declared")])
      },
      Logger.layer([Logger.make(({ message }) => lines.push(String(message)))])
    )
  })
})

describe("models and tokens", () => {
  const priced = (options, body) => inSession(options, body, layerFixedPrices())

  it.effect("prices the worst case and the usage", () =>
    priced(capped, function* () {
      const options = { model: "test-model", maxInputTokens: 1000, maxOutputTokens: 500 }
      const inside = yield* Guard.step(Guard.summary, {
        ...options,
        usage: () => ({ inputTokens: 100, outputTokens: 50 })
      })
      expect(inside.heldUsd).toBe(0.002)
      expect(yield* Guard.summary).toMatchObject({ spentUsd: 0.0002, tokens: 150, modelCalls: 1, unconfirmedUsd: 0 })
    })
  )

  it.effect("never takes an unknown model for free", () =>
    priced(capped, function* () {
      const error = yield* Effect.flip(modelCall({ model: "mystery" }))
      expect(error.reason).toMatchObject({ _tag: "UnpricedModel", model: "mystery" })
      expect(error.message).toContain('prices: { "mystery": { inputPerMillion, outputPerMillion } }')
      expect(yield* ending(Guard.step(Effect.void, { model: "test-model" }))).toBe("StepBlocked UnboundedCost")

      const usage = () => ({ model: "mystery", inputTokens: 5, outputTokens: 5 })
      yield* Guard.step(Effect.void, { maxUsd: 0.3, usage }).pipe(Effect.provide(Logger.layer([])))
      expect(yield* Guard.summary).toMatchObject({ spentUsd: 0.3, unconfirmedUsd: 0.3, tokens: 10, unpriced: 1 })
    })
  )

  it.effect("runs an unknown model with no money cap, and says that it went unpriced", () =>
    priced({}, function* () {
      yield* modelCall({ model: "mystery", usage: () => ({ inputTokens: 5, outputTokens: 5 }) })
      expect(yield* Guard.summary).toMatchObject({ spentUsd: 0, tokens: 10, unpriced: 1 })
    })
  )

  it.effect.each([
    [{ tokens: 3000 }, "BudgetExceeded", { limit: "tokens", max: 3000, spent: 3000, needed: 1500 }],
    [{ modelCalls: 2 }, "BudgetExceeded", { limit: "modelCalls", max: 2, spent: 2, needed: 1 }],
    [{ steps: 2 }, "StepLimitExceeded", { max: 2 }]
  ])("stops at the limit %j", ([limits, _tag, figures]) =>
    priced({ limits }, function* () {
      yield* modelCall()
      yield* modelCall()
      expect(yield* Effect.flip(modelCall())).toMatchObject({ _tag: "StepBlocked", reason: { _tag, ...figures } })
    })
  )

  it.effect.each(["usd", "tokens", "modelCalls", "steps", "duration"])("blocks when %s is zero", (limit) =>
    Effect.gen(function* () {
      const session = priced({ limits: { [limit]: 0 } }, function* () {
        yield* modelCall()
      })
      expect(yield* ending(session)).toMatch(/^StepBlocked/)
    })
  )

  it.effect("stops steps that declare only dollars once their reported tokens use up the limit", () =>
    priced({ limits: { tokens: 250 } }, function* () {
      const usage = () => ({ model: "test-model", inputTokens: 100, outputTokens: 0 })
      const step = Guard.step(Effect.void, { maxUsd: 0.01, usage })
      const endings = yield* Effect.forEach([step, step, step, step], ending)
      expect(endings).toEqual(["ok", "ok", "StepOverran BudgetExceeded", "StepBlocked BudgetExceeded"])
    })
  )

  it.effect("keeps modelCalls in a burst of steps that name their model only in their usage", () =>
    priced({ limits: { modelCalls: 3 } }, function* () {
      const usage = () => ({ model: "test-model", inputTokens: 1, outputTokens: 1 })
      const step = ending(Guard.step(Effect.yieldNow, { maxUsd: 0.01, usage }))
      yield* Effect.replicateEffect(step, 10, { concurrency: "unbounded" })
      expect(yield* Guard.summary).toMatchObject({ started: 3, modelCalls: 3, blocked: 7, overruns: 0 })
    })
  )

  it.effect("lets a paid tool run when the model calls are used up", () =>
    priced({ limits: { modelCalls: 0, tokens: 0 } }, function* () {
      expect(yield* ending(Guard.step(Effect.void, { tool: "search", maxUsd: 1, usage: () => ({ usd: 1 }) }))).toBe(
        "ok"
      )
    })
  )

  it.effect("says when a blocked step was inside one that had started", () =>
    inSession(capped, function* () {
      expect(yield* Effect.flip(Guard.step(paid(2)))).toMatchObject({ _tag: "StepBlocked", nested: true })
      expect((yield* Effect.flip(paid(2))).nested).toBeUndefined()
    })
  )

  it.effect("gives a blocked step's slot back", () =>
    inSession({ limits: { usd: 1, steps: 1 } }, function* () {
      expect(yield* Effect.forEach([paid(2), paid(1)], ending)).toEqual(["StepBlocked BudgetExceeded", "ok"])
    })
  )
})

describe("bad step options", () => {
  it.effect.each([
    [{ maxUSD: 1 }, "maxUSD is not an option. The options are name, tool, args, kinds"],
    [{ maxUsd: Number.NaN }, "maxUsd must be a number of dollars from 0 to 1000000, not NaN"],
    [{ maxUsd: "0.05" }, 'not "0.05"'],
    [{ maxUsd: Infinity }, "not Infinity"],
    [{ maxInputTokens: 5 }, "give both maxInputTokens and maxOutputTokens"],
    [{ usage: { usd: 1 } }, "usage must be a function, not this Object"],
    [{ timeout: "5s" }, 'timeout must be zero or more milliseconds, or a text such as "60 seconds", not "5s"']
  ])("refuses %j before the step runs", ([options, message]) =>
    inSession({}, function* () {
      const defect = yield* defectOf(Guard.step(Effect.void, options))
      expect(defect).toMatchObject({ _tag: "InvalidOptions", message: expect.stringContaining(message) })
      expect((yield* Guard.summary).started).toBe(0)
    })
  )
})
