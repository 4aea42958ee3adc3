import type * as Effect from "effect/Effect"
import type { Stop } from "../../../domain/errors.ts"
import { BoundedMap } from "../../../domain/util/boundedMap.ts"

const MAX_PENDING = 50_000

/**
 * The steps of background responses, each waiting to be shown the reply to a poll. There is one list for the process,
 * because a poll needs no session, and the provider decides who may read a response.
 */
export const pendingResponses = new BoundedMap<string, (body: Uint8Array) => Effect.Effect<void, Stop>>(MAX_PENDING)
