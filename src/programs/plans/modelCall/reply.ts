/** Reading and remaking a provider's reply. */
import * as Effect from "effect/Effect"
import { AwsFrames } from "../../../domain/wire/streams/awsFrames.ts"
import { EventSplitter, type Framing } from "../../../domain/wire/streams/eventSplitter.ts"

export interface BodyReader {
  read(): Promise<
    | { readonly done: false; readonly value: Uint8Array }
    | { readonly done: true; readonly value?: Uint8Array | undefined }
  >
  cancel(): Promise<void>
}

export type Body = ReadableStream<Uint8Array> | { getReader(): BodyReader }

/** What the guard uses of a `Response`. One is slow to make, so an adapter that needs none gives a plain object. */
export interface HttpReply {
  readonly status: number
  readonly ok: boolean
  readonly headers: { get(name: string): string | null }
  readonly body: Body | null
  /** Only a plain object has this field. It takes the place of `body` once the guard has read all of it. */
  readonly whole?: Uint8Array | undefined
}

export const isEventStream = (response: HttpReply, wasAskedFor: boolean): boolean => {
  const type = response.headers.get("content-type") ?? ""
  return /event-?stream/i.test(type) || (wasAskedFor && !/json/i.test(type))
}

/** AWS's package is loaded when the first of its streams comes. */
export const framingOf = (response: HttpReply): Effect.Effect<Framing> => {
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
export const readWhole = <E>(body: Body, lost: (error: unknown) => E): Effect.Effect<Uint8Array, E> =>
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

const webStreamOf = (body: Body): ReadableStream<Uint8Array> => {
  const reader = body.getReader()
  const pull = async (controller: ReadableStreamDefaultController<Uint8Array>) => {
    const { done, value } = await reader.read()
    if (done) controller.close()
    else controller.enqueue(value)
  }
  return new ReadableStream({ pull, cancel: () => reader.cancel() }, { highWaterMark: 0 })
}

/** The same response around a body that the guard has read, or is reading. */
export const withBody = (response: HttpReply, body: Uint8Array | Body): HttpReply => {
  if ("whole" in response)
    return body instanceof Uint8Array ? { ...response, body: null, whole: body } : { ...response, body }
  const { url, redirected, type } = response as Response
  return Object.defineProperties(
    new Response(body instanceof Uint8Array ? body : webStreamOf(body), response as Response),
    {
      url: { value: url },
      redirected: { value: redirected },
      type: { value: type }
    }
  )
}
