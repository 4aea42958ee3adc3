/** A client's request, and the same request as the `Exchange` that the guard takes. */
import type { IncomingMessage } from "node:http"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { type Endpoint, endpointOf } from "../../domain/wire/endpoints.ts"
import { type JsonObject, type JsonText, parseJson } from "../../domain/wire/json.ts"
import type { Exchange } from "../../programs/plans/modelCall/exchange.ts"
import { decode, readBytes } from "./body.ts"
import { endToEnd, type Headers, isAboutBytes } from "./headers.ts"
import type { ProxyError } from "./ProxyError.ts"
import type { UpstreamReply } from "./reply.ts"
import type { Retry } from "./toolCalls/recovery.ts"
import { lostAt, READ_AHEAD_BYTES, type Send, type Upstream } from "./upstream.ts"

export class ProxyRequest {
  readonly incoming: IncomingMessage
  /** The name of its upstream. */
  readonly upstream: string
  /** What follows that name, with the query. */
  readonly path: string
  /** Where it goes. */
  readonly url: URL
  readonly method: string
  readonly endpoint: Endpoint
  /** Set once the body has been read. A body that nothing reads, such as an upload, is streamed through. */
  bytes: { readonly sent: Buffer; readonly plain: Buffer } | undefined
  /** The name of its step, for events and receipts. */
  stepName: string | undefined
  private parsed: JsonObject | undefined

  constructor(incoming: IncomingMessage, upstream: string, path: string, url: URL) {
    this.incoming = incoming
    this.upstream = upstream
    this.path = path
    this.url = url
    this.method = incoming.method!
    this.endpoint = endpointOf(this.method, url)
  }

  /** `name` is in lower case. */
  header(name: string): string | undefined {
    return this.incoming.headers[name]?.toString()
  }

  /** The body, decompressed. It is read once, however often this is run. */
  get body(): Effect.Effect<Buffer, ProxyError> {
    return Effect.suspend(() => (this.bytes ? Effect.succeed(this.bytes.plain) : read(this)))
  }

  /** The body, if it has been read and is a JSON object. */
  get json(): JsonObject | undefined {
    const json = this.parsed ?? (this.bytes && parseJson(this.bytes.plain))
    return (this.parsed = Predicate.isObject(json) ? json : undefined)
  }
}

const read = Effect.fnUntraced(function* (request: ProxyRequest) {
  const sent = yield* readBytes(request.incoming)
  const plain = yield* decode(sent, request.header("content-encoding"))
  request.bytes = { sent, plain }
  return plain
})

/** How Claude Code, Codex and opencode mark the call of a sub-agent. Those are started several at a time. */
const subAgentHeaders = ["x-claude-code-agent-id", "x-openai-subagent", "x-parent-session-id"]

const hasBody = (headers: Headers): boolean => Boolean(headers["content-length"] ?? headers["transfer-encoding"])

/** A provider would answer another body under the same idempotency key with the first one's reply. */
const isAboutThisCall = (name: string): boolean => isAboutBytes(name) || name === "idempotency-key"

/** With `retry`, it is a further call with the request's URL and credentials. */
export const exchangeOf = (
  request: ProxyRequest,
  upstream: Upstream,
  send: Send,
  retry?: Retry
): Exchange<ProxyError, never, UpstreamReply> => {
  const { incoming, method, url } = request
  const headersWithout = (isDropped?: (name: string) => boolean) => {
    const headers = endToEnd(incoming.headers, isDropped)
    return upstream.headers?.(headers) ?? headers
  }
  const post = (to: URL, body: JsonText) =>
    send({ method: "POST", url: to, headers: headersWithout(isAboutThisCall), body })
  const forward = (body?: JsonText) => {
    if (retry) return post(url, body ?? retry.body)
    if (body !== undefined) return send({ method, url, headers: headersWithout(isAboutBytes), body })
    const given = request.bytes?.sent ?? (hasBody(incoming.headers) ? incoming : null)
    return send({ method, url, headers: headersWithout(), body: given })
  }
  return {
    name: request.stepName,
    method,
    url,
    header: (name) => request.header(name),
    body: retry ? Effect.succeed(retry.body) : request.body,
    parsed: retry ? undefined : () => request.json,
    readAheadBytes: READ_AHEAD_BYTES,
    retryOf: retry?.retryOf,
    expectsOthers: subAgentHeaders.some((name) => name in incoming.headers),
    pass: Effect.suspend(forward),
    send: forward,
    post,
    lost: (cause) => lostAt(url, cause)
  }
}
