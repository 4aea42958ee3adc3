import { setImmediate as tick } from "node:timers/promises"
import { Breakwater, Budget } from "breakwater"
import { currentSession } from "breakwater/promise"
import { layerFixedPrices } from "breakwater/testing"
import { Effect, Layer } from "effect"
import { describe, expect, it } from "vitest"
import { forever, gate, outcome, testShield, thrownBy } from "../support/shield.ts"

const withBudget = (changes) =>
  Layer.effect(
    Budget,
    Budget.useSync((budget) => ({ ...budget, ...changes }))
  ).pipe(Layer.provide(Breakwater.layerMemory))

describe("the manual controls", () => {
  it("book a call first, then throw if it went past the limit, and then block", () =>
    testShield({ layer: layerFixedPrices() }).shield.session({ limits: { usd: 1 } }, async (session) => {
      const call = () =>
        session.recordLlmCall({
          model: "test-model",
          inputTokens: 200_000,
          cacheReadTokens: null,
          outputTokens: 200_000
        })
      const dear = () => session.checkBeforeStep({ maxUsd: 0.5 })
      expect(
        [session.checkBeforeStep, call, dear, session.checkBeforeStep, call, session.checkBeforeStep].map(thrownBy)
      ).toEqual([
        "ok",
        "ok",
        "StepBlocked BudgetExceeded",
        "ok",
        "StepOverran BudgetExceeded",
        "StepBlocked BudgetExceeded"
      ])
      expect(await session.summary()).toMatchObject({
        spentUsd: 1.2,
        tokens: 800_000,
        modelCalls: 2,
        steps: 0,
        heldUsd: 0
      })
    }))

  it("count steps, and block once a limit is used up exactly", () =>
    testShield().shield.session({ limits: { steps: 1 } }, (session) => {
      const record = () => session.recordStep("only")
      expect([session.checkBeforeStep, record, session.checkBeforeStep, record].map(thrownBy)).toEqual([
        "ok",
        "ok",
        "StepBlocked StepLimitExceeded",
        "StepOverran StepLimitExceeded"
      ])
    }))

  it.each([
    [{ maxLoops: 2 }, (session) => session.recordStep("again"), "LoopDetected"],
    [{ maxToolRepetitions: 2 }, (session) => session.recordTool("search", { q: 1 }, "none"), "ToolRepetitionDetected"],
    [{ maxStagnationSteps: 2 }, (session) => session.recordResponse("Trying again."), "StagnationDetected"]
  ])("feed the detector with %j, and trip the circuit", (detector, control, reason) =>
    testShield().shield.session({ detector }, async (session) => {
      const record = () => control(session)
      expect([record, record, record].map(thrownBy)).toEqual(["ok", "ok", `StepOverran ${reason}`])
      expect(thrownBy(session.checkBeforeStep)).toBe("StepBlocked CircuitOpen")
      expect(await outcome(session.step(forever))).toBe("StepBlocked CircuitOpen")
    })
  )

  it("never take an unknown cost for free under a money cap", () =>
    testShield().shield.session({ limits: { usd: 1 } }, (session) => {
      expect(thrownBy(() => session.recordLlmCall({ model: "mystery", inputTokens: 1 }))).toBe(
        "StepOverran UnpricedModel"
      )
      expect(thrownBy(session.checkBeforeStep)).toBe("StepBlocked UnpricedModel")
      expect(thrownBy(() => session.recordLlmCall({ inputTokens: 1 }))).toBe("StepOverran UnboundedCost")
      expect(() => session.recordLlmCall({ prompt_tokens: 1 })).toThrow("prompt_tokens is not an option")
    }))

  it("close a half-open circuit with a recorded step", () => {
    const { shield, advance } = testShield()
    return shield.session({ detector: { maxLoops: 1 } }, async (session) => {
      for (const name of ["a", "a"]) thrownBy(() => session.recordStep(name))
      await advance("30 seconds")
      session.recordStep("b")
      expect(await Promise.all([session.step(() => tick()), session.step(() => tick())].map(outcome))).toEqual([
        "ok",
        "ok"
      ])
    })
  })

  it("count once what a step reports after it was cut off and charged", () => {
    const { shield, advance } = testShield()
    return shield.session({}, async (session) => {
      const replied = gate()
      let work
      const step = outcome(
        session.step(() => (work = replied.promise.then(() => session.recordLlmCall({ usd: 0.04 }))), {
          maxUsd: 0.05,
          timeout: 5
        })
      )
      await advance(5)
      replied.resolve(await step)
      await work
      expect((await session.summary()).spentUsd).toBe(0.05)
    })
  })

  it("still book what is reported after the deadline", async () => {
    const { shield, advance } = testShield()
    let session
    const run = outcome(shield.session({ limits: { duration: 5 } }, (given) => forever((session = given))))
    await advance(5)
    await run
    expect(thrownBy(session.checkBeforeStep)).toBe("StepBlocked DurationLimitExceeded")
    expect(thrownBy(() => session.recordLlmCall({ usd: 0.3 }))).toBe("StepOverran DurationLimitExceeded")
    expect((await session.summary()).spentUsd).toBe(0.3)
  })

  it("find their own session across awaits, nesting and concurrency, and count once inside a step", async () => {
    const { shield } = testShield()
    const spend = (usd) => tick().then(() => currentSession().recordLlmCall({ usd }))
    const run = (usd) =>
      shield.session({}, async (session) => {
        await shield.session({}, () => spend(usd))
        await session.step(() => spend(usd), { maxUsd: 1, usage: () => ({ usd }) })
        return (await session.summary()).spentUsd
      })
    expect(await Promise.all([run(0.1), run(0.2)])).toEqual([0.2, 0.4])
  })

  it("refuse, naming session.step, if a service cannot answer at once", () =>
    testShield({ layer: withBudget({ check: () => Effect.yieldNow }) }).shield.session({}, (session) => {
      expect(() => session.checkBeforeStep()).toThrow("Use session.step")
    }))
})

