/** Reading and remaking a provider's `Response`. */
import * as Effect from "effect/Effect"
import { AwsFrames } from "../../../domain/wire/awsFrames.ts"
import { EventSplitter, type Framing } from "../../../domain/wire/eventSplitter.ts"

export const isEventStream = (response: Response, wasAskedFor: boolean): boolean => {
  const type = response.headers.get("content-type") ?? ""
  return /event-?stream/i.test(type) || (wasAskedFor && !/json/i.test(type))
}

/** AWS's package is loaded when the first of its streams comes. */
export const framingOf = (response: Response): Effect.Effect<Framing> => {
  if (!/amazon\.eventstream/i.test(response.headers.get("content-type") ?? ""))
    return Effect.succeed(new EventSplitter())
  return Effect.promise(async () => {
    const { EventStreamCodec } = await import("@smithy/eventstream-codec")
    return new AwsFrames(
      new EventStreamCodec(
        (bytes) => Buffer.from(bytes).toString(),
        (text) => Buffer.from(text)
      )
    )
  })
}

/** Unlike `response.bytes()`, it hangs up when it is interrupted. */
export const readWhole = <E>(
  body: ReadableStream<Uint8Array>,
  lost: (error: unknown) => E
): Effect.Effect<Uint8Array, E> =>
  Effect.callback((resume) => {
    const reader = body.getReader()
    const readAll = async () => {
      const chunks: Array<Uint8Array> = []
      for (let read = await reader.read(); !read.done; read = await reader.read()) chunks.push(read.value)
      return chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks)
    }
    readAll().then(
      (bytes) => resume(Effect.succeed(bytes)),
      (error) => resume(Effect.fail(lost(error)))
    )
    return Effect.sync(() => void reader.cancel().catch(() => {}))
  })

/** The same response around a body that the guard has read, or is reading. */
export const withBody = (response: Response, body: Uint8Array | ReadableStream<Uint8Array>): Response =>
  Object.defineProperties(new Response(body, response), {
    url: { value: response.url },
    redirected: { value: response.redirected },
    type: { value: response.type }
  })
