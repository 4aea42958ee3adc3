import { describe, expect, it } from "@effect/vitest"
import { Breakwater, Fleet, Guard } from "breakwater"
import { recordingTelemetry } from "breakwater/testing"
import { Effect, Fiber, Layer, Logger, References } from "effect"
import { MESSAGES } from "../support/calls.ts"
import { during, ending, inSession, paid, start } from "../support/kernel.ts"
import { startProvider } from "../support/provider.ts"
import { testShield, thrownBy } from "../support/shield.ts"

const quiet = Layer.succeed(References.MinimumLogLevel, "None")
const shadow = (options) => ({ mode: "shadow", ...options })

/** Gives the reasons that a shadow session reported. It fails if the body does. */
const wouldStop = (options, body) =>
  Effect.gen(function* () {
    const telemetry = recordingTelemetry()
    yield* during("1 hour", inSession(shadow(options), body, Layer.merge(telemetry.layer, quiet)))
    const reasons = telemetry.ofTag("WouldStop").map(({ reason }) => reason)
    expect(telemetry.ofTag("SessionFinished").at(-1).summary).toMatchObject({ wouldStop: reasons.length, blocked: 0 })
    return reasons
  })

const times = (count, effect) => Effect.replicateEffect(effect, count)

describe("a session in shadow mode", () => {
  it.effect.each([
    ["dollars", { limits: { usd: 1 } }, times(4, paid(0.4)), ["BudgetExceeded", "BudgetExceeded"]],
    ["steps", { limits: { steps: 2 } }, times(3, Guard.step(Effect.void)), ["StepLimitExceeded"]],
    [
      "no worst case",
      { limits: { usd: 1 } },
      Guard.step(Effect.void, { usage: () => ({ usd: 0 }) }),
      ["UnboundedCost"]
    ],
    [
      "a deadline",
      { limits: { duration: "1 second" } },
      paid(0, 0, Effect.sleep("1 minute")),
      ["DurationLimitExceeded"]
    ],
    ["a timeout", {}, Guard.step(Effect.sleep("1 minute"), { timeout: "1 second" }), ["DurationLimitExceeded"]],
    ["a policy", {}, Guard.step(Effect.void, { tool: "bash", args: { command: "rm -rf /" } }), ["PolicyDenied"]],
    [
      "a circuit",
      { circuit: { maxFailures: 1 } },
      Effect.andThen(Effect.flip(Guard.step(Effect.fail("down"))), Guard.step(Effect.void)),
      ["CircuitOpen"]
    ],
    ["work within its limits", { limits: { usd: 1, steps: 2 } }, times(2, paid(0.5)), []]
  ])("reports %s, and stops nothing", ([, options, work, reasons]) =>
    Effect.gen(function* () {
      expect(yield* wouldStop(options, () => work[Symbol.iterator]())).toEqual(reasons)
    })
  )

  it.effect("reports a loop, and gives the model no nudge", () =>
    Effect.gen(function* () {
      const reasons = yield* wouldStop({}, function* () {
        for (let i = 0; i < 30; i++) yield* Guard.step(Effect.succeed("same"), { tool: "search", args: { q: 1 } })
        expect(yield* Guard.takeNudge).toBeUndefined()
      })
      expect(new Set(reasons)).toEqual(new Set(["LoopDetected"]))
    })
  )

  it.effect("meters, and alerts at its limits", () => {
    const telemetry = recordingTelemetry()
    const body = function* () {
      yield* times(3, paid(0.45))
      expect(yield* Guard.summary).toMatchObject({ spentUsd: 1.35, overruns: 0, left: { usd: 0 } })
      expect(telemetry.ofTag("LimitAlert")).toMatchObject([{ limit: "usd", used: 0.9, max: 1 }])
    }
    return inSession(shadow({ limits: { usd: 1 } }), body, Layer.merge(telemetry.layer, quiet))
  })

  it.effect("passes its mode on, unless a nested session sets its own", () =>
    inSession(
      shadow(),
      function* () {
        const nested = (options) => ending(Guard.session(paid(1), { limits: { usd: 0.1 }, ...options }))
        expect([yield* nested({}), yield* nested({ mode: "enforce" })]).toEqual(["ok", "StepBlocked BudgetExceeded"])
      },
      quiet
    )
  )

  it.effect("is no way around its parent's limits or policy", () =>
    inSession({ limits: { usd: 1 } }, function* () {
      const steps = [paid(2), Guard.step(Effect.void, { tool: "bash", args: { command: "rm -rf /" } })]
      expect(yield* Effect.forEach(steps, (step) => ending(Guard.session(step, shadow())))).toEqual([
        "StepBlocked BudgetExceeded",
        "StepBlocked PolicyDenied"
      ])
    })
  )

  it.effect("does not count a step that something else really blocks", () =>
    inSession({ limits: { usd: 1 } }, function* () {
      yield* ending(Guard.session(paid(2), shadow({ limits: { usd: 0.5 } })))
      expect(yield* Guard.summary).toMatchObject({ blocked: 1, wouldStop: 0 })
    })
  )

  it.effect("says in the log that nothing needs doing", () => {
    const lines = []
    const logger = Logger.layer([Logger.make(({ message }) => lines.push(String(message)))])
    const body = function* () {
      yield* paid(2)
      expect(lines).toEqual([expect.stringMatching(/limit of \$1.*Nothing was stopped\.$/)])
    }
    return inSession(shadow({ limits: { usd: 1 } }), body, logger)
  })

  it.effect("still answers to its agent's budget, and to a kill", () =>
    Effect.gen(function* () {
      yield* Fleet.register("a", { usd: 1 })
      expect(yield* ending(Guard.session(paid(2), shadow({ agent: "a" })))).toBe("StepBlocked BudgetExceeded")
      const running = yield* start(ending(Guard.session(paid(0, 0, Effect.never), shadow({ agent: "a" }))))
      yield* Fleet.kill("a")
      expect(yield* Fiber.join(running)).toMatch(/Killed$/)
    }).pipe(Effect.provide(Breakwater.layerMemory))
  )

  it("sends a model call as it is, and says in its receipt what would have happened", async () => {
    await using provider = await startProvider({ outputTokens: () => 50_000 })
    const { shield } = testShield({ store: "memory", layer: quiet })
    const body = JSON.stringify({ model: "claude-opus-4-8", max_tokens: 128_000, messages: [] })
    const summary = await shield.session(shadow({ agent: "a", limits: { usd: 1 } }), async (session) => {
      for (let i = 0; i < 2; i++) await session.fetch(provider.url + MESSAGES, { method: "POST", body })
      return session.summary()
    })
    expect(provider.requests).toMatchObject([{ limit: 128_000 }, { limit: 128_000 }])
    expect(summary).toMatchObject({ spentUsd: provider.billedUsd(), wouldStop: 1 })
    const shadows = (await shield.receipts()).flatMap((receipt) => receipt.shadow ?? [])
    expect(new Set(shadows)).toEqual(new Set(["block BudgetExceeded"]))
  })

  it("lets the manual controls through", async () => {
    await testShield({ layer: quiet }).shield.session(shadow({ limits: { steps: 1 } }), async (session) => {
      const turn = () => thrownBy(() => (session.checkBeforeStep(), session.recordStep()))
      expect([turn(), turn()]).toEqual(["ok", "ok"])
      expect(await session.summary()).toMatchObject({ steps: 2, wouldStop: 1 })
    })
  })
})
