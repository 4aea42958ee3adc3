import * as Predicate from "effect/Predicate"
import { type JsonObject, parseJson, textBytesIn } from "./json.ts"
import { EventSplitter, type Framing } from "./streams/eventSplitter.ts"
import type { Reading, StreamState, WireFormat } from "./wireFormat.ts"

/** Room for an event that holds several generated images. Past it, the rest of the stream passes unread. */
const MAX_EVENT_BYTES = 32 * 2 ** 20

/** Every format puts an error in a field or an event of that name. Responses can also end as failed. */
const isError = (event: JsonObject): boolean =>
  Boolean(event["error"]) || event["type"] === "error" || event["type"] === "response.failed"

/** Reads one reply, whole or as a stream, and keeps only what its bill needs. */
export class Meter {
  /** The size of the output so far. */
  outputBytes = 0
  /** Gets the part of each event, or of a whole reply, that the model generated. */
  onOutput: ((output: unknown) => void) | undefined
  private readonly format: WireFormat
  private readonly hidesUsage: boolean
  private readonly splitter: Framing
  private state: StreamState = { reply: {}, final: false }
  private malformed = false
  private blind = false
  private sawError = false
  private heldBack: Array<Uint8Array> = []

  /** `hidesUsage` takes out the usage event, which the guard asked for and the caller did not. */
  constructor(format: WireFormat, hidesUsage: boolean, splitter: Framing = new EventSplitter()) {
    this.splitter = splitter
    this.format = format
    this.hidesUsage = hidesUsage
  }

  /** The event that ends the stream has come. */
  get ended(): boolean {
    return this.state.ended === true
  }

  /** The provider has reported all that it is going to. */
  get final(): boolean {
    return this.state.final
  }

  /** The answer is complete, and only its usage is still to come. */
  get awaitsUsage(): boolean {
    return this.state.answered === true && !this.final
  }

  /** The reply had a good status, but brought an error and no output. */
  get failedBeforeOutput(): boolean {
    return this.sawError && this.outputBytes === 0 && !this.malformed
  }

  /** Part of the reply could not be read. */
  get isMalformed(): boolean {
    return this.malformed
  }

  /** `trusted` is false if the usage is only a running total, or part of the reply could not be read. */
  get reading(): Reading & { readonly trusted: boolean } {
    return { ...this.format.read(this.state.reply), trusted: this.final && !this.malformed }
  }

  /** What has been kept of the reply. */
  get reply(): JsonObject {
    return this.state.reply
  }

  get pendingId(): string | undefined {
    return this.format.pendingId?.(this.state.reply)
  }

  readBody(body: Uint8Array): void {
    const reply = parseJson(body)
    // Gemini streams as one JSON array unless it is asked for events.
    if (Array.isArray(reply)) reply.forEach((event) => this.fold(event))
    else this.state = Predicate.isObject(reply) ? { reply, final: true } : { reply: {}, final: false }
    if (!Predicate.isObject(reply)) return
    if (isError(reply)) this.note(reply)
    else this.onOutput?.(this.format.outputIn?.(reply))
  }

  /** Gives the bytes to pass on. The event that ends the stream is held back, so that a stop can take its place. */
  readChunk(chunk: Uint8Array): Uint8Array {
    if (this.blind) return chunk
    const startsWithEvent = this.splitter.pendingBytes === 0
    const events = this.splitter.push(chunk)
    const passing = events.filter((event) => this.readEvent(event))
    if (!this.ended && this.splitter.pendingBytes > MAX_EVENT_BYTES) {
      this.blind = this.malformed = true
      passing.push(this.splitter.take())
    } else if (startsWithEvent && passing.length === events.length)
      return chunk.subarray(0, chunk.length - this.splitter.pendingBytes)
    return passing.length === 1 ? passing[0]! : Buffer.concat(passing)
  }

  /** At the end of the stream: reads a last event that lacks its blank line, and gives the bytes to pass on. */
  readTail(): Uint8Array {
    const tail = this.splitter.take()
    return this.readEvent(tail) ? tail : new Uint8Array()
  }

  /** What has been held back since the stream ended. */
  release(): Uint8Array {
    return Buffer.concat([...this.heldBack.splice(0), this.splitter.take()])
  }

  /** Gives whether to pass the event on now. */
  private readEvent(bytes: Uint8Array): boolean {
    const event = this.ended ? "" : this.splitter.eventIn(bytes)
    if (event === "[DONE]") this.state = { ...this.state, final: true, ended: true }
    else if (event !== "") {
      this.fold(event)
      if (this.hidesUsage && Predicate.isObject(event) && this.format.usageOption?.isAnswer(event)) return false
    }
    if (this.ended) this.heldBack.push(bytes)
    return !this.ended
  }

  private fold(event: unknown): void {
    if (!Predicate.isObject(event)) return void (this.malformed = true)
    this.state = this.format.fold?.(this.state, event) ?? this.state
    this.note(event)
  }

  private note(event: JsonObject): void {
    const output = this.format.outputIn?.(event)
    this.outputBytes += textBytesIn(output)
    this.onOutput?.(output)
    this.sawError ||= isError(event)
  }
}
