import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { CircuitPass, CircuitSettings, CircuitState, StepHealth } from "../domain/circuit.ts"
import type { CircuitOpen, GuardUnavailable } from "../domain/reasons.ts"
import type { Clock } from "./Clock.ts"

/**
 * A circuit's state before and after a call, which may be the same. `CircuitOpened` is emitted if `to` is open with more
 * `trips`, and `CircuitClosed` if it went from open to closed.
 */
export interface CircuitTransition {
  readonly from: CircuitState
  readonly to: CircuitState
}

/**
 * One session's view of its circuit.
 *
 * A step is admitted at least twice. The first time only finds out whether the circuit is open, before the step waits for
 * a person or for money, and that pass is reported as `unknown` at once. The last is just before the step starts, and that
 * pass is reported when it ends.
 */
export interface Breaker {
  /**
   * A closed circuit admits every step. An open one admits none until its cooldown is over, and then one probe at a time.
   * `enclosing` is the probe's pass, if the step runs inside a probe. Such a step gets a pass that is no probe.
   */
  readonly admit: (enclosing: CircuitPass | undefined) => Effect.Effect<CircuitPass, CircuitOpen | GuardUnavailable>
  /**
   * Every pass comes back here exactly once, as the same object. A success clears the count of failures, and `unknown`
   * leaves it. A probe closes the circuit if it succeeded, opens it again if it failed, and otherwise makes way for another
   * probe. While the circuit is open no other pass changes it, and a pass from before the last trip never does.
   */
  readonly report: (pass: CircuitPass, health: StepHealth) => Effect.Effect<CircuitTransition>
  /** Opens the circuit for a loop. `trippedBy` is the tag of its reason. A cooldown that is running is not extended. */
  readonly trip: (trippedBy: string) => Effect.Effect<CircuitTransition>
}

/**
 * Keeps circuit breakers: one for each session, or one for each shared key. `circuitContract` checks an implementation.
 *
 * Each method is atomic, and does nothing until its Effect is run. The manual controls work only if none suspends. If
 * `admit` dies, the step does not run, and its caller gets the defect. If `report` dies after a step, that is logged. If
 * either hangs, the step waits until it is cancelled, as by a deadline or a kill, and one second more.
 */
export class Circuit extends Context.Service<
  Circuit,
  {
    /** Called as a session opens, in the session's scope. Cooldowns go by the monotonic time of this `Clock`. */
    readonly breaker: (settings: CircuitSettings) => Effect.Effect<Breaker, never, Clock | Scope.Scope>
  }
>()("breakwater/Circuit") {}
