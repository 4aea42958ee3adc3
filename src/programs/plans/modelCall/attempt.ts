/** One request on the wire: the operation of a model call's step, and the plan that prices it. */
import * as Effect from "effect/Effect"
import type { Stop } from "../../../domain/errors.ts"
import type { Host } from "../../../domain/hosts/host.ts"
import type { LoopReason } from "../../../domain/loops/rule.ts"
import type { Bill } from "../../../domain/quote.ts"
import type { Conversation } from "../../../domain/wire/conversation.ts"
import { mayBeBilled, wasNeverSent } from "../../../domain/wire/delivery.ts"
import { describeEndpoint, endpointOf } from "../../../domain/wire/endpoints.ts"
import { Meter } from "../../../domain/wire/meter.ts"
import type { Plan } from "../../state/Plan.ts"
import { Session } from "../../state/Session.ts"
import type { Step } from "../../state/Step.ts"
import { billHangUp, billReply, billStopped, notBilled } from "./bill.ts"
import type { Exchange } from "./exchange.ts"
import { factsOf } from "./facts.ts"
import { learnModel } from "./learn.ts"
import type { MeteredCall, ModelQuote } from "./meteredCall.ts"
import { pendingResponses } from "./pendingResponses.ts"
import { quoteRequest, quoteUnknown } from "./quote.ts"
import { Relay } from "./relay.ts"
import { type Body, framingOf, type HttpReply, isEventStream, readWhole, withBody } from "./reply.ts"
import { keyOf } from "./request.ts"
import { sendMetered, type Sent } from "./send.ts"
import { watchReply } from "./watchReply.ts"

/** What is known of an attempt so far. */
export interface Attempt<E, R> {
  readonly exchange: Exchange<E, R>
  readonly host: Host
  /** Absent for an endpoint that the guard cannot meter. */
  readonly metered: MeteredCall | undefined
  readonly conversation: Conversation | undefined
  readonly loop: LoopReason | undefined
  /** Gives the caller its response while the step goes on, as it does for a stream or a background response. */
  readonly handOver: (response: HttpReply) => void
  /** Waits until the step has been settled. */
  readonly settled: Effect.Effect<void, Stop>
  /** Called when the caller leaves. It gives whether the reply is read on in the background. */
  readonly readOn: () => boolean
  /** The same request, if it goes through a second guarded fetch inside this one. */
  relayedTo?: { readonly step?: Step | undefined }
  step?: Step | undefined
  sentAtMillis?: number
  quote?: ModelQuote
  loweredLimit?: Sent["lowered"]
  meter?: Meter
  relay?: Relay
  response?: HttpReply
  body?: Uint8Array
  wasFree?: boolean
  bill?: Bill
}

/** Fails the step, so that the circuit counts it. The caller still gets the provider's own response. */
export const failedReply = Symbol("failedReply")

/** The attempt whose step this is, if it is a model call's. */
export const attemptOf = (step: Step | undefined) =>
  (step?.plan as { readonly attempt?: Attempt<unknown, unknown> } | undefined)?.attempt

const whyUnmetered = ({ method, url }: { readonly method: string; readonly url: URL }): string => {
  const isKnown = endpointOf(method, url)._tag === "Metered"
  const what = isKnown ? "a body that is not a valid JSON request" : "an endpoint that the guard cannot meter"
  return `${what} (${describeEndpoint(method, url)})`
}

export const planOf = <E, R>(attempt: Attempt<E, R>): Plan<void, unknown> & { readonly attempt: Attempt<E, R> } => {
  const { exchange, host, metered } = attempt
  return {
    attempt,
    call: { name: exchange.name, model: metered?.request.model || undefined, retryOf: exchange.retryOf },
    loop: attempt.loop,
    timeoutMillis: Infinity,
    quote: (context) =>
      Effect.map(
        metered ? quoteRequest(context, metered) : quoteUnknown(context, host, whyUnmetered(exchange)),
        (quote) => (attempt.quote = quote)
      ),
    bill: (_exit, quote, session) => {
      if (attempt.wasFree) return Effect.succeed(notBilled(quote))
      // A request that was rejected, such as by a content filter, has stopped. One that timed out may have run on.
      if (attempt.response?.status === 400) return billStopped(session, attempt.quote!, attempt.sentAtMillis!)
      if (!metered || !attempt.meter) return Effect.succeed(quote.fallback)
      return Effect.map(
        billReply(session, metered, attempt.meter, attempt.quote!, attempt.sentAtMillis!),
        (bill) => (attempt.bill = bill)
      )
    },
    billInterrupted: ({ fallback }, session) => {
      const { meter, quote, sentAtMillis } = attempt
      if (!metered || sentAtMillis === undefined) return Effect.succeed(fallback)
      return meter?.final || meter?.failedBeforeOutput
        ? billReply(session, metered, meter, quote!, sentAtMillis)
        : billHangUp(session, metered, meter, quote!, sentAtMillis)
    },
    modelCallFacts: () => {
      const { step, quote, response, relay, meter } = attempt
      const writtenLimit = step && quote?.written?.tokens
      return metered && factsOf(metered.request, { writtenLimit, response, streamed: relay !== undefined, meter })
    },
    response: () => Effect.undefined
  }
}

