/** The guarded model call with an HTTP server in front. `breakwater run` and `breakwater serve` both use it. */
import type { IncomingMessage, ServerResponse } from "node:http"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { isStop, type Stop } from "../../domain/errors.ts"
import { visible } from "../../domain/util/text.ts"
import { modelCall } from "../../programs/plans/modelCall/modelCall.ts"
import { Session } from "../../programs/state/Session.ts"
import type { Current } from "../../programs/state/Step.ts"
import { ProxyError } from "./ProxyError.ts"
import { type Reply, replyOf, type UpstreamReply } from "./reply.ts"
import { exchangeOf, ProxyRequest } from "./request.ts"
import { PING_MILLIS, Responder, respondWithFailure } from "./responder.ts"
import type { Failure } from "./streamEvents.ts"
import { judgeToolCalls } from "./toolCalls/judge.ts"
import type { Call, Reviewed } from "./toolCalls/review.ts"
import { connect, type Upstream, urlAt } from "./upstream.ts"

export interface ProxyOptions<R = never> {
  /** By the name that begins a request's path. Nothing is forwarded anywhere else. */
  readonly upstreams: ReadonlyMap<string, Upstream>
  /** Gives the session that a request belongs to, or refuses it. The scope closes once the reply has been written. */
  readonly sessionOf: (request: ProxyRequest) => Effect.Effect<Current, Stop | ProxyError, R | Scope.Scope>
  /** What the client is told of a stop. By default, the stop's own message. */
  readonly explain?: ((stop: Stop, request: ProxyRequest) => string) | undefined
  /** Whether a hook in the client judges the tool calls of this request's reply. If not, the proxy does. */
  readonly hasHook?: ((request: ProxyRequest) => boolean) | undefined
  /** Stands around each metered request. `call` gives the reply that the client would get, with its tool calls judged. */
  readonly review?:
    | ((request: ProxyRequest, call: () => Reviewed<Reply>) => Effect.Effect<Reply, Stop | ProxyError, R | Session>)
    | undefined
  readonly pingMillis?: number | undefined
}

/** Answers one request. `path` is what follows the proxy's own prefix, such as `/anthropic/v1/messages?beta=true`. */
export type Proxy = (incoming: IncomingMessage, response: ServerResponse, path: string) => void

const refusal = (status: number, message: string): Failure => ({
  status,
  type: "breakwater_proxy",
  code: "ProxyError",
  message
})

/** A client that followed a redirect would make its call around the guard. */
const refuseRedirect = ({ method, url }: ProxyRequest, response: UpstreamReply): Effect.Effect<Reply, ProxyError> => {
  const isRedirect = response.status >= 300 && response.status < 400 && response.headers.get("location") !== null
  if (!isRedirect || method === "GET" || method === "HEAD") return Effect.succeed(replyOf(response))
  const message = `${url.host} answered with a redirect, which the proxy does not follow. Give it the URL that the provider has moved to.`
  return Effect.fail(new ProxyError({ status: 502, message }))
}

/** The proxy works until the scope closes. Its server needs no `upgrade` listener. */
export const makeProxy = Effect.fnUntraced(function* <R = never>(
  options: ProxyOptions<R>
): Effect.fn.Return<Proxy, never, R | Scope.Scope> {
  const { upstreams, sessionOf, explain = (stop) => stop.message, hasHook, review, pingMillis = PING_MILLIS } = options
  const runFork = Effect.runForkWith(yield* Effect.context<R>())
  const send = yield* connect

  const answer = Effect.fnUntraced(function* (request: ProxyRequest, upstream: Upstream, responder: Responder) {
    const current = yield* sessionOf(request)
    const call: Call = (retry) =>
      modelCall(exchangeOf(request, upstream, send, retry)).pipe(
        Effect.flatMap((response) => refuseRedirect(request, response)),
        Effect.map((reply) => upstream.reply?.(reply) ?? reply)
      )
    const judged = () => (hasHook?.(request) ? call() : judgeToolCalls(request, call))
    const reviewed = review && request.endpoint._tag === "Metered" ? review(request, judged) : judged()
    const reply = yield* Effect.provideService(reviewed, Session, current)
    yield* Effect.tryPromise({ try: () => responder.send(reply), catch: (error) => error })
  }, Effect.scoped)

  const report = (request: ProxyRequest, responder: Responder, cause: Cause.Cause<unknown>) => {
    if (Cause.hasInterruptsOnly(cause)) return Effect.void
    const error = Cause.squash(cause)
    if (isStop(error))
      responder.fail({
        status: 402,
        type: "breakwater_stop",
        code: error.reason._tag,
        message: explain(error, request)
      })
    else if (error instanceof ProxyError) responder.fail(refusal(error.status, error.message))
    else if (!Cause.hasDies(cause)) responder.fail(refusal(502, `The reply from ${request.url.host} was cut off.`))
    else {
      responder.fail(refusal(500, "The proxy has a fault. Its log says more."))
      return Effect.logError(`A proxied request failed. ${Cause.pretty(cause).split("\n").map(visible).join("\n")}`)
    }
    return Effect.void
  }

  return (incoming, response, fullPath) => {
    const refuse = (status: number, message: string) => respondWithFailure(response, refusal(status, message))
    const [, name = "", path = ""] = /^\/([^/?]*)(.*)$/.exec(fullPath) ?? []
    const upstream = upstreams.get(name)
    if (!upstream) return refuse(404, `The proxy forwards only to: ${[...upstreams.keys()].join(", ")}.`)
    // At this status, and no other, Codex goes on over HTTP at once.
    if (/websocket/i.test(incoming.headers.upgrade ?? ""))
      return refuse(426, "The proxy cannot meter a WebSocket. Make the call over HTTP.")
    const url = urlAt(upstream, path)
    if (!url) return refuse(400, "A path cannot have a fragment, or a segment that is . or ..")

    const request = new ProxyRequest(incoming, name, path, url)
    const responder = new Responder(request, response, pingMillis)
    const fiber = runFork(
      Effect.catchCause(answer(request, upstream, responder), (cause) => report(request, responder, cause))
    )
    response.on("close", () => response.writableEnded || fiber.interruptUnsafe())
  }
})
