/** One request on the wire: the operation of a model call's step, and the plan that prices it. */
import * as Effect from "effect/Effect"
import type { Stop } from "../../../domain/errors.ts"
import type { LoopReason } from "../../../domain/loops/rule.ts"
import type { Bill } from "../../../domain/quote.ts"
import { mayBeBilled, wasNeverSent } from "../../../domain/wire/delivery.ts"
import { describeEndpoint } from "../../../domain/wire/endpoints.ts"
import { Meter } from "../../../domain/wire/meter.ts"
import type { Plan } from "../../state/Plan.ts"
import type { Session } from "../../state/Session.ts"
import { pendingResponses } from "./background.ts"
import { billReply, notBilled } from "./bill.ts"
import type { Exchange } from "./exchange.ts"
import { type MeteredCall, type ModelQuote, quoteRequest, quoteUnknown } from "./quote.ts"
import { Relay } from "./relay.ts"
import { isEventStream, readWhole, withBody } from "./reply.ts"
import { keyOf, type ModelRequest } from "./request.ts"

/** What is known of an attempt so far. */
export interface Attempt<E, R> {
  readonly exchange: Exchange<E, R>
  /** Absent for an endpoint that the guard cannot meter. */
  readonly metered: MeteredCall | undefined
  readonly loop: LoopReason | undefined
  /** Gives the caller its response while the step goes on, as it does for a stream or a background response. */
  readonly handOver: (response: Response) => void
  /** Waits until the step has been settled. */
  readonly settled: Effect.Effect<void, Stop>
  quote?: ModelQuote
  meter?: Meter
  relay?: Relay
  response?: Response
  body?: Uint8Array
  wasFree?: boolean
  bill?: Bill
}

/** Fails the step, so that the circuit counts it. The caller still gets the provider's own response. */
export const failedReply = Symbol("failedReply")

export const isModelCall = (plan: Plan): boolean => "attempt" in plan

export const planOf = <E, R>(attempt: Attempt<E, R>): Plan<void, unknown> & { readonly attempt: Attempt<E, R> } => {
  const { exchange, metered } = attempt
  return {
    attempt,
    call: { model: metered?.request.model || undefined },
    loop: attempt.loop,
    timeoutMillis: Infinity,
    quote: (context) =>
      Effect.map(
        metered
          ? quoteRequest(context, metered)
          : quoteUnknown(
              context,
              `an endpoint that the guard cannot meter (${describeEndpoint(exchange.method, exchange.url)})`
            ),
        (quote) => (attempt.quote = quote)
      ),
    bill: (_exit, quote, session) => {
      if (attempt.wasFree) return Effect.succeed(notBilled(quote))
      if (!metered || !attempt.meter) return Effect.succeed(quote.fallback)
      return Effect.map(billReply(session, metered, attempt.meter, quote), (bill) => (attempt.bill = bill))
    },
    response: () => Effect.undefined
  }
}

/** The request with what the guard must add to it, or nothing if it can go as it is. */
const rewrite = (request: ModelRequest, outputLimit: number | undefined) => {
  const limited =
    outputLimit === undefined ? undefined : request.format.limitOutput?.(request.json, outputLimit, request)
  const asking = request.format.usageOption?.add(limited ?? request.json)
  const json = asking ?? limited ?? (request.isChanged ? request.json : undefined)
  return { body: json && JSON.stringify(json), hidesUsage: asking !== undefined }
}

export const perform = Effect.fnUntraced(function* <E, R>(
  attempt: Attempt<E, R>
): Effect.fn.Return<void, E | typeof failedReply, R | Session> {
  const { exchange } = attempt
  const request = attempt.metered?.request
  const rewritten = request && rewrite(request, attempt.quote?.written?.tokens)
  const response = yield* Effect.tapError(exchange.send(rewritten?.body), (error) =>
    Effect.sync(() => (attempt.wasFree = wasNeverSent(error)))
  )
  attempt.response = response
  if (!response.ok) attempt.wasFree = !mayBeBilled(response.status)
  else if (request) attempt.meter = new Meter(request.format, rewritten?.hidesUsage ?? false)

  const isStream = response.ok && (!request || isEventStream(response, Boolean(request.json["stream"])))
  if (response.body && isStream) return yield* relayStream(attempt, response, response.body)

  // Read here, so that a stop can still take the place of the response. Frameworks retry a body that fails.
  if (response.body) {
    attempt.body = yield* Effect.mapError(readWhole(response.body, exchange.lost), (error): typeof failedReply => {
      // As without the guard, it is the body that fails. An SDK would pay for a failed fetch twice more.
      attempt.response = withBody(response, new ReadableStream({ start: (controller) => controller.error(error) }))
      return failedReply
    })
    attempt.response = withBody(response, attempt.body)
    attempt.meter?.readBody(attempt.body)
  }
  if (!response.ok) return yield* Effect.fail(failedReply)
  if (attempt.meter?.pendingId) yield* awaitPoll(attempt, attempt.meter, attempt.response)
})

const relayStream = Effect.fnUntraced(function* <E, R>(
  attempt: Attempt<E, R>,
  response: Response,
  body: ReadableStream<Uint8Array>
) {
  const relay = (attempt.relay = new Relay(body, attempt.meter))
  attempt.handOver(withBody(response, relay.body))
  yield* Effect.tryPromise({ try: () => relay.pump(), catch: attempt.exchange.lost })
  if (relay.isOver && !attempt.meter?.final) return yield* Effect.interrupt
})

/** A background response has no usage yet. Its step stays open until the caller's own polling brings that in. */
const awaitPoll = <E, R>(attempt: Attempt<E, R>, meter: Meter, response: Response): Effect.Effect<void> =>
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