/** Nothing is reading the reply yet, so nothing else would hang up on it if this wait were interrupted. */
const beforeReading = <A, E, R>({ body }: HttpReply, wait: Effect.Effect<A, E, R>) => {
  const hangUp = async () => body?.getReader().cancel()
  return Effect.onInterrupt(wait, () => Effect.sync(() => void hangUp().catch(() => {})))
}

export const perform = Effect.fnUntraced(function* <E, R>(
  attempt: Attempt<E, R>
): Effect.fn.Return<void, E | typeof failedReply, R | Session> {
  const { exchange, host, metered } = attempt
  const request = metered?.request
  const { session, step } = yield* Session
  attempt.step = step
  attempt.sentAtMillis = yield* session.clock.monotonicMillis
  const sending: Effect.Effect<Sent, E, R | Session> = metered
    ? sendMetered(exchange, metered, attempt.quote!)
    : Effect.map(exchange.send(), (response) => ({ response, hidesUsage: false }))
  const { response, hidesUsage, lowered } = yield* Effect.tapError(sending, (error) =>
    Effect.sync(() => (attempt.wasFree = wasNeverSent(error)))
  )
  attempt.response = response
  attempt.loweredLimit = lowered
  if (!response.ok) attempt.wasFree = !mayBeBilled(response.status) && !host.billedStatuses?.includes(response.status)
  else if (request)
    attempt.meter = new Meter(request.format, hidesUsage, yield* beforeReading(response, framingOf(response)))

  const isStream = response.ok && (!request || isEventStream(response, Boolean(request.json["stream"])))
  if (attempt.meter && attempt.conversation && !metered?.isRelayed)
    yield* beforeReading(response, watchReply(step!, attempt.conversation, attempt.meter, isStream))
  if (response.body && isStream) return yield* relayStream(attempt, response, response.body)

  // Read here, so that a stop can still take the place of the response. Frameworks retry a body that fails.
  if (response.body) {
    attempt.body = yield* Effect.mapError(readWhole(response.body, exchange.lost), (error): typeof failedReply => {
      // As without the guard, it is the body that fails. An SDK would pay for a failed fetch twice more.
      attempt.response = withBody(
        response,
        new ReadableStream<Uint8Array>({ start: (controller) => controller.error(error) })
      )
      return failedReply
    })
    attempt.response = withBody(response, attempt.body)
    attempt.meter?.readBody(attempt.body)
  }
  if (!response.ok) return yield* Effect.fail(failedReply)
  if (!attempt.meter?.pendingId) return
  learnModel(metered!, attempt.quote!, attempt.meter.reading.usages[0]?.model)
  // A caller that left never learnt the response's id, so it will not poll.
  yield* step?.isInBackground ? Effect.interrupt : awaitPoll(attempt, attempt.meter, attempt.response)
})

const relayStream = Effect.fnUntraced(function* <E, R>(attempt: Attempt<E, R>, response: HttpReply, body: Body) {
  const relay = (attempt.relay = new Relay(body, attempt.meter, attempt.readOn, attempt.exchange.readAheadBytes))
  if (attempt.step?.isInBackground && attempt.readOn()) relay.abort(undefined)
  else attempt.handOver(withBody(response, relay.body))
  const pump = Effect.tryPromise({ try: () => relay.pump(), catch: attempt.exchange.lost })
  // The caller hears of a stop once the step is settled, which can take seconds. The provider must not go on until then.
  yield* Effect.onInterrupt(pump, () => Effect.sync(() => relay.hangUp()))
  if (relay.hasHungUp && !attempt.meter?.final) return yield* Effect.interrupt
})

/** A background response has no usage yet. Its step stays open until the caller's own polling brings that in. */
const awaitPoll = <E, R>(attempt: Attempt<E, R>, meter: Meter, response: HttpReply): Effect.Effect<void> =>
  Effect.callback((resume) => {
    const key = keyOf(attempt.exchange.url, meter.pendingId!)
    pendingResponses.set(key, (body) =>
      Effect.suspend(() => {
        meter.readBody((attempt.body = body))
        if (meter.pendingId) return Effect.void
        pendingResponses.delete(key)
        resume(Effect.void)
        // A poller that ignores one error must not get the cut answer at its next try.
        return Effect.tapError(attempt.settled, (stop) =>
          Effect.sync(() => pendingResponses.set(key, () => Effect.fail(stop)))
        )
      })
    )
    attempt.handOver(response)
    return Effect.sync(() => pendingResponses.delete(key))
  })