describe("shield.wrap", () => {
  it("keeps a synchronous function synchronous, with its this, name and arguments", () => {
    const run = testShield().shield.wrap({ limits: { steps: 2 } }, function count(steps) {
      for (let index = 0; index < steps; index++) currentSession().recordStep()
      return this.label
    })
    expect([run.call({ label: "mine" }, 2), run.name, run.length]).toEqual(["mine", "count", 1])
    expect(thrownBy(() => run(3))).toBe("StepOverran StepLimitExceeded")
  })

  it("gives each call of an async function a session of its own, and rejects rather than throws", async () => {
    const { shield } = testShield()
    const spend = async (usd) => {
      await tick()
      return currentSession().step(() => usd, { maxUsd: usd })
    }
    const run = shield.wrap({ limits: { usd: 1 } }, spend)
    expect(await Promise.all([run(1), run(1), run(2)].map(outcome))).toEqual(["ok", "ok", "StepBlocked BudgetExceeded"])
    expect(await outcome(shield.wrap({ limits: { duration: 0 } }, spend)(1))).toBe("StepBlocked DurationLimitExceeded")
  })

  it("puts the deadline on a plain function that returns a promise", async () => {
    const { shield, advance } = testShield()
    const run = outcome(shield.wrap({ limits: { duration: 5 } }, forever)())
    await advance(5)
    expect(await run).toBe("StepInterrupted DurationLimitExceeded")
  })

  it("works as the first thing a shield with telemetry does", () => {
    expect(testShield({ onEvent: () => {} }).shield.wrap({}, () => 1)()).toBe(1)
  })

  it("does not run a synchronous function later when the services are slow to start", async () => {
    let runs = 0
    const { shield } = testShield({ layer: Layer.effectDiscard(Effect.yieldNow) })
    expect(thrownBy(shield.wrap({}, () => runs++))).toBe("StepBlocked GuardUnavailable")
    expect(await shield.wrap({}, async () => runs)()).toBe(0)
  })

  it("refuses bad options and generators when it wraps, not when it is called", () => {
    const { shield } = testShield()
    expect(() => shield.wrap({ limits: { usd: -1 } }, forever)).toThrow("limits.usd")
    expect(() => shield.wrap({}, function* () {})).toThrow("generator")
  })

  it("is a method decorator in both conventions", () => {
    const decorate = testShield().shield.guarded({})
    const method = () => currentSession() !== undefined
    expect(decorate(method, { kind: "method" })()).toBe(true)
    expect(decorate({}, "method", { value: method }).value()).toBe(true)
  })
})
