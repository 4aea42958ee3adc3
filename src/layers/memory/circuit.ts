import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Rules from "../../domain/circuit.ts"
import { CircuitOpen } from "../../domain/reasons.ts"
import { type Breaker, Circuit } from "../../services/Circuit.ts"
import { Clock } from "../../services/Clock.ts"

interface SharedState {
  state: Rules.CircuitState
  sessions: number
}

const makeBreaker = (shared: SharedState, settings: Rules.CircuitSettings, now: Effect.Effect<number>): Breaker => {
  const move = (next: (from: Rules.CircuitState, nowMillis: number) => Rules.CircuitState) =>
    Effect.map(now, (nowMillis) => ({ from: shared.state, to: (shared.state = next(shared.state, nowMillis)) }))

  // A healthy circuit needs no clock, and nearly every step meets a healthy circuit.
  return {
    admit: (enclosing) =>
      Effect.suspend(() => {
        if (shared.state._tag === "Closed") return Effect.succeed(Rules.plainPass(shared.state))
        return Effect.flatMap(now, (nowMillis) => {
          const [state, answer] = Rules.admit(shared.state, nowMillis, enclosing)
          shared.state = state
          return answer instanceof CircuitOpen ? Effect.fail(answer) : Effect.succeed(answer)
        })
      }),
    report: (pass, health) =>
      Effect.suspend(() => {
        const { state } = shared
        if (Rules.isHealthy(state) && health !== "failed") return Effect.succeed({ from: state, to: state })
        return move((from, nowMillis) => Rules.report(from, pass, health, nowMillis, settings))
      }),
    trip: (trippedBy) => move((from, nowMillis) => Rules.trip(from, trippedBy, nowMillis, settings))
  }
}

export const layerCircuit = Layer.sync(Circuit, () => {
  const byKey = new Map<string, SharedState>()

  const join = (key: string) =>
    Effect.acquireRelease(
      Effect.sync(() => {
        const shared = byKey.get(key) ?? { state: Rules.closed, sessions: 0 }
        byKey.set(key, shared)
        shared.sessions++
        return shared
      }),
      // A healthy circuit that nobody uses is forgotten, so a key for each customer does not pile up.
      (shared) =>
        Effect.sync(() => {
          if (--shared.sessions === 0 && Rules.isHealthy(shared.state)) byKey.delete(key)
        })
    )

  return {
    breaker: Effect.fnUntraced(function* (settings) {
      const shared = settings.key === undefined ? { state: Rules.closed, sessions: 1 } : yield* join(settings.key)
      return makeBreaker(shared, settings, (yield* Clock).monotonicMillis)
    })
  }
})
