/** The circuit breaker's states: closed, open until a cooldown has passed, then half-open for exactly one probe. */
import { CircuitOpen } from "./reasons.ts"

/** A session's `circuit` options, with the defaults filled in. */
export interface CircuitSettings {
  /** Sessions with the same key share one circuit, which outlasts them. With no key, the session has its own. */
  readonly key: string | undefined
  /** How many failures in a row open it. With `Infinity`, only `trip` does. */
  readonly maxFailures: number
  /** How long it stays open before one probe may pass. */
  readonly cooldownMillis: number
}

/**
 * Where a circuit stands. `trips` counts the times that it has opened, which is how a result from before the last trip is
 * recognised. A half-open circuit is `Open`, with `untilMillis` in the past on the monotonic clock.
 */
export type CircuitState = { readonly trips: number } & (
  | { readonly _tag: "Closed"; readonly failures: number }
  | { readonly _tag: "Open"; readonly trippedBy: string; readonly untilMillis: number; readonly probing: boolean }
)

/** Proof that a step was let through, handed back with its outcome. */
export interface CircuitPass {
  /** The circuit's `trips` when it was given. */
  readonly trips: number
  /** It is the one pass that a half-open circuit gives. */
  readonly probe: boolean
}

/** How a step went. `unknown` is a step that says nothing about health, such as one that was blocked or cancelled. */
export type StepHealth = "succeeded" | "failed" | "unknown"

export const closed: CircuitState = { _tag: "Closed", trips: 0, failures: 0 }

export const isHealthy = (state: CircuitState): boolean => state._tag === "Closed" && state.failures === 0

export const plainPass = ({ trips }: CircuitState): CircuitPass => ({ trips, probe: false })

const isProbe = (state: CircuitState, pass: CircuitPass | undefined) =>
  pass?.probe === true && pass.trips === state.trips

/** A step inside the probe goes through with it, or a probe with nested steps could never succeed. */
export const admit = (
  state: CircuitState,
  nowMillis: number,
  enclosing: CircuitPass | undefined
): readonly [CircuitState, CircuitPass | CircuitOpen] => {
  const { trips } = state
  if (state._tag === "Closed" || (state.probing && isProbe(state, enclosing))) return [state, plainPass(state)]
  if (state.probing || nowMillis < state.untilMillis) {
    const retryAfterMillis = Math.max(0, Math.ceil(state.untilMillis - nowMillis))
    return [state, new CircuitOpen({ trippedBy: state.trippedBy, retryAfterMillis })]
  }
  return [
    { ...state, probing: true },
    { trips, probe: true }
  ]
}

/** Opens the circuit. A cooldown that is already running is not extended. */
export const trip = (
  state: CircuitState,
  trippedBy: string,
  nowMillis: number,
  settings: CircuitSettings
): CircuitState =>
  state._tag === "Open" && nowMillis < state.untilMillis
    ? state
    : {
        _tag: "Open",
        trips: state.trips + 1,
        trippedBy,
        untilMillis: nowMillis + settings.cooldownMillis,
        probing: false
      }

export const report = (
  state: CircuitState,
  pass: CircuitPass,
  health: StepHealth,
  nowMillis: number,
  settings: CircuitSettings
): CircuitState => {
  const { trips } = state
  if (state._tag === "Open") {
    if (!isProbe(state, pass)) return state
    if (health === "unknown") return { ...state, probing: false }
    return health === "failed" ? trip(state, state.trippedBy, nowMillis, settings) : { ...closed, trips }
  }
  if (pass.trips !== trips || health === "unknown" || settings.maxFailures === Infinity) return state
  const failures = health === "failed" ? state.failures + 1 : 0
  if (failures >= settings.maxFailures) return trip(state, "ConsecutiveFailures", nowMillis, settings)
  return failures === state.failures ? state : { _tag: "Closed", trips, failures }
}
