import { setImmediate } from "node:timers/promises"
import { Clock } from "breakwater"
import { createShield, stopOf } from "breakwater/promise"
import { Duration, Effect, Layer, Scope } from "effect"
import { TestClock } from "effect/testing"
import { onTestFinished } from "vitest"
import { nameOf } from "./kernel.ts"

/** Prices change by date, and service tiers are only listed from October 2026. */
export const PRICE_DATE = "2026-12-01"

/** A shield on a test clock, closed when the test ends. `advance` moves its time. */
export const testShield = ({ layer = Layer.empty, ...options } = {}) => {
  const clock = Effect.runSync(Scope.provide(TestClock.make({ warningDelay: "1 hour" }), Scope.makeUnsafe()))
  let wallMillis = Date.parse(PRICE_DATE)
  const layerClock = Layer.succeed(Clock, {
    wallMillis: Effect.sync(() => wallMillis),
    monotonicMillis: clock.currentTimeMillis,
    sleep: (millis) => clock.sleep(Duration.millis(millis))
  })
  const shield = createShield({ ...options, layer: Layer.merge(layerClock, layer) })
  onTestFinished(shield.close)
  return {
    shield,
    advance: (duration) => Effect.runPromise(clock.adjust(duration)),
    setDate: (date) => (wallMillis = Date.parse(date))
  }
}

/** How a promise ended: `ok`, a stop such as `StepBlocked BudgetExceeded`, or its own error. */
export const outcome = (promise) =>
  promise.then(
    () => "ok",
    (error) => nameOf(stopOf(error) ?? error)
  )

/** A session's summary, once it holds nothing. It uses no timer, since a test may have faked those. */
export const settled = async (session) => {
  while ((await session.summary()).heldUsd > 0) await setImmediate()
  return session.summary()
}

export const thrownBy = (code) => {
  try {
    code()
    return "ok"
  } catch (error) {
    return nameOf(error)
  }
}

export const forever = () => new Promise(() => {})

export const gate = () => Promise.withResolvers()
