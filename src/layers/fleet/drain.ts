/** What a layer waits for before a read, before it closes and before the process exits, on a store or a gateway. */
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import { beforeExit } from "../atExit.ts"
import { inRealTime } from "../realTime.ts"
import { keepingStoreClock } from "../store/clock.ts"
import type { StoreRetry } from "./storeRetry.ts"

/** A read waits for a write in flight, and for the one that follows it. */
const ROUNDS_BEFORE_READ = 2
const ROUNDS_BEFORE_CLOSE = 10

interface Writer {
  /** Sends what is waiting to be written. */
  readonly flush: Effect.Effect<void, GuardUnavailable>
  readonly hasUnwritten: () => boolean
  readonly hasRunningOperations: () => boolean
}

const warnOfUnwritten = ({ detail }: GuardUnavailable) =>
  Effect.logWarning(
    `Breakwater: Ended with spend unwritten. Open holds will be charged in full, and other spend is not recorded. ${detail}`
  )

/** Returns the effect to run before a read, so that the read includes this process's own writes. */
export const drainOnClose = Effect.fnUntraced(function* (store: StoreRetry, writer: Writer) {
  const { flush, hasUnwritten, hasRunningOperations } = writer
  const drain = store.drain(flush, ROUNDS_BEFORE_CLOSE).pipe(
    // One write that cannot be made is no reason to abandon the others.
    Effect.catch((failure) => Effect.andThen(warnOfUnwritten(failure), store.drain(Effect.void, 1))),
    keepingStoreClock
  )
  // An interrupted operation gets a second to end. Otherwise its kill could never be confirmed.
  const lastOperations = Effect.repeat(Effect.void, {
    while: hasRunningOperations,
    schedule: Schedule.spaced("100 millis"),
    times: 10
  })
  yield* Effect.addFinalizer(() => Effect.andThen(inRealTime(lastOperations), drain))
  yield* beforeExit(() => hasUnwritten() || store.hasWritesInFlight, drain)
  return store.drain(flush, ROUNDS_BEFORE_READ)
})
