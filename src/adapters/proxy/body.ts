/** Reads bodies, compressed or not, within a size limit. */
import { pipeline, Readable, type Transform } from "node:stream"
import { createBrotliDecompress, createUnzip, createZstdDecompress } from "node:zlib"
import * as Effect from "effect/Effect"
import { constVoid } from "effect/Function"
import { inQuotes } from "../../domain/util/text.ts"
import { ProxyError } from "./ProxyError.ts"

/** No provider takes a larger call. The limit holds both before and after decompression. */
export const MAX_REQUEST_MIB = 100

const decoders = new Map<string, () => Transform>([
  ["gzip", createUnzip],
  ["x-gzip", createUnzip],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
  ["zstd", createZstdDecompress]
])

export const isEncoded = (encoding: unknown): encoding is string =>
  typeof encoding === "string" && !/^(identity)?$/i.test(encoding)

/** Gives nothing for an encoding that it does not know. */
export const decoded = (body: Readable, encoding: string): Readable | undefined => {
  const decoder = decoders.get(encoding.toLowerCase())
  return decoder && pipeline(body, decoder(), constVoid)
}

export const readBytes = (body: Readable): Effect.Effect<Buffer, ProxyError> =>
  Effect.callback((resume) => {
    const chunks: Array<Buffer> = []
    let size = 0
    const fail = (status: number, message: string) => resume(Effect.fail(new ProxyError({ status, message })))
    body.on("data", (chunk: Buffer) => {
      if ((size += chunk.length) <= MAX_REQUEST_MIB * 2 ** 20) return void chunks.push(chunk)
      body.pause()
      fail(413, `A model call can be at most ${MAX_REQUEST_MIB} MiB.`)
    })
    body.on("end", () => resume(Effect.succeed(chunks.length === 1 ? chunks.pop()! : Buffer.concat(chunks.splice(0)))))
    body.on("error", (error) => fail(400, `The request's body cannot be read: ${error.message}.`))
  })

export const decode = (bytes: Buffer, encoding: unknown): Effect.Effect<Buffer, ProxyError> => {
  if (!isEncoded(encoding)) return Effect.succeed(bytes)
  const body = decoded(Readable.from([bytes]), encoding)
  const message = `A body can be plain, gzip, deflate, br or zstd, and this one is ${inQuotes(encoding)}.`
  return body ? readBytes(body) : Effect.fail(new ProxyError({ status: 415, message }))
}
