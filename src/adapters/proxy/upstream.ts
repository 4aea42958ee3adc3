/** The providers that a proxy forwards to, and its connections to them. */
import { unescape } from "node:querystring"
import { Readable } from "node:stream"
import * as Effect from "effect/Effect"
import { Agent, type Dispatcher, EnvHttpProxyAgent } from "undici"
import { isLoopback } from "../../layers/store/location.ts"
import { ChunkQueue } from "../../programs/plans/modelCall/chunkQueue.ts"
import { decoded, isEncoded } from "./body.ts"
import { endToEnd, type Headers, isAboutBytes } from "./headers.ts"
import { ProxyError } from "./ProxyError.ts"
import { chunksOf, type Reply, type UpstreamReply } from "./reply.ts"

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

export type Send = (request: Outgoing) => Effect.Effect<UpstreamReply, ProxyError>

/** Past this, the provider waits. The client's socket already takes in what the client has not read yet. */
export const READ_AHEAD_BYTES = 16 * 2 ** 10

/** Servers differ in when they decode a path, and in what ends a segment, so every spelling of `..` counts. */
const climbs = (path: string): boolean => /(^|[/\\])\.\.?([/\\;]|$)/.test(path.includes("%") ? unescape(path) : path)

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

/** A provider may compress a reply though it was asked not to. */
const upstreamReply = (status: number, given: Headers, body: ChunkQueue): UpstreamReply => {
  const encoding = given["content-encoding"]
  const plain = isEncoded(encoding) ? decoded(Readable.from(chunksOf(body)), encoding) : undefined
  const all = endToEnd(given, plain && isAboutBytes)
  return {
    status,
    ok: status < 300,
    headers: { all, get: (name) => all[name]?.toString() ?? null },
    body: plain ? (Readable.toWeb(plain) as ReadableStream<Uint8Array>) : body,
    whole: undefined
  }
}

/** Uses undici's lowest interface. Its `request` makes a stream and an abort signal, which cost more than the rest. */
const sendBy = (dispatcher: Dispatcher, { method, url, headers, body }: Outgoing): ReturnType<Send> =>
  Effect.callback((resume) => {
    let controller: Dispatcher.DispatchController | undefined
    let replyBody: ChunkQueue | undefined
    let hasHungUp = false
    const hangUp = () => {
      hasHungUp = true
      controller?.abort(new Error("The proxy hung up."))
    }
    const path = url.pathname + url.search
    dispatcher.dispatch(
      { origin: url.origin, path, method, headers: { ...headers, "accept-encoding": "identity" }, body },
      {
        onRequestStart: (started) => {
          controller = started
          if (hasHungUp) hangUp()
        },
        onResponseStart: (started, status, given) => {
          if (status < 200) return
          replyBody = new ChunkQueue({ resume: () => started.resume(), cancel: hangUp }, READ_AHEAD_BYTES)
          resume(Effect.succeed(upstreamReply(status, given, replyBody)))
        },
        onResponseData: (started, chunk) => {
          replyBody!.push(chunk)
          if (replyBody!.isFull) started.pause()
        },
        onResponseEnd: () => replyBody!.end(),
        onResponseError: (_, error) => (replyBody ? replyBody.fail(error) : resume(Effect.fail(lostAt(url, error))))
      }
    )
    return Effect.sync(hangUp)
  })

/** A model can think for many minutes. It is for the client, or the session's deadline, to give up. */
const patient = { headersTimeout: 0, bodyTimeout: 0, allowH2: false }

/** Keeps connections open until the scope closes. It honours `HTTPS_PROXY` and `NO_PROXY`, and follows no redirect. */
export const connect = Effect.gen(function* () {
  const [local, remote] = [new Agent(patient), new EnvHttpProxyAgent(patient)]
  yield* Effect.addFinalizer(() => Effect.promise(() => Promise.all([local.destroy(), remote.destroy()])))

  const send: Send = (outgoing) => sendBy(isLoopback(outgoing.url.hostname) ? local : remote, outgoing)
  return send
})
