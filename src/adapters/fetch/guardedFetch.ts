/** `fetch`, translated to `modelCall` and back. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import { isStop } from "../../domain/errors.ts"
import { endpointOf } from "../../domain/wire/endpoints.ts"
import type { JsonText } from "../../domain/wire/json.ts"
import type { Exchange } from "../../programs/plans/modelCall/exchange.ts"
import { modelCall } from "../../programs/plans/modelCall/modelCall.ts"
import { Session } from "../../programs/state/Session.ts"
import type { Ambient } from "../promise/ambient.ts"
import { call, fork, outlive, toPromise } from "../promise/bridge.ts"
import type { Fetch } from "../promise/Session.ts"
import { delaySignals } from "../promise/signals.ts"
import { stopResponse } from "../stopResponse.ts"

/** Headers that are not valid are for `fetch` to refuse. */
const headersOf = (given: RequestInit["headers"]): Headers =>
  given instanceof Headers
    ? given
    : Result.getOrElse(
        Result.try(() => new Headers(given)),
        () => new Headers()
      )

const exchangeOf = (
  base: Fetch,
  place: Ambient | undefined,
  input: string | URL | Request,
  given: RequestInit = {}
): Exchange<unknown, never, Response> => {
  const request = Predicate.isString(input) || input instanceof URL ? undefined : input
  const signal = given.signal ?? request?.signal
  let init = given
  let headers: Headers | undefined

  const readBody = async () => {
    const body = init.body ?? request?.body
    if (body instanceof FormData || body instanceof URLSearchParams) return ""
    const bytes = new Uint8Array(await new Response(body).arrayBuffer())
    // Reading uses a stream up, so from here on the request is sent with its bytes.
    if (Predicate.hasProperty(body, Symbol.asyncIterator)) init = { ...init, body: bytes }
    return bytes
  }

  const replacing = (body: JsonText, ...dropped: ReadonlyArray<string>): RequestInit => {
    const headers = new Headers(init.headers ?? request?.headers)
    for (const name of ["content-length", ...dropped]) headers.delete(name)
    return { ...init, headers, body }
  }

  return {
    header: (name) => (headers ??= headersOf(init.headers ?? request?.headers)).get(name) ?? undefined,
    post: (url, body) =>
      Effect.tryPromise({
        try: (abort) => base(url.href, { ...replacing(body, "idempotency-key"), method: "POST", signal: abort }),
        catch: (error) => error
      }),
    method: (init.method ?? request?.method ?? "GET").toUpperCase(),
    url: new URL(request?.url ?? (input as string | URL)),
    signal,
    body: Predicate.isString(init.body)
      ? Effect.succeed(init.body)
      : Effect.tryPromise({ try: readBody, catch: (error) => error }),
    pass: Effect.tryPromise({ try: () => base(input, init), catch: (error) => error }),
    send: (body) =>
      Session.use((current) => {
        delaySignals(current.session)
        const controller = new AbortController()
        const sent = { ...(body === undefined ? init : replacing(body)), signal: controller.signal }
        const hangUp = () => {
          controller.abort()
          return outlive(current.session)
        }
        // Inside the step, so that a guarded fetch further down is nested in this one and counts once.
        return call({ ...place!, current }, () => base(input, sent), hangUp)
      }),
    lost: (error) => error
  }
}

const mayCost = ({ method, url }: Exchange<unknown, never>): boolean => {
  const endpoint = endpointOf(method, url)
  return endpoint._tag !== "Free" || endpoint.unless !== undefined
}

const guardedFetches = new WeakSet<Fetch>()

export const isGuarded = (fetch: Fetch): boolean => guardedFetches.has(fetch)

/**
 * A fetch whose calls are steps of the session at `whereNow()`. With none there, a request that may cost money goes to
 * `outside`. A stop comes back as a 402 response.
 */
export const guardedFetch = (base: Fetch, whereNow: () => Ambient | undefined, outside?: Fetch): Fetch => {
  const guarded: Fetch = async (input, init) => {
    const place = whereNow()
    const exchange = exchangeOf(base, place, input, init)
    const guardedCall = modelCall(exchange)
    try {
      if (!place && outside && mayCost(exchange)) return await outside(input, init)
      return await toPromise(place ? fork(place, guardedCall) : Effect.runFork(guardedCall))
    } catch (error) {
      if (isStop(error)) return stopResponse(error)
      throw exchange.signal?.aborted ? exchange.signal.reason : error
    }
  }
  guardedFetches.add(guarded)
  return guarded
}
