/** A Clock that runs faster than real time, for rehearsing a long deadline. */
import { Clock } from "breakwater"
import { Effect, Layer } from "effect"

export const layerFastClock = (speed: number): Layer.Layer<Clock> =>
  Layer.effect(
    Clock,
    Effect.clockWith((real) => {
      const realMillis = () => Number(real.monotonicTimeNanosUnsafe()) / 1e6
      const [wallAtStart, realAtStart] = [real.currentTimeMillisUnsafe(), realMillis()]
      const monotonicMillis = Effect.sync(() => (realMillis() - realAtStart) * speed)
      return Effect.succeed({
        wallMillis: Effect.map(monotonicMillis, (millis) => wallAtStart + millis),
        monotonicMillis,
        sleep: (millis) => Effect.sleep(millis / speed)
      })
    })
  )
