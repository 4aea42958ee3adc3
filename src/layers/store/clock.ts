/**
 * The time of a store that has no clock of its own.
 *
 * A store works in fibers of its own, which cannot see a caller's services. So it remembers the clock of its latest
 * caller, and a clock that is provided anywhere around a session drives windows, leases and approvals.
 */
import * as EffectClock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { Clock } from "../../services/Clock.ts"

export interface StoreClock {
  readonly now: Effect.Effect<number>
  /** Switches to the caller's clock, and then runs the effect. Background work has no `Clock`, and changes nothing. */
  readonly followCaller: <A, E>(effect: Effect.Effect<A, E>) => Effect.Effect<A, E>
}

export const makeStoreClock: Effect.Effect<StoreClock, never, Clock> = Effect.gen(function* () {
  let clock = yield* Clock
  // The default `Clock` reads this one, which a `TestClock` replaces.
  let effectClock = yield* EffectClock.Clock

  const followCaller: StoreClock["followCaller"] = (effect) =>
    Effect.withFiber((caller) => {
      const callersClock = Context.getOrUndefined(caller.context, Clock)
      if (callersClock) [clock, effectClock] = [callersClock, caller.getRef(EffectClock.Clock)]
      return effect
    })
  const now = Effect.suspend(() => Effect.provideService(clock.wallMillis, EffectClock.Clock, effectClock))
  return { now: followCaller(now), followCaller }
})

/** For a layer's own work, such as closing, which has the clock that the layer was built with and must not go back to it. */
export const keepingStoreClock = <A, E>(effect: Effect.Effect<A, E>): Effect.Effect<A, E> =>
  Effect.updateContext(effect, (context: Context.Context<never>) => Context.omit(Clock)(context))
