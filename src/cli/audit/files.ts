/** Reads the files of an export, and the checkpoints and keys that an auditor keeps. */
import { createReadStream } from "node:fs"
import * as Effect from "effect/Effect"
import { failed } from "../../domain/log/errors.ts"
import type { Lines } from "../../domain/log/verify.ts"
import { inQuotes } from "../../domain/util/text.ts"
import { readTextFile } from "../../layers/textFile.ts"
import { type Failure, usage } from "../exit.ts"

const MAX_FILE_MIB = 16
const MAX_LINE_MIB = 1
const CHUNK_BYTES = 2 ** 16

const isNotText = (error: unknown) => (error as NodeJS.ErrnoException).code === "ERR_ENCODING_INVALID_ENCODED_DATA"

/** Reads a whole small file: a checkpoint, a proof or a key. */
export const readSmall = (path: string): Effect.Effect<string, Failure> =>
  Effect.try({
    try: () => readTextFile(path, MAX_FILE_MIB, { orPipe: true }),
    catch: (error) => usage(`${inQuotes(path)} cannot be read: ${(error as Error).message}.`)
  })

/**
 * Reads a file's lines in batches, trimmed and without blank lines. No leaf is blank or padded, so a file still
 * verifies after an editor has changed its line endings.
 */
export const linesIn = (path: string, onBytes: (bytes: number) => void = () => {}): Lines =>
  async function* () {
    const decoder = new TextDecoder("utf-8", { fatal: true })
    const tidy = (lines: Array<string>) => lines.map((line) => line.trim()).filter(Boolean)
    let [rest, count] = ["", 0]
    try {
      for await (const chunk of createReadStream(path, { highWaterMark: CHUNK_BYTES })) {
        const lines = (rest + decoder.decode(chunk, { stream: true })).split(/\r\n?|\n/)
        rest = lines.pop()!
        count += lines.length
        if (rest.length > MAX_LINE_MIB * 2 ** 20)
          throw failed(`Line ${count + 1} of ${inQuotes(path)} is over ${MAX_LINE_MIB} MiB, as no receipt is.`)
        onBytes(chunk.length)
        yield tidy(lines)
      }
      yield tidy([rest + decoder.decode()])
    } catch (error) {
      throw isNotText(error)
        ? failed(`${inQuotes(path)} was changed: after line ${count}, it is not UTF-8 text.`)
        : error
    }
  }
