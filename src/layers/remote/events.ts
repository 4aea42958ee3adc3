/** Sends events to the gateway in batches, off the agent's path. */
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import type { GuardEvent } from "../../domain/events.ts"
import { MAX_BATCH } from "../../protocol/messages.ts"
import { beforeExit } from "../atExit.ts"
import { makeRepeater } from "../repeater.ts"
import { alongside } from "../telemetry/alongside.ts"
import type { GatewayClient } from "./client.ts"

const EVERY_MILLIS = 5000
const CAPACITY = 10_000

export const remoteTelemetry = Effect.fnUntraced(function* ({ connection }: GatewayClient) {
  const waiting: Array<GuardEvent> = []
  /** The batch being sent. It keeps its id until it is answered, so that the gateway counts it once. */
  let batch: { readonly id: string; readonly events: ReadonlyArray<GuardEvent> } | undefined
  let dropped = 0

  const send = Effect.gen(function* () {
    while (batch || waiting.length > 0) {
      if (!batch && dropped > 0) waiting.unshift({ _tag: "EventsDropped", atMillis: Date.now(), count: dropped })
      if (!batch) dropped = 0
      batch ??= { id: crypto.randomUUID(), events: waiting.splice(0, MAX_BATCH) }
      yield* connection.once(connection.send("events", batch))
      batch = undefined
    }
  }).pipe(Effect.ignore, Semaphore.makeUnsafe(1).withPermit)

  const sending = makeRepeater(send, { everyMillis: EVERY_MILLIS })
  sending.start()
  yield* beforeExit(() => batch !== undefined || waiting.length > 0, send)
  yield* Effect.addFinalizer(() => Effect.andThen(Effect.sync(sending.close), send))

  return yield* alongside((event) => {
    if (waiting.length < CAPACITY) waiting.push(event)
    else dropped++
  })
})
