/** Reading and remaking a provider's `Response`. */
import * as Effect from "effect/Effect"

export const isEventStream = (response: Response, wasAskedFor: boolean): boolean => {
  const type = response.headers.get("content-type") ?? ""
  return /event-stream/i.test(type) || (wasAskedFor && !/json/i.test(type))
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
