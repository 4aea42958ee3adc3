import { chunksOf } from "effect/Array"
import * as Effect from "effect/Effect"

/** Works through a long list a slice at a time, and lets other requests run in between. */
export const inSlices = <A, B>(
  items: ReadonlyArray<A>,
  work: (slice: Array<A>) => B,
  size = 500
): Effect.Effect<Array<B>> =>
  Effect.forEach(chunksOf(items, size), (slice) => Effect.map(Effect.yieldNow, () => work(slice)))
