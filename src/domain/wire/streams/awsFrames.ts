/** AWS's binary event stream, in which Bedrock sends its answers. */
import * as Result from "effect/Result"
import { objectOf, parseJson, textOf } from "../json.ts"
import type { Framing } from "./eventSplitter.ts"

/** The part of AWS's `EventStreamCodec` that is used. */
export interface FrameDecoder {
  decode(frame: Uint8Array): {
    readonly headers: Readonly<Record<string, { readonly value: unknown }>>
    readonly body: Uint8Array
  }
}

/** Two lengths and two checksums. */
const MIN_FRAME_BYTES = 16

/** Cuts the stream into whole frames, byte for byte. Each frame starts with its own length. */
export class AwsFrames implements Framing {
  pendingBytes = 0
  private pending: Array<Uint8Array> = []
  private neededBytes = MIN_FRAME_BYTES
  private readonly decoder: FrameDecoder

  constructor(decoder: FrameDecoder) {
    this.decoder = decoder
  }

  push(chunk: Uint8Array): Array<Uint8Array> {
    this.pending.push(chunk)
    this.pendingBytes += chunk.length
    if (this.pendingBytes < this.neededBytes) return []

    const frames: Array<Uint8Array> = []
    let rest = this.take()
    for (;;) {
      this.neededBytes = Math.max(MIN_FRAME_BYTES, rest.length < 4 ? 0 : rest.readUInt32BE())
      if (rest.length < this.neededBytes) break
      frames.push(rest.subarray(0, this.neededBytes))
      rest = rest.subarray(this.neededBytes)
    }
    this.pending = [rest]
    this.pendingBytes = rest.length
    return frames
  }

  take(): Buffer {
    this.pendingBytes = 0
    return Buffer.concat(this.pending.splice(0))
  }

  /** Converse's events come as `{ [type]: payload }`. Invoke wraps each of the model's own events in a `chunk`. */
  eventIn(frame: Uint8Array): unknown {
    if (frame.length === 0) return ""
    const message = Result.getOrUndefined(Result.try(() => this.decoder.decode(frame)))
    if (!message) return undefined
    if (message.headers[":message-type"]?.value !== "event") return { error: true }
    const [type, payload] = [String(message.headers[":event-type"]?.value), parseJson(message.body)]
    if (type !== "chunk") return payload && { [type]: payload }
    return parseJson(Buffer.from(textOf(objectOf(payload)["bytes"]) ?? "", "base64"))
  }
}
