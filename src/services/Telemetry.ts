import * as Context from "effect/Context"
import type { GuardEvent } from "../domain/events.ts"

/** Receives the guard's events, in the order in which they happen. `telemetryContract` checks an implementation. */
export class Telemetry extends Context.Service<
  Telemetry,
  {
    /** While it is false, no event is even built. */
    readonly enabled: boolean
    /**
     * Called on the agent's own fiber, so it must return at once. What it throws is ignored, and so is what it returns: an
     * Effect is not run, and a promise is not awaited. It must not change the event, which others may get too.
     */
    readonly emit: (event: GuardEvent) => void
  }
>()("breakwater/Telemetry") {}
