import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"

/**
 * Limits the work that goes on after its caller has left, which is reading a model's reply to learn its cost. `admit`
 * counts some work until the scope closes, and calls `stop` when that work may go on no longer.
 *
 * Every ready-made layer provides it. Without one, such work is stopped at once.
 */
export const Background = Context.Reference<{
  readonly admit: (stop: () => void) => Effect.Effect<void, never, Scope.Scope>
}>("breakwater/Background", { defaultValue: () => ({ admit: (stop) => Effect.sync(stop) }) })
