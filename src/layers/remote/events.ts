/** Sends events to the gateway in batches, off the agent's path. */
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import type { GuardEvent } from "../../domain/events.ts"
import { MAX_BATCH } from "../../protocol/messages.ts"
import { alongside } from "../telemetry/alongside.ts"
import type { GatewayClient } from "./client.ts"

const EVERY_MILLIS = 5000
const CAPACITY = 10_000

export const remoteTelemetry = Effect.fnUntraced(function* ({ connection }: GatewayClient) {
  const waiting: Array<GuardEvent> = []
  /** It keeps its id until it is answered, so that the gateway counts it once. */
  let batch: { readonly id: string; readonly events: ReadonlyArray<GuardEvent> } | undefined
  let dropped = 0
  let isExiting = false

  const send = Effect.gen(function* () {
    while (batch || waiting.length > 0) {
      if (!batch && dropped > 0) waiting.unshift({ _tag: "EventsDropped", atMillis: Date.now(), count: dropped })
      if (!batch) dropped = 0
      batch ??= { id: crypto.randomUUID(), events: waiting.splice(0, MAX_BATCH) }
      yield* connection.once(connection.send("events", batch))
      batch = undefined
    }
  }).pipe(Effect.ignore, Semaphore.makeUnsafe(1).withPermit)

  const timer = setInterval(() => Effect.runFork(send), EVERY_MILLIS).unref()
  // For a program that never closes. It tries once, or a gateway that is away would keep the program from ending.
  const atExit = () => {
    if (!isExiting) Effect.runFork(send)
    isExiting = true
  }
  exiting.add(atExit)
  yield* Effect.addFinalizer(() => {
    clearInterval(timer)
    exiting.delete(atExit)
    return send
  })

  return yield* alongside((event) => {
    isExiting = false
    if (waiting.length < CAPACITY) waiting.push(event)
    else dropped++
  })
})

/** One listener serves any number of shields. */
const exiting = new Set<() => void>()
process.on("beforeExit", () => exiting.forEach((send) => send()))
