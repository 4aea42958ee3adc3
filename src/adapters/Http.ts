/** Guards Effect's `HttpClient`, and with it every `effect/ai` provider, which sends its requests through one. */
import * as Effect from "effect/Effect"
import * as Cookies from "effect/http/Cookies"
import * as HttpClient from "effect/http/HttpClient"
import { HttpClientError, StatusCodeError, TransportError } from "effect/http/HttpClientError"
import * as HttpClientRequest from "effect/http/HttpClientRequest"
import * as HttpClientResponse from "effect/http/HttpClientResponse"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import { isStop, type Stop } from "../domain/errors.ts"
import type { JsonText } from "../domain/wire/json.ts"
import { modelCall } from "../programs/plans/modelCall/modelCall.ts"
import { stopOf } from "./stopOf.ts"
import { stopResponse } from "./stopResponse.ts"

type Request = HttpClientRequest.HttpClientRequest
type Reply = HttpClientResponse.HttpClientResponse

const statusesWithNoBody = new Set([204, 205, 304])

const toWeb = (reply: Reply): Response => {
  const bytes = Stream.catchReason(reply.stream, "HttpClientError", "EmptyBodyError", () => Stream.empty)
  const body = statusesWithNoBody.has(reply.status) ? null : Stream.toReadableStream(bytes)
  const headers = Object.entries(reply.headers).filter(([name]) => name !== "set-cookie")
  const cookies = Cookies.toSetCookieHeaders(reply.cookies).map((cookie) => ["set-cookie", cookie])
  return new Response(body, { status: reply.status, headers: [...headers, ...cookies] })
}

const statusErrorIn = (error: unknown): StatusCodeError | undefined =>
  error instanceof HttpClientError && error.reason._tag === "StatusCodeError" ? error.reason : undefined

const guardRequest = Effect.fnUntraced(function* <E, R>(client: HttpClient.HttpClient.With<E, R>, original: Request) {
  const url = HttpClientRequest.toUrl(original)
  if (Option.isNone(url)) return yield* client.postprocess(Effect.succeed(original))

  let request = original
  let failsOnStatus = false
  const lost = (cause: unknown) => new HttpClientError({ reason: new TransportError({ request, cause }) })

  const readBody = Effect.gen(function* () {
    if (request.body._tag === "FormData") return ""
    const web = yield* Effect.mapError(HttpClientRequest.toWeb(request), lost)
    const bytes = new Uint8Array(yield* Effect.tryPromise({ try: () => web.arrayBuffer(), catch: lost }))
    // Reading uses a stream up, so from here on the request is sent with its bytes.
    if (request.body._tag !== "Uint8Array")
      request = HttpClientRequest.bodyUint8Array(request, bytes, request.headers["content-type"])
    return bytes
  })

  const withBody = (body: JsonText) =>
    HttpClientRequest.bodyUint8Array(request, Buffer.from(body), request.headers["content-type"])

  const send = (body?: JsonText) =>
    client.postprocess(Effect.succeed(body === undefined ? request : withBody(body))).pipe(
      // A client under `filterStatusOk` fails on a status, and the guard must still see that status.
      Effect.catch((error) => {
        const reply = statusErrorIn(error)?.response
        failsOnStatus = reply !== undefined
        return reply ? Effect.succeed(reply) : Effect.fail(error)
      }),
      Effect.map(toWeb)
    )

  const post = (to: URL, body: string) =>
    request.pipe(
      HttpClientRequest.setUrl(to),
      HttpClientRequest.removeHeader("idempotency-key"),
      HttpClientRequest.bodyText(body, "application/json"),
      Effect.succeed,
      client.postprocess,
      Effect.map(toWeb)
    )

  const failWith = (response: Response, stop?: Stop) => {
    const details = { request, response: HttpClientResponse.fromWeb(request, response) }
    return new HttpClientError({
      reason: new StatusCodeError(stop ? { ...details, cause: stop, description: stop.message } : details)
    })
  }

  const call = modelCall<E | HttpClientError, R>({
    method: request.method,
    url: url.value,
    header: (name) => request.headers[name],
    body: readBody,
    send,
    post,
    pass: Effect.suspend(send),
    lost
  })
  const response = yield* Effect.mapError(call, (error) =>
    isStop(error) ? failWith(stopResponse(error), error) : error
  )
  return failsOnStatus ? yield* failWith(response) : HttpClientResponse.fromWeb(request, response)
})

/**
 * Makes each request of a client a step of the current session. A stop fails it as a 402 status error, which is not
 * retried. Put retries outside the guard, so that it sees each attempt.
 */
export const guardClient = <E, R>(
  client: HttpClient.HttpClient.With<E, R>
): HttpClient.HttpClient.With<E | HttpClientError, R> =>
  HttpClient.makeWith(
    Effect.flatMap((request: Request) => guardRequest(client, request)),
    client.preprocess
  )

/** Guards the `HttpClient` that is provided to it. Provide the result to an `effect/ai` provider's layer. */
export const layerGuardedClient: Layer.Layer<HttpClient.HttpClient, never, HttpClient.HttpClient> = Layer.effect(
  HttpClient.HttpClient,
  Effect.map(Effect.service(HttpClient.HttpClient), guardClient)
)

/** Turns an error that has a stop inside it, such as an `AiError`, into that stop, for `Effect.catchReason`. */
export const unwrapStop = <A, E, R>(self: Effect.Effect<A, E, R>): Effect.Effect<A, E | Stop, R> =>
  Effect.mapError(self, (error) => stopOf(error) ?? error)
