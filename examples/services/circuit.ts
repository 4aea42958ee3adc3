/** A small Circuit of your own. It never forgets a key, so it suits a fixed set of them. */
import {
  type Breaker,
  Circuit,
  CircuitOpen,
  type CircuitPass,
  type CircuitSettings,
  type CircuitState,
  type CircuitTransition,
  Clock
} from "breakwater"
import { Effect, Layer } from "effect"

const makeBreaker = ({ maxFailures, cooldownMillis }: CircuitSettings, now: Effect.Effect<number>): Breaker => {
  let state: CircuitState = { _tag: "Closed", trips: 0, failures: 0 }

  const move = (next: (nowMillis: number) => CircuitState) =>
    Effect.map(now, (nowMillis): CircuitTransition => ({ from: state, to: (state = next(nowMillis)) }))

  const opened = (trippedBy: string, nowMillis: number): CircuitState => ({
    _tag: "Open",
    trips: state.trips + 1,
    trippedBy,
    untilMillis: nowMillis + cooldownMillis,
    probing: false
  })

  return {
    admit: (enclosing) =>
      Effect.flatMap(now, (nowMillis): Effect.Effect<CircuitPass, CircuitOpen> => {
        const { trips } = state
        if (state._tag === "Closed" || enclosing?.trips === trips) return Effect.succeed({ trips, probe: false })
        const retryAfterMillis = Math.max(0, state.untilMillis - nowMillis)
        if (state.probing || retryAfterMillis > 0)
          return Effect.fail(new CircuitOpen({ trippedBy: state.trippedBy, retryAfterMillis }))
        state = { ...state, probing: true }
        return Effect.succeed({ trips, probe: true })
      }),

    report: ({ trips, probe }, health) =>
      move((nowMillis) => {
        if (trips !== state.trips || (state._tag === "Open" && !probe)) return state
        if (health === "unknown") return state._tag === "Open" ? { ...state, probing: false } : state
        if (health === "succeeded") return { _tag: "Closed", trips, failures: 0 }
        if (state._tag === "Open") return opened(state.trippedBy, nowMillis)
        const failures = state.failures + 1
        return failures < maxFailures ? { ...state, failures } : opened("ConsecutiveFailures", nowMillis)
      }),

    trip: (trippedBy) =>
      move((nowMillis) =>
        state._tag === "Open" && nowMillis < state.untilMillis ? state : opened(trippedBy, nowMillis)
      )
  }
}

export const layerSimpleCircuit: Layer.Layer<Circuit> = Layer.sync(Circuit, () => {
  const byKey = new Map<string | undefined, Breaker>()
  return {
    breaker: (settings) =>
      Clock.useSync((clock) => {
        const breaker = byKey.get(settings.key) ?? makeBreaker(settings, clock.monotonicMillis)
        if (settings.key !== undefined) byKey.set(settings.key, breaker)
        return breaker
      })
  }
})
