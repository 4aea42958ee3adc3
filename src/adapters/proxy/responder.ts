/** Writes one reply to a client, and keeps the client waiting while there is nothing to write. */
import type { ServerResponse } from "node:http"
import { buffer } from "node:stream/consumers"
import { constVoid } from "effect/Function"
import * as Struct from "effect/Struct"
import { objectOf, parseJson, textOf } from "../../domain/wire/json.ts"
import type { Headers } from "./headers.ts"
import { isEventStream, type Reply } from "./reply.ts"
import type { ProxyRequest } from "./request.ts"
import { type StreamEvents, streamEventsOf, errorBody, errorBodyFor, type Failure } from "./streamEvents.ts"

/** The silence after which a stream gets a ping. */
export const PING_MILLIS = 15_000

/** A stream that has begun can no longer get the provider's status, so it begins late. gemini-cli resends after a minute. */
const PINGS_BEFORE_HEADERS = 3

/** A client that reads nothing keeps its call's hold open, so after this many pings' time it is disconnected. */
const PINGS_BEFORE_GIVING_UP = 40

const eventStream = { "content-type": "text/event-stream", "cache-control": "no-cache" }

export const respondWithFailure = (
  response: ServerResponse,
  failure: Failure,
  body: object = errorBody(failure)
): void => {
  const headers = {
    "content-type": "application/json",
    ...(failure.status === 402 && { "x-should-retry": "false" }),
    ...(failure.status === 413 && { connection: "close" }),
    ...(failure.status === 429 && { "retry-after": "1" })
  }
  response.writeHead(failure.status, headers).end(JSON.stringify(body))
}

/** A provider's refusal, for a stream that had begun before it came. */
const failureIn = async ({ status, body }: Reply): Promise<Failure> => {
  const error = objectOf(objectOf(parseJson(body instanceof Uint8Array ? body : await buffer(body)))["error"])
  const type = textOf(error["type"]) ?? textOf(error["status"]) ?? "api_error"
  const message = textOf(error["message"]) ?? `The provider answered with status ${status}, and no event stream.`
  return { status, type, code: textOf(error["code"]) ?? type, message }
}

/** The guard may take an event out of a stream, or add one. A whole body goes with its length, and so in one piece. */
const framed = (headers: Headers, body: Reply["body"] | undefined): Headers => {
  if (body instanceof Uint8Array) return { ...headers, "content-length": String(body.length) }
  return body ? headers : Struct.omit(headers, ["content-length"])
}

export class Responder {
  private readonly request: ProxyRequest
  private readonly response: ServerResponse
  private readonly silence: NodeJS.Timeout
  private silences = 0
  private isInEventStream = false
  private knownStreamEvents: StreamEvents | undefined

  constructor(request: ProxyRequest, response: ServerResponse, pingMillis: number) {
    this.request = request
    this.response = response
    this.silence = setInterval(() => this.ping(), pingMillis).unref()
    response.on("close", () => clearInterval(this.silence))
  }

  /** It rejects with whatever cuts the reply's body. */
  async send(reply: Reply): Promise<void> {
    const { response } = this
    const { status, headers, body } = reply
    const isEvents = status < 300 && isEventStream(reply)
    if (response.headersSent && !isEvents) return this.fail(await failureIn(reply))
    if (!response.headersSent) response.writeHead(status, framed(headers, isEvents ? undefined : body))
    this.isInEventStream = isEvents
    if (body instanceof Uint8Array) return void response.end(body)

    const chunks = body[Symbol.asyncIterator]()
    const leave = () => void chunks.return?.().catch(constVoid)
    if (response.destroyed) return leave()
    response.on("close", leave)
    // An empty write sends the headers. Unlike `flushHeaders`, it lets them share a packet with events that have already come.
    if (isEvents) response.write("")
    for (let next = await chunks.next(); !next.done && !response.destroyed; next = await chunks.next()) {
      this.silence.refresh()
      this.silences = 0
      if (!response.write(next.value)) await this.drained()
    }
    response.off("close", leave).end()
  }

  fail(failure: Failure): void {
    const { response, streamEvents } = this
    if (response.destroyed || response.writableEnded) return
    if (!response.headersSent && failure.status === 402 && streamEvents?.stopsInStream) this.beginEventStream()
    if (!response.headersSent) return respondWithFailure(response, failure, errorBodyFor(this.request, failure))
    // With no way to say so, a cut connection is what tells a client that the reply is not whole.
    if (!this.isInEventStream || !streamEvents) response.socket?.destroySoon()
    else if (streamEvents.cutsConnection) response.write(streamEvents.failure(failure), () => response.destroy())
    else response.end(streamEvents.failure(failure))
  }

  /** Most replies never need it, so it is looked for late. */
  private get streamEvents(): StreamEvents | undefined {
    return (this.knownStreamEvents ??= streamEventsOf(this.request))
  }

  private ping(): void {
    const { response } = this
    this.silences++
    if (response.writableNeedDrain && this.silences >= PINGS_BEFORE_GIVING_UP) response.destroy()
    if (response.writableEnded || response.writableNeedDrain) return
    if (!response.headersSent && this.silences >= PINGS_BEFORE_HEADERS && this.streamEvents) this.beginEventStream()
    if (this.isInEventStream && this.streamEvents) response.write(this.streamEvents.ping)
  }

  private beginEventStream(): void {
    this.response.writeHead(200, eventStream)
    this.isInEventStream = true
  }

  private drained(): Promise<void> {
    const { response } = this
    return new Promise((resolve) => {
      const done = () => (response.off("drain", done).off("close", done), resolve())
      response.on("drain", done).on("close", done)
    })
  }
}
