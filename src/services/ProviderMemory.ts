import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { KnownSize } from "../domain/wire/wireFormat.ts"

export type { KnownSize }

/**
 * Remembers how many tokens earlier model calls had, so that a call which goes on from one reserves little more than it
 * needs. Keys are digests of prompts and ids of stored responses, and never content. Give each tenant its own.
 *
 * It may forget anything at any time, which only makes a hold larger. A size that is too low can break a cap.
 */
export class ProviderMemory extends Context.Service<
  ProviderMemory,
  {
    /** Gives one entry for each key, in order. */
    readonly recall: (keys: ReadonlyArray<string>) => Effect.Effect<ReadonlyArray<KnownSize | undefined>>
    /** Of two sizes for one key, it keeps the larger. */
    readonly remember: (sizes: ReadonlyArray<readonly [key: string, KnownSize]>) => Effect.Effect<void>
  }
>()("breakwater/ProviderMemory") {}
