/** Server-sent events, from bytes and back. */
import * as Predicate from "effect/Predicate"
import { type JsonObject, textOf } from "../json.ts"
import { EventSplitter } from "./eventSplitter.ts"

/** `chunk` holds whole events. Only a stream's last one may lack its blank line. */
export const eventsIn = (chunk: Uint8Array): Array<Uint8Array> => {
  const splitter = new EventSplitter()
  return [...splitter.push(chunk), splitter.take()].filter(({ length }) => length > 0)
}

const reader = new EventSplitter()

/** Gives nothing for a comment, a terminator, and data that cannot be read. */
export const dataOf = (event: Uint8Array): JsonObject | undefined => {
  const data = reader.eventIn(event)
  return Predicate.isObject(data) ? data : undefined
}

/** The formats whose events have a type also name the event by it. */
export const eventOf = (data: JsonObject | string): Uint8Array => {
  if (Predicate.isString(data)) return Buffer.from(`data: ${data}\n\n`)
  const type = textOf(data["type"])
  return Buffer.from(`${type ? `event: ${type}\n` : ""}data: ${JSON.stringify(data)}\n\n`)
}

/** Markers are ASCII, so the bytes need no decoding. */
export const hasMarker = (marker: RegExp, { buffer, byteOffset, length }: Uint8Array): boolean =>
  marker.test(Buffer.from(buffer, byteOffset, length).toString("latin1"))
