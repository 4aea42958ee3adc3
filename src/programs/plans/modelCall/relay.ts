import type { Meter } from "../../../domain/wire/meter.ts"
import type { Body, BodyReader } from "./reply.ts"

/**
 * How far the relay reads ahead of its caller. Most answers fit, so a caller that opens many streams before it reads any
 * does not keep their holds open. Past it, the provider waits.
 */
const READ_AHEAD_BYTES = 2 * 2 ** 20

/** How long to wait for the usage of a finished answer whose caller has left, rather than charge its whole hold. */
const USAGE_WAIT_MILLIS = 2000

/** Passes a provider's stream on to the caller, through a meter, and lets the guard decide how it ends. */
export class Relay {
  readonly body: ReadableStream<Uint8Array>
  /** The provider's connection has been closed from this side, or soon will be. */
  hasHungUp = false
  /** The caller has stopped reading, or has been given an error. */
  private isOver = false
  private readonly readAheadBytes: number
  private readonly readsOn: () => boolean
  private readonly source: BodyReader
  private readonly meter: Meter | undefined
  private controller!: ReadableStreamDefaultController<Uint8Array>
  private onPull: (() => void) | undefined

  /** When the caller leaves, `readsOn` says whether to read the rest for the meter, or to hang up. */
  constructor(source: Body, meter: Meter | undefined, readsOn: () => boolean, readAheadBytes = READ_AHEAD_BYTES) {
    this.readAheadBytes = readAheadBytes
    this.readsOn = readsOn
    this.source = source.getReader()
    this.meter = meter
    this.body = new ReadableStream<Uint8Array>(
      {
        start: (controller) => void (this.controller = controller),
        pull: () => this.onPull?.(),
        cancel: () => this.leave()
      },
      { highWaterMark: readAheadBytes, size: (chunk) => chunk.length }
    )
  }

  /** Passes on everything before the event that ends the stream. It rejects if the connection is lost. */
  async pump(): Promise<void> {
    const { meter } = this
    while (!this.meter?.ended) {
      const chunk = await this.read()
      if (!chunk) return this.hasHungUp || !meter ? undefined : this.pass(meter.readTail())
      this.pass(meter ? meter.readChunk(chunk) : chunk)
    }
  }

  /** Passes on the end of the stream, and whatever follows it. */
  async finish(): Promise<void> {
    try {
      if (this.isOver) return this.hangUp()
      if (this.meter) this.pass(this.meter.release())
      for (let chunk = await this.read(); chunk; chunk = await this.read()) this.pass(chunk)
      if (!this.isOver) this.controller.close()
    } catch (error) {
      this.failWhenRead(error)
    }
  }

  abort(reason: unknown): void {
    this.leave()
    this.controller.error(reason)
  }

  failNow(error: unknown): void {
    this.hangUp()
    this.controller.error(error)
  }

  /** An error would discard what is queued, which is paid for, so it waits until the caller has read that. */
  failWhenRead(error: unknown): void {
    this.hangUp()
    this.onPull = () => this.controller.desiredSize === this.readAheadBytes && this.controller.error(error)
    this.onPull()
  }

  private async read(): Promise<Uint8Array | undefined> {
    while (!this.isOver && (this.controller.desiredSize ?? 0) <= 0)
      await new Promise<void>((wake) => (this.onPull = wake))
    if (this.isOver && (this.meter?.final || (this.hasHungUp && !this.meter?.awaitsUsage))) return void this.hangUp()
    return (await this.source.read()).value
  }

  private pass(bytes: Uint8Array): void {
    if (bytes.length > 0 && !this.isOver) this.controller.enqueue(bytes)
  }

  private leave(): void {
    const isUsageNext = this.meter?.awaitsUsage
    if (!isUsageNext && !this.readsOn()) return this.hangUp()
    this.isOver = true
    this.onPull?.()
    if (!isUsageNext) return
    this.hasHungUp = true
    setTimeout(() => this.source.cancel().catch(() => {}), USAGE_WAIT_MILLIS).unref()
  }

  private hangUp(): void {
    this.isOver = this.hasHungUp = true
    this.onPull?.()
    this.source.cancel().catch(() => {})
  }
}
