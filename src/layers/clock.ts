import { Clock as EffectClock } from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import type { Clock } from "../services/Clock.ts"

/** Asks Effect's own clock at each use, so `TestClock` drives it wherever that is provided. */
export const effectClock: Clock["Service"] = {
  wallMillis: Effect.clockWith((clock) => clock.currentTimeMillis),
  monotonicMillis: Effect.withFiberSucceed(
    (fiber) => Number(fiber.getRef(EffectClock).monotonicTimeNanosUnsafe()) / 1e6
  ),
  sleep: (millis) => Effect.sleep(Duration.millis(millis))
}
