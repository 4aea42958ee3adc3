import type { BodyReader } from "./reply.ts"

/** The most that one read joins. OpenAI's SDK copies the rest of a chunk for each event in it. */
const MAX_JOINED_BYTES = 64 * 2 ** 10

export interface ChunkSource {
  /** The reader is waiting, so a source that has paused must go on. */
  readonly resume: () => void
  /** The reader has left. */
  readonly cancel: () => void
}

/**
 * A body as it arrives. A provider sends each event as a chunk of its own, and a read joins those that have come, so a busy
 * process handles them in bulk and an idle one adds no wait. A web stream is slow to make, and would give them one by one.
 */
export class ChunkQueue implements BodyReader {
  private readonly source: ChunkSource
  private readonly maxBytes: number
  private chunks: Array<Uint8Array> = []
  private bytes = 0
  private ending: "whole" | { readonly error: unknown } | undefined
  private wake: (() => void) | undefined

  constructor(source: ChunkSource, maxBytes: number) {
    this.source = source
    this.maxBytes = maxBytes
  }

  /** The source should pause. */
  get isFull(): boolean {
    return this.bytes >= this.maxBytes && !this.wake
  }

  push(chunk: Uint8Array): void {
    if (chunk.length === 0 || this.ending) return
    this.chunks.push(chunk)
    this.bytes += chunk.length
    this.wake?.()
  }

  end(): void {
    this.ending ??= "whole"
    this.wake?.()
  }

  /** The reader gets what is queued, and then the error. */
  fail(error: unknown): void {
    this.ending ??= { error }
    this.wake?.()
  }

  clear(): void {
    this.chunks = []
    this.bytes = 0
  }

  getReader(): BodyReader {
    return this
  }

  async read(): ReturnType<BodyReader["read"]> {
    if (this.bytes === 0 && !this.ending) {
      await new Promise<void>((wake) => {
        this.wake = wake
        this.source.resume()
      })
      this.wake = undefined
    }
    if (this.bytes > 0) return { done: false, value: this.take() }
    if (typeof this.ending === "object") throw this.ending.error
    return { done: true, value: undefined }
  }

  async cancel(): Promise<void> {
    const isOver = this.ending !== undefined
    this.clear()
    this.end()
    if (!isOver) this.source.cancel()
  }

  private take(): Uint8Array {
    const { chunks } = this
    let count = 1
    let bytes = chunks[0]!.length
    while (count < chunks.length && bytes + chunks[count]!.length <= MAX_JOINED_BYTES) bytes += chunks[count++]!.length
    this.bytes -= bytes
    return count === 1 ? chunks.shift()! : Buffer.concat(chunks.splice(0, count), bytes)
  }
}
