import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"

/**
 * The guard's only source of time. `clockContract` checks an implementation.
 *
 * Each reading is taken when its Effect is run. The manual controls work only if readings do not suspend.
 */
export class Clock extends Context.Service<
  Clock,
  {
    /** Milliseconds since 1970, for timestamps, the date of a price and the windows of budgets. It may jump. */
    readonly wallMillis: Effect.Effect<number>
    /** Milliseconds since any fixed moment, for durations. It never goes back. */
    readonly monotonicMillis: Effect.Effect<number>
    /**
     * Ends once `monotonicMillis` has moved on by this much, and so at once for zero or less. It must be interruptible.
     * A deadline is one sleep, so `millis` can be `Infinity`, or more than the 24 days that `setTimeout` can wait.
     */
    readonly sleep: (millis: number) => Effect.Effect<void>
  }
>()("breakwater/Clock") {}
