/** Judges the tool calls of a reply that is not streamed. */
import { buffer } from "node:stream/consumers"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { Stop } from "../../../domain/errors.ts"
import { type JsonObject, objectsOf, parseJson } from "../../../domain/wire/json.ts"
import { hasMarker } from "../../../domain/wire/streams/events.ts"
import type { Session } from "../../../programs/state/Session.ts"
import { endToEnd, isAboutBytes } from "../headers.ts"
import { ProxyError } from "../ProxyError.ts"
import type { Reply } from "../reply.ts"
import { makeRecovery } from "./recovery.ts"
import { isInvalid, isOk, refuseUnreadable, type Review } from "./review.ts"

const read = ({ status, headers, body }: Reply): Effect.Effect<Reply & { readonly body: Uint8Array }, ProxyError> =>
  body instanceof Uint8Array
    ? Effect.succeed({ status, headers, body })
    : Effect.tryPromise({
        try: async () => ({ status, headers, body: await buffer(body) }),
        catch: (cause) => new ProxyError({ status: 502, message: "The provider's reply was cut off.", cause })
      })

const withJson = ({ status, headers }: Reply, json: unknown): Reply => ({
  status,
  headers: endToEnd(headers, isAboutBytes),
  body: Buffer.from(JSON.stringify(json))
})

export const reviewWhole = Effect.fnUntraced(function* (
  { format, request, call }: Review,
  given: Reply
): Effect.fn.Return<Reply, Stop | ProxyError, Session> {
  let reply = yield* read(given)
  if (!hasMarker(format.marker, reply.body)) return reply

  const judge = makeRecovery(format, request)
  for (let first: JsonObject | undefined; ;) {
    const json = parseJson(reply.body)
    if (!Predicate.isObjectOrArray(json))
      return yield* Effect.as(refuseUnreadable("The reply is not JSON, so its tool calls cannot be judged."), reply)
    // Gemini streams as one JSON array unless it is asked for events.
    const whole = Array.isArray(json) ? objectsOf(json).reduce(format.fold, {}) : (json as JsonObject)
    const refused = yield* judge(format.callsIn(whole), () => whole)
    if (!refused) return first && format.revised ? withJson(reply, format.revised(first, whole)) : reply

    first ??= whole
    const next = refused.retry && (yield* read(yield* call(refused.retry)))
    if (!next || isInvalid(next)) {
      const events = format.saying(whole, refused.note)
      const note = events.reduce(format.fold, {})
      return withJson(reply, Array.isArray(json) ? events : (format.revised?.(first, note) ?? note))
    }
    if (!isOk(next)) return next
    reply = next
  }
})
