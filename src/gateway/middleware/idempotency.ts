/** Runs a request with an Idempotency-Key at most once across all gateways, and replays its response to repeats. */
import { hash } from "node:crypto"
import * as Effect from "effect/Effect"
import * as HttpServerResponse from "effect/http/HttpServerResponse"
import * as Schedule from "effect/Schedule"
import type { Key } from "../../domain/access/key.ts"
import { DAY_MILLIS } from "../../domain/fleet/window.ts"
import type { Batch } from "../../layers/fleet/batch.ts"
import { refused } from "../../protocol/problems.ts"

interface StoredResponse {
  readonly request: string
  readonly status?: number
  readonly body?: string
}

/** How a repeat waits while the first request is still running. */
const whileRunning = { schedule: Schedule.spaced("100 millis"), times: 30 }

/** A call's arguments are erased once it is approved or rejected, so a stored response must not keep a copy. */
const withoutArguments = (name: string, value: unknown) => (name === "args" ? null : value)

export const idempotent = Effect.fnUntraced(function* <E, R>(
  batch: Batch,
  { key, id, request: given }: { readonly key: Key; readonly id: string; readonly request: string },
  handler: Effect.Effect<HttpServerResponse.HttpServerResponse, E, R>
) {
  const [name, request] = [`answer ${hash("sha256", `${key.id} ${id}`)}`, hash("sha256", `${id} ${given}`)]
  const save = (stored: StoredResponse, ifNew: boolean) =>
    batch.run({ names: [name] }, ({ items, nowMillis }): StoredResponse | undefined => {
      const earlier = items.get(name)
      if (ifNew && earlier !== undefined) return JSON.parse(earlier)
      return void items.put(name, JSON.stringify(stored), { forgetAtMillis: nowMillis + DAY_MILLIS })
    })

  const isRunning = (stored: StoredResponse | undefined) => stored?.request === request && stored.status === undefined
  const earlier = yield* Effect.repeat(save({ request }, true), { ...whileRunning, while: isRunning })
  if (earlier) {
    if (earlier.request !== request)
      return yield* refused("Conflict", "That Idempotency-Key was used for another request.")
    if (earlier.status === undefined)
      return yield* refused(
        "Conflict",
        "This request was begun, and it is not known whether it took effect. Look before making it anew."
      )
    return HttpServerResponse.text(earlier.body!, { status: earlier.status, contentType: "application/json" })
  }

  // Only a handler that has undone its work interrupts itself here, so a repeat may run afresh.
  const forget = batch.run({ names: [name] }, ({ items }) => items.put(name, null))
  const response = yield* Effect.onInterrupt(handler, () => Effect.ignore(forget))
  const { status, body } = response
  if (status < 500 && body._tag === "Uint8Array") {
    const text = JSON.stringify(JSON.parse(Buffer.from(body.body).toString()), withoutArguments)
    yield* Effect.ignore(save({ request, status, body: text }, false))
  }
  return response
}, Effect.uninterruptible)
