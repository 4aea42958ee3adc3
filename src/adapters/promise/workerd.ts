/**
 * On workerd, a socket or a timer dies with the request that made it, so requests cannot share a connection to a gateway.
 * There each outermost session or call gets services of its own, which close when it ends.
 */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import type { Location } from "../../layers/store/location.ts"
import { Circuit } from "../../services/Circuit.ts"
import type { Services } from "../../services/index.ts"
import { ProviderMemory } from "../../services/ProviderMemory.ts"
import type { Ambient } from "./ambient.ts"

/** `caller` is the session of the same shield that the work is inside. */
export type InRequest = <A, E, R>(
  effect: Effect.Effect<A, E, R>,
  caller?: Ambient
) => Effect.Effect<A, E, R | Scope.Scope>

export const inRequestWith = (layer: Layer.Layer<Services, unknown>, location: Location): InRequest => {
  if (location.kind !== "gateway" || globalThis.navigator?.userAgent !== "Cloudflare-Workers") return (effect) => effect
  // Circuit and ProviderMemory do no I/O, so all requests share the shield's instances.
  const own = Effect.map(Effect.orDie(Layer.build(Layer.fresh(layer))), Context.omit(Circuit, ProviderMemory))
  return (effect, caller) =>
    Effect.flatMap(caller ? Effect.succeed(caller.services) : own, (services) =>
      Effect.provideContext(effect, services)
    )
}
