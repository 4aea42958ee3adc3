import type { JsonObject } from "../json.ts"
import { dataOf, eventOf, eventsIn } from "../streams/events.ts"
import type { OnNewId, Rewrite, ToolCallFormat } from "./toolCallFormat.ts"

/** Joins the streams of retries to the part of the first reply that the client has had, so that it reads one reply. */
export class Splice {
  private readonly format: ToolCallFormat
  private readonly onNewId: OnNewId
  private sent: JsonObject
  private rewrite: Rewrite

  constructor(format: ToolCallFormat, sent: JsonObject, onNewId: OnNewId) {
    this.format = format
    this.onNewId = onNewId
    this.sent = sent
    this.rewrite = format.continuing(sent, onNewId)
  }

  /** Call it between one retry and the next. */
  restart(): void {
    this.rewrite = this.format.continuing(this.sent, this.onNewId)
  }

  /** Takes whole events of the retry, and gives those for the client. */
  push(chunk: Uint8Array): Uint8Array {
    const events = eventsIn(chunk).flatMap((event) => {
      const data = dataOf(event)
      return data ? this.send(data) : event
    })
    return Buffer.concat(events)
  }

  /** Ends the stream with `text`, in place of the rest of `reply`. */
  endWith(reply: JsonObject, text: string): Uint8Array {
    const { saying, terminator } = this.format
    const events = saying(reply, text).flatMap((event) => this.send(event))
    return Buffer.concat(terminator ? [...events, eventOf(terminator)] : events)
  }

  private send(event: JsonObject): Array<Uint8Array> {
    const events = this.rewrite(event)
    this.sent = events.reduce(this.format.fold, this.sent)
    return events.map(eventOf)
  }
}
