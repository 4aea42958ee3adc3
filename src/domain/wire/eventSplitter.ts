import { parseJson } from "./json.ts"

/** How a stream's bytes are cut into events. */
export interface Framing {
  /** The size of the event that has begun. */
  readonly pendingBytes: number
  /** Gives the events that this chunk completes. */
  push(chunk: Uint8Array): Array<Uint8Array>
  /** Removes and gives the event that has begun. */
  take(): Uint8Array
  /** An event's JSON, or `"[DONE]"`. It is `""` if the event has no data, and `undefined` if it cannot be read. */
  eventIn(bytes: Uint8Array): unknown
}

const LF = 0x0a
const CR = 0x0d

/**
 * Cuts a stream of server-sent events into whole events, byte for byte. Effect's `Sse` parser gives only their fields,
 * and the guard must pass on the very bytes that came.
 */
export class EventSplitter implements Framing {
  pendingBytes = 0
  private pending: Array<Uint8Array> = []
  private lineIsBlank = true
  /** A CR that ended the last chunk, and that the next byte may turn into a CRLF. */
  private danglingReturn: "none" | "line" | "event" = "none"

  push(chunk: Uint8Array): Array<Uint8Array> {
    const events: Array<Uint8Array> = []
    let start = 0
    const endEventAt = (end: number) => {
      events.push(this.take(chunk.subarray(start, end)))
      start = end
    }

    for (let index = 0; index < chunk.length; index++) {
      const byte = chunk[index]
      if (this.danglingReturn !== "none") {
        if (this.danglingReturn === "event") endEventAt(byte === LF ? index + 1 : index)
        this.danglingReturn = "none"
        if (byte === LF) continue
      }
      if (byte === CR) this.danglingReturn = this.lineIsBlank ? "event" : "line"
      else if (byte === LF && this.lineIsBlank) endEventAt(index + 1)
      this.lineIsBlank = byte === LF || byte === CR
    }

    if (start < chunk.length) this.pending.push(chunk.subarray(start))
    this.pendingBytes += chunk.length - start
    return events
  }

  /** Removes and gives the event that has begun, with `tail` added. */
  take(tail: Uint8Array = new Uint8Array()): Uint8Array {
    if (this.pending.length === 0) return tail
    const event = Buffer.concat([...this.pending, tail])
    this.pending = []
    this.pendingBytes = 0
    return event
  }

  eventIn(bytes: Uint8Array): unknown {
    const data = dataOf(bytes)
    return data === "" || data === "[DONE]" ? data : parseJson(data)
  }
}

const decoder = new TextDecoder()

/** An event's data lines, joined. It is empty for a comment. */
const dataOf = (event: Uint8Array): string =>
  decoder
    .decode(event)
    .split(/\r\n?|\n/)
    .flatMap((line) => (line.startsWith("data:") ? [line.slice("data:".length)] : []))
    .join("\n")
    .trim()
