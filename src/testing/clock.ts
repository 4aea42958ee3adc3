import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as TestClock from "effect/testing/TestClock"
import * as Guard from "../adapters/Guard.ts"
import { Clock } from "../services/Clock.ts"
import { casesOf, type ContractCase, endOf, type LayerUnderTest, start } from "./contract.ts"

/** Options of `clockContract`. */
export interface ClockContractOptions {
  /** Moves on a clock that is driven by hand. By default both real time and the `TestClock` move on. */
  readonly advance?: (millis: number) => Effect.Effect<unknown>
}

const MILLIS = 20

/** Node's timers round to whole milliseconds, and so can fire a little early. */
const EARLY_MILLIS = 2

const bothClocks = (millis: number) =>
  Effect.andThen(TestClock.withLive(Effect.sleep(millis)), TestClock.adjust(millis))

/** The cases that a Clock must pass. None of them fails for being slow. */
export const clockContract = (
  layer: LayerUnderTest<Clock>,
  { advance = bothClocks }: ClockContractOptions = {}
): ReadonlyArray<ContractCase> => {
  const during = <A, E, R>(effect: Effect.Effect<A, E, R>) =>
    Effect.flatMap(start(effect), (fiber) => Effect.andThen(advance(MILLIS), Fiber.join(fiber)))

  return casesOf(Clock, layer, {
    *"tells a wall time that is a date"(clock) {
      const millis = yield* clock.wallMillis
      assert.ok(typeof millis === "number" && new Date(millis).getTime() >= 0, `${millis} is no date.`)
    },

    *"has a monotonic time that never goes back"(clock) {
      const readings = yield* Effect.replicateEffect(clock.monotonicMillis, 100)
      yield* advance(MILLIS)
      readings.push(yield* clock.monotonicMillis)
      assert.ok(readings.every(Number.isFinite))
      assert.deepEqual(
        readings,
        readings.toSorted((a, b) => a - b)
      )
    },

    *"sleeps until the monotonic time has moved on, counting from when the Effect is run"(clock) {
      const { monotonicMillis } = clock
      const sleep = Effect.andThen(clock.sleep(MILLIS), monotonicMillis)
      for (let runs = 0; runs < 2; runs++) {
        const before = yield* monotonicMillis
        const slept = (yield* during(sleep)) - before
        assert.ok(slept >= MILLIS - EARLY_MILLIS, `A sleep of ${MILLIS} ms moved the monotonic time by ${slept} ms.`)
      }
    },

    *"ends a sleep of zero or less with no time passing"(clock) {
      yield* Effect.forEach([0, -1], (millis) => clock.sleep(millis))
    },

    *"does not end a long sleep early, and lets it be interrupted"(clock) {
      for (const millis of [3_600_000, 2 ** 31, Infinity]) {
        const sleep = yield* start(clock.sleep(millis))
        yield* advance(MILLIS)
        assert.equal(sleep.pollUnsafe(), undefined, `A sleep of ${millis} ms ended early.`)
        yield* Fiber.interrupt(sleep)
      }
    },

    *"works when it is spread into another object"(clock) {
      const copy = { ...clock }
      yield* during(copy.sleep(MILLIS))
      assert.ok(Number.isFinite((yield* copy.wallMillis) + (yield* copy.monotonicMillis)))
    },

    *"ends a step at its time limit"() {
      const session = yield* Guard.open()
      const end = yield* during(endOf(session.run(Guard.step(Effect.never, { timeout: MILLIS }))))
      assert.equal(end, "StepInterrupted DurationLimitExceeded")
    }
  })
}
