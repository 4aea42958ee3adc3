import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import * as TestClock from "effect/testing/TestClock"
import * as Guard from "../adapters/Guard.ts"
import type { CircuitPass, CircuitSettings, StepHealth } from "../domain/circuit.ts"
import { CircuitOpen } from "../domain/reasons.ts"
import { type Breaker, Circuit } from "../services/Circuit.ts"
import { assertLike, casesOf, type ContractCase, endOf, errorOf, type LayerUnderTest, successesOf } from "./contract.ts"

const settings: CircuitSettings = { key: undefined, maxFailures: 2, cooldownMillis: 1000 }
const cooldown = TestClock.adjust(settings.cooldownMillis)

const step = (breaker: Breaker, health: StepHealth) =>
  Effect.flatMap(breaker.admit(undefined), (pass) => breaker.report(pass, health))

const admits = (breaker: Breaker) => Effect.isSuccess(step(breaker, "unknown"))

const halfOpen = (circuit: Circuit["Service"]) =>
  Effect.tap(circuit.breaker(settings), (breaker) => Effect.andThen(breaker.trip("LoopDetected"), cooldown))

/** The cases that a Circuit must pass. They run on a `TestClock`, so it must take its time from the `Clock` service. */
export const circuitContract = (layer: LayerUnderTest<Circuit>): ReadonlyArray<ContractCase> =>
  casesOf(Circuit, layer, {
    *"opens after enough failures in a row, which a success resets and an unknown does not"(circuit) {
      const breaker = yield* circuit.breaker(settings)
      for (const health of ["failed", "succeeded", "failed", "unknown"] as const)
        assertLike(yield* step(breaker, health), { to: { _tag: "Closed" } })
      const { from, to } = yield* step(breaker, "failed")
      assertLike(to, { _tag: "Open", trippedBy: "ConsecutiveFailures", trips: from.trips + 1 })
      assert.equal(yield* admits(breaker), false)
    },

    *"never opens for failures if there is no limit on them"(circuit) {
      const breaker = yield* circuit.breaker({ ...settings, maxFailures: Infinity })
      for (let failures = 0; failures < 100; failures++) yield* step(breaker, "failed")
      assert.equal(yield* admits(breaker), true)
    },

    *"opens when it is tripped, and says why and for how long"(circuit) {
      const breaker = yield* circuit.breaker(settings)
      const { from, to } = yield* breaker.trip("LoopDetected")
      assertLike({ from, to }, { from: { _tag: "Closed" }, to: { _tag: "Open", trips: from.trips + 1 } })
      yield* TestClock.adjust(400)
      assertLike(yield* breaker.trip("StagnationDetected"), { to: { trips: to.trips } })
      const refusal = yield* errorOf(breaker.admit(undefined))
      assert.ok(refusal instanceof CircuitOpen)
      assertLike(refusal, { trippedBy: "LoopDetected", retryAfterMillis: 600 })
    },

    *"admits one of many steps after the cooldown"(circuit) {
      const breaker = yield* circuit.breaker(settings)
      yield* breaker.trip("LoopDetected")
      yield* TestClock.adjust(999)
      assert.equal(yield* admits(breaker), false)
      yield* TestClock.adjust(1)
      assert.equal(
        yield* successesOf(
          20,
          Effect.suspend(() => breaker.admit(undefined))
        ),
        1
      )
    },

    *"opens again if the probe fails, and closes if it succeeds"(circuit) {
      const breaker = yield* halfOpen(circuit)
      const { from, to } = yield* step(breaker, "failed")
      assertLike(to, { _tag: "Open", trips: from.trips + 1 })
      assert.equal(yield* admits(breaker), false)
      yield* cooldown
      assertLike(yield* step(breaker, "succeeded"), { from: { _tag: "Open" }, to: { _tag: "Closed" } })
      assertLike(yield* step(breaker, "failed"), { to: { _tag: "Closed" } })
    },

    *"gives another probe when one comes back as unknown"(circuit) {
      const breaker = yield* halfOpen(circuit)
      assertLike(yield* step(breaker, "unknown"), { to: { _tag: "Open" } })
      assertLike(yield* breaker.admit(undefined), { probe: true })
    },

    *"lets the steps inside a probe through, and goes by the probe alone"(circuit) {
      const breaker = yield* halfOpen(circuit)
      const probe = yield* breaker.admit(undefined)
      for (const health of ["succeeded", "failed", "unknown"] as const) {
        const inner = yield* breaker.admit(probe)
        assert.equal(inner.probe, false)
        yield* breaker.report(inner, health)
        assert.equal(yield* admits(breaker), false)
      }
      assertLike(yield* breaker.report(probe, "succeeded"), { to: { _tag: "Closed" } })
    },

    *"is not changed by a result from before the trip, in any later state"(circuit) {
      const breaker = yield* circuit.breaker({ ...settings, maxFailures: 1 })
      const [first, second, third] = yield* Effect.forEach([1, 2, 3], () => breaker.admit(undefined))
      const unchangedBy = (pass: CircuitPass, health: StepHealth) =>
        Effect.map(breaker.report(pass, health), ({ from, to }) => assert.deepEqual(to, from))
      yield* breaker.trip("LoopDetected")
      yield* unchangedBy(first!, "succeeded")
      yield* cooldown
      const probe = yield* breaker.admit(undefined)
      yield* unchangedBy(second!, "succeeded")
      assertLike(yield* breaker.report(probe, "succeeded"), { to: { _tag: "Closed" } })
      yield* unchangedBy(third!, "failed")
    },

    *"stays open when a probe succeeds after a second trip"(circuit) {
      const breaker = yield* halfOpen(circuit)
      const probe = yield* breaker.admit(undefined)
      yield* breaker.trip("LoopDetected")
      yield* breaker.report(probe, "succeeded")
      assert.equal(yield* admits(breaker), false)
    },

    *"shares a key's failures between sessions, and no others"(circuit) {
      const withKey = (key: string | undefined) => circuit.breaker({ ...settings, key })
      const key = crypto.randomUUID()
      for (const each of [key, key, undefined, undefined])
        yield* Effect.scoped(Effect.flatMap(withKey(each), (breaker) => step(breaker, "failed")))
      assert.equal(yield* admits(yield* withKey(key)), false)
      for (const other of [crypto.randomUUID(), undefined]) assert.equal(yield* admits(yield* withKey(other)), true)
    },

    *"does nothing until an Effect is run, and reads the circuit then"(circuit) {
      const breaker = yield* circuit.breaker({ ...settings, maxFailures: 1 })
      const pass = yield* breaker.admit(undefined)
      const [admit, trip] = [breaker.admit(undefined), breaker.trip("LoopDetected"), breaker.report(pass, "failed")]
      assert.equal(yield* admits(breaker), true)
      yield* trip
      assert.ok((yield* errorOf(admit)) instanceof CircuitOpen)
    },

    *"works when it is spread into another object"(circuit) {
      const copy = { ...(yield* { ...circuit }.breaker(settings)) }
      yield* step(copy, "succeeded")
      yield* copy.trip("LoopDetected")
      assert.equal(yield* admits(copy), false)
    },

    *"blocks a session's steps after failures, until a probe succeeds"() {
      const session = yield* Guard.open({ circuit: { maxFailures: 2, cooldown: settings.cooldownMillis } })
      const [failing, nested] = [Guard.step(Effect.fail("down")), Guard.step(Guard.step(Effect.void))]
      const ends = yield* session.run(Effect.all([endOf(failing), endOf(failing), endOf(nested)]))
      assert.deepEqual(ends, ["failed", "failed", "StepBlocked CircuitOpen"])
      yield* cooldown
      assert.equal(yield* endOf(session.run(nested)), "ok")
      assert.equal(yield* session.run(successesOf(5, Guard.step(Effect.yieldNow))), 5)
    }
  })
