import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { BoundedMap } from "../../domain/util/boundedMap.ts"
import { type KnownSize, ProviderMemory } from "../../services/ProviderMemory.ts"

const MAX_SIZES = 50_000

/** Fresh, since Effect would otherwise share one among all the ready-made layers of a program. */
export const layerProviderMemory: Layer.Layer<ProviderMemory> = Layer.fresh(
  Layer.sync(ProviderMemory, () => {
    const known = new BoundedMap<string, KnownSize>(MAX_SIZES)
    return {
      recall: (keys) => Effect.sync(() => keys.map((key) => known.get(key))),
      remember: (sizes) =>
        Effect.sync(() => {
          for (const [key, size] of sizes) if (size.tokens >= (known.get(key)?.tokens ?? 0)) known.set(key, size)
        })
    }
  })
)
