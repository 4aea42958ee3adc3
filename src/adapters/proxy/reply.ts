import type { Body, HttpReply } from "../../programs/plans/modelCall/reply.ts"
import type { Headers } from "./headers.ts"

/** A provider's reply, after the guard. */
export interface Reply {
  readonly status: number
  readonly headers: Headers
  /**
   * Each chunk of a metered event stream holds whole events, so that a ping or a stop can go between any two. Reading
   * throws the stop that cuts the stream. `return` tells the guard that the client has left.
   */
  readonly body: Uint8Array | AsyncIterable<Uint8Array>
}

export const isEventStream = ({ headers }: Reply): boolean => /event-stream/i.test(String(headers["content-type"]))

/** A provider's reply, as the guard takes it and gives it back. */
export interface UpstreamReply extends HttpReply {
  readonly headers: HttpReply["headers"] & { readonly all: Headers }
  readonly whole: Uint8Array | undefined
}

/** Unlike a stream's own iterator, it can be left while a read is waiting. */
export const chunksOf = (body: Body): AsyncIterable<Uint8Array> => {
  const reader = body.getReader()
  const chunks: AsyncIterator<Uint8Array> = {
    next: () => reader.read() as Promise<IteratorResult<Uint8Array>>,
    return: () => reader.cancel().then(() => ({ done: true, value: undefined }))
  }
  return { [Symbol.asyncIterator]: () => chunks }
}

export const replyOf = ({ status, headers, body, whole }: UpstreamReply): Reply => ({
  status,
  headers: headers.all,
  body: whole ?? chunksOf(body!)
})
