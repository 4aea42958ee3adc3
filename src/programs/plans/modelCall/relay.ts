import type { Meter } from "../../../domain/wire/meter.ts"
import { ChunkQueue } from "./chunkQueue.ts"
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
  readonly body: ChunkQueue
  /** The provider's connection has been closed from this side, or soon will be. */
  hasHungUp = false
  /** The caller has stopped reading, or has been given an error. */
  private isOver = false
  private readonly readsOn: () => boolean
  private readonly source: BodyReader
  private readonly meter: Meter | undefined
  private resume: (() => void) | undefined

  /** When the caller leaves, `readsOn` says whether to read the rest for the meter, or to hang up. */
  constructor(source: Body, meter: Meter | undefined, readsOn: () => boolean, readAheadBytes = READ_AHEAD_BYTES) {
    this.readsOn = readsOn
    this.source = source.getReader()
    this.meter = meter
    this.body = new ChunkQueue({ resume: () => this.resume?.(), cancel: () => this.leave() }, readAheadBytes)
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
      if (!this.isOver) this.body.end()
    } catch (error) {
      this.failWhenRead(error)
    }
  }

  abort(reason: unknown): void {
    this.leave()
    this.body.clear()
    this.body.fail(reason)
  }

  failNow(error: unknown): void {
    this.body.clear()
    this.failWhenRead(error)
  }

  /** What is queued is paid for, so the caller can read it first. */
  failWhenRead(error: unknown): void {
    this.hangUp()
    this.body.fail(error)
  }

  hangUp(): void {
    this.isOver = this.hasHungUp = true
    this.resume?.()
    this.source.cancel().catch(() => {})
  }

  private async read(): Promise<Uint8Array | undefined> {
    if (!this.isOver && this.body.isFull) await new Promise<void>((resume) => (this.resume = resume))
    if (this.isOver && (this.meter?.final || (this.hasHungUp && !this.meter?.awaitsUsage))) return void this.hangUp()
    return (await this.source.read()).value
  }

  private pass(bytes: Uint8Array): void {
    if (!this.isOver) this.body.push(bytes)
  }

  private leave(): void {
    const isUsageNext = this.meter?.awaitsUsage
    if (!isUsageNext && !this.readsOn()) return this.hangUp()
    this.isOver = true
    this.resume?.()
    if (!isUsageNext) return
    this.hasHungUp = true
    setTimeout(() => this.source.cancel().catch(() => {}), USAGE_WAIT_MILLIS).unref()
  }
}
