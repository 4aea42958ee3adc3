/** Keeps a model's tool calls from the client until they have been judged. */
import * as Effect from "effect/Effect"
import { type JsonObject, objectOf, parseJson } from "../../../domain/wire/json.ts"
import { hidesCalls, toolCallFormats } from "../../../domain/wire/toolCalls/formats.ts"
import { Session } from "../../../programs/state/Session.ts"
import { isEventStream } from "../reply.ts"
import type { ProxyRequest } from "../request.ts"
import { streamEventsOf } from "../streamEvents.ts"
import { rememberId, withStoredId } from "./responseIds.ts"
import { type Call, isOk, refuseUnreadable, type Review } from "./review.ts"
import { isStream, reviewStream } from "./stream.ts"
import { reviewWhole } from "./whole.ts"

const HIDDEN = "The proxy cannot read the tool calls that would answer this request, so it was not sent."

/** An unknown endpoint may run a model too. An upload is not read. */
const mayRunAModel = (request: ProxyRequest): boolean =>
  request.endpoint._tag === "Metered" ||
  (request.endpoint._tag === "Unknown" && /json/i.test(request.header("content-type") ?? ""))

export const judgeToolCalls = Effect.fnUntraced(function* (request: ProxyRequest, call: Call) {
  if (!mayRunAModel(request)) return yield* call()
  const { endpoint } = request
  const given = yield* request.body
  const format = endpoint._tag === "Metered" ? toolCallFormats.get(endpoint.format) : undefined
  if (hidesCalls(given, format)) return yield* Effect.andThen(refuseUnreadable(HIDDEN), call())
  if (!format) return yield* call()

  const owner = `${(yield* Session).session.reportedAs} ${request.url.origin}`
  const body = withStoredId(owner, given)
  const reply = yield* call(body === undefined ? undefined : { body })
  if (!isOk(reply)) return reply

  let json: JsonObject | undefined
  const review: Review = {
    format,
    call,
    request: () => (json ??= objectOf(parseJson(body ?? given))),
    onNewId: (shownId, storedId) => rememberId(owner, shownId, storedId)
  }
  if (!isStream(reply) || !(isEventStream(reply) || streamEventsOf(request))) return yield* reviewWhole(review, reply)
  const headers = isEventStream(reply) ? reply.headers : { ...reply.headers, "content-type": "text/event-stream" }
  return { ...reply, headers, body: yield* reviewStream(review, reply.body) }
})
