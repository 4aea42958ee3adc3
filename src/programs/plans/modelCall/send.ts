/** Sends a model call with what the guard must add to it. If the host refuses an addition, it is sent again without. */
import * as Effect from "effect/Effect"
import * as Struct from "effect/Struct"
import {
  type AcceptedLimit,
  limitAfterRefusal,
  mayRefuseRequest,
  refusesLimitField
} from "../../../domain/wire/bounds/refusedLimit.ts"
import type { JsonObject, JsonText } from "../../../domain/wire/json.ts"
import type { Exchange } from "./exchange.ts"
import type { MeteredCall, ModelQuote } from "./meteredCall.ts"
import { type HttpReply, readWhole, withBody } from "./reply.ts"
import type { ModelRequest } from "./request.ts"

const MAX_RESENDS = 3

const CLOSING_BRACE = 0x7d

/** Fields that are only added go on the end of the text, which saves writing a long conversation anew. */
const bodyOf = (changed: JsonObject, { json, body }: ModelRequest): JsonText => {
  const fields = Object.keys(json)
  if (fields.length === 0 || fields.some((field) => changed[field] !== json[field])) return JSON.stringify(changed)
  const added = JSON.stringify(Struct.omit(changed, fields))
  if (added === "{}") return body
  const ending = `,${added.slice(1)}`
  return typeof body === "string"
    ? body.slice(0, body.lastIndexOf("}")) + ending
    : Buffer.concat([body.subarray(0, body.lastIndexOf(CLOSING_BRACE)), Buffer.from(ending)])
}

interface Additions {
  readonly searches: number | undefined
  readonly tokens: number | undefined
  readonly otherField: boolean
  readonly asks: boolean
}

/** The request with the guard's limits and its question for the usage, or no body if it can go as it is. */
const rewrite = (request: ModelRequest, { searches, tokens, otherField, asks }: Additions) => {
  const { format } = request
  let { json } = request
  if (searches !== undefined && searches !== request.bound.searches?.limit) json = format.limitSearches!(json, searches)
  if (tokens !== undefined) json = format.limitOutput?.(json, tokens, request, otherField) ?? json
  const asking = asks ? format.usageOption?.add(json) : undefined
  const isChanged = asking || json !== request.json || request.isChanged
  return { body: isChanged ? bodyOf(asking ?? json, request) : undefined, askedForUsage: asking !== undefined }
}

export interface Sent {
  readonly response: HttpReply
  /** The stream will have a usage event that the caller does not expect. */
  readonly hidesUsage: boolean
  /** Set if the host refused the quote's output limit. */
  readonly lowered?: AcceptedLimit | undefined
}

export const sendMetered = Effect.fnUntraced(function* <E, R>(
  exchange: Exchange<E, R>,
  { request, route }: MeteredCall,
  { cost, written }: ModelQuote
) {
  const { host, isSigned } = request
  const addsLimit = written !== undefined && request.bound.outputLimit === undefined
  let asks = !isSigned && host.streamsUsage !== "always" && !route.refusesUsageOption
  let otherField = route.refusesLimitField === true
  let lowered: AcceptedLimit | undefined

  for (let resends = 0; ; resends++) {
    const tokens = lowered?.tokens ?? written?.tokens
    const { body, askedForUsage } = rewrite(request, { searches: cost?.searches?.count, tokens, otherField, asks })
    const response = yield* exchange.send(body)
    const sent: Sent = { response, hidesUsage: askedForUsage && !host.streamsUsage, lowered }
    if (response.ok && resends > 0) {
      route.refusesUsageOption ||= !asks
      route.refusesLimitField = otherField
      if (lowered && !lowered.dependsOnPrompt) route.acceptedLimit = lowered
    }
    const hasAdded = askedForUsage || addsLimit
    if (!hasAdded || !mayRefuseRequest(response.status) || !response.body || resends === MAX_RESENDS) return sent

    const error = yield* readWhole(response.body, exchange.lost)
    const text = new TextDecoder().decode(error)
    const mayBeBilled = host.billedStatuses?.includes(response.status) === true
    const next = written?.isGuess ? limitAfterRefusal(text, tokens!, mayBeBilled) : undefined
    if (askedForUsage && text.includes("stream_options")) asks = false
    else if (addsLimit && !otherField && refusesLimitField(text)) otherField = true
    else if (next) lowered = next
    else return { ...sent, response: withBody(response, error) }
  }
})
