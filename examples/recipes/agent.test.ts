/** An Effect agent, tested with no database, no provider and no waiting. Run `node --test` on this file. */
import assert from "node:assert/strict"
import { test } from "node:test"
import { Breakwater, Fleet, Guard } from "breakwater"
import { layerFixedPrices, recordingTelemetry } from "breakwater/testing"
import { Context, Effect, Fiber, Layer } from "effect"
import { TestClock } from "effect/testing"

interface Reply {
  readonly inputTokens: number
  readonly outputTokens: number
}

class Model extends Context.Service<Model, { readonly ask: Effect.Effect<Reply> }>()("Model") {}

/** The agent under test. It asks its model until it is stopped. */
const agent = Model.use(({ ask }) =>
  Guard.step(ask, { model: "gpt-4o", maxInputTokens: 1000, maxOutputTokens: 1000, usage: (reply) => reply })
).pipe(Effect.forever, Guard.session({ agent: "writer", limits: { duration: "1 hour" } }))

/** At these prices, a full call costs $0.25. */
const layerPrices = layerFixedPrices({ "gpt-4o": { inputPerMillion: 50, outputPerMillion: 200 } })

const layerTest = (ask: Effect.Effect<Reply>) =>
  Layer.mergeAll(Breakwater.layerMemory, layerPrices, TestClock.layer(), Layer.succeed(Model, { ask }))

test("it stops at its daily budget, and can spend again the next day", () => {
  const telemetry = recordingTelemetry()
  const fullReply = Effect.succeed({ inputTokens: 1000, outputTokens: 1000 })

  return Effect.gen(function* () {
    yield* Fleet.register("writer", { usd: 1, per: "day" })
    const stop = yield* Effect.flip(agent)
    assert.equal(stop.reason._tag, "BudgetExceeded")
    assert.equal(telemetry.ofTag("StepCompleted").length, 4)

    yield* TestClock.adjust("1 day")
    yield* Effect.flip(agent)
    assert.equal(telemetry.ofTag("StepCompleted").length, 8)
  }).pipe(Effect.provide([layerTest(fullReply), telemetry.layer]), Effect.runPromise)
})

test("a model that hangs is cut off at the deadline, and charged its worst case", () =>
  Effect.gen(function* () {
    const running = yield* Effect.forkChild(Effect.flip(agent))
    yield* TestClock.adjust("1 hour")
    const stop = yield* Fiber.join(running)

    assert.equal(stop.reason._tag, "DurationLimitExceeded")
    assert.equal((yield* Fleet.statusOf("writer")).unconfirmedUsd, 0.25)
  }).pipe(Effect.provide(layerTest(Effect.never)), Effect.runPromise))
