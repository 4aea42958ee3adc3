import { parseJson } from "../json.ts"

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

/** Gives the place of the next CR or LF, or else the end. The places asked about must not go back. */
const lineEndsIn = (chunk: Uint8Array) => {
  const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length)
  const find = (byte: number, from: number) => {
    const index = bytes.indexOf(byte, from)
    return index < 0 ? bytes.length : index
  }
  let [nextLf, nextCr] = [-1, -1]
  return (from: number): number => {
    if (nextLf < from) nextLf = find(LF, from)
    if (nextCr < from) nextCr = find(CR, from)
    return Math.min(nextLf, nextCr)
  }
}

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

    const nextLineEnd = lineEndsIn(chunk)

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
      if (!this.lineIsBlank) index = nextLineEnd(index) - 1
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
    const data = dataTextOf(bytes)
    return data === "" || data === "[DONE]" ? data : parseJson(data)
  }
}

const decoder = new TextDecoder()

/** An event's data lines, joined. It is empty for a comment. */
const dataTextOf = (event: Uint8Array): string => {
  const text = decoder.decode(event).trimEnd()
  // Nearly every event has one line of data, which is its last.
  const start = text.indexOf("data:")
  const isOneLine =
    (start === 0 || text[start - 1] === "\n") && !text.includes("\n", start) && !text.includes("\r", start)
  if (isOneLine) return text.slice(start + "data:".length).trimStart()
  const lines = text.split(/\r\n?|\n/).filter((line) => line.startsWith("data:"))
  return lines
    .map((line) => line.slice("data:".length))
    .join("\n")
    .trim()
}
