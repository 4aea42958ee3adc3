/** The providers that a proxy forwards to, and its connections to them. */
import { unescape } from "node:querystring"
import { Readable } from "node:stream"
import * as Effect from "effect/Effect"
import { Agent, EnvHttpProxyAgent } from "undici"
import { isLoopback } from "../../layers/store/location.ts"
import { decoded, isEncoded } from "./body.ts"
import { endToEnd, type Headers, isAboutBytes } from "./headers.ts"
import { ProxyError } from "./ProxyError.ts"
import type { Reply } from "./reply.ts"

export interface Upstream {
  /** A request for `/NAME/v1/messages` goes to this URL with `/v1/messages` added. */
  readonly url: URL
  /** `url` stands for the API's version too, so a request's own `/v1` is left out. */
  readonly hasVersion?: boolean
  /** Changes a reply on its way back. */
  readonly reply?: (reply: Reply) => Reply
  /** Changes a request's headers on their way out. Without it they pass as they came, credentials included. */
  readonly headers?: (given: Headers) => Headers
}

export interface Outgoing {
  readonly method: string
  readonly url: URL
  readonly headers: Headers
  readonly body: string | Uint8Array | Readable | null
}

export type Send = (request: Outgoing) => Effect.Effect<Response, ProxyError>

/** Servers differ in when they decode a path, and in what ends a segment, so every spelling of `..` counts. */
const climbs = (path: string): boolean => /(^|[/\\])\.\.?([/\\;]|$)/.test(unescape(path))

/** Where `path` leads at an upstream, or nothing if it could lead out of it. `path` may have a query. */
export const urlAt = ({ url: base, hasVersion }: Upstream, path: string): URL | undefined => {
  if (path.includes("#") || climbs(path.split("?", 1)[0]!)) return undefined
  const rest = hasVersion ? path.replace(/^\/v\d\w*(?=\/)/, "") : path
  const url = new URL(base.origin + base.pathname.replace(/\/$/, "") + rest)
  if (base.search) for (const [name, value] of base.searchParams) url.searchParams.set(name, value)
  return url
}

/** Only the error's code is shown, since its message can quote a header. */
export const lostAt = (url: URL, cause: unknown): ProxyError => {
  const { code = "no answer" } = Object(cause) as { readonly code?: string }
  return new ProxyError({ status: 502, message: `The proxy's connection to ${url.host} failed (${code}).`, cause })
}

const statusesWithNoBody = new Set([204, 205, 304])

/** A model can think for many minutes. It is for the client, or the session's deadline, to give up. */
const patient = { headersTimeout: 0, bodyTimeout: 0, allowH2: false }

/** Keeps connections open until the scope closes. It honours `HTTPS_PROXY` and `NO_PROXY`, and follows no redirect. */
export const connect = Effect.gen(function* () {
  const [local, remote] = [new Agent(patient), new EnvHttpProxyAgent(patient)]
  yield* Effect.addFinalizer(() => Effect.promise(() => Promise.all([local.destroy(), remote.destroy()])))

  const request = async ({ method, url, headers, body }: Outgoing, signal: AbortSignal) => {
    const reply = await (isLoopback(url.hostname) ? local : remote).request({
      origin: url.origin,
      path: url.pathname + url.search,
      method,
      headers: { ...headers, "accept-encoding": "identity" },
      body,
      signal
    })
    const encoding = reply.headers["content-encoding"]
    const plain = isEncoded(encoding) ? decoded(reply.body, encoding) : undefined
    const passing = Object.entries(endToEnd(reply.headers, plain && isAboutBytes))
    const isEmpty = statusesWithNoBody.has(reply.statusCode)
    return new Response(isEmpty ? null : (Readable.toWeb(plain ?? reply.body) as ReadableStream), {
      status: reply.statusCode,
      headers: passing.flatMap(([name, values]) => [values].flat().map((value) => [name, value]))
    })
  }

  const send: Send = (outgoing) =>
    Effect.tryPromise({ try: (signal) => request(outgoing, signal), catch: (cause) => lostAt(outgoing.url, cause) })
  return send
})
