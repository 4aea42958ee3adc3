const NEWLINE = 0x0a
const MAX_LINE_MIB = 128

/** Splits newline-delimited JSON into lines. Node's readline would also split at U+2028, which JSON strings allow. */
export async function* linesOf(input: AsyncIterable<Buffer>): AsyncGenerator<string> {
  const decoder = new TextDecoder()
  let parts: Array<Buffer> = []
  let bytes = 0
  for await (let chunk of input) {
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE)) {
      yield decoder.decode(Buffer.concat([...parts, chunk.subarray(0, end)]))
      chunk = chunk.subarray(end + 1)
      parts = []
      bytes = 0
    }
    parts.push(chunk)
    if ((bytes += chunk.length) > MAX_LINE_MIB * 2 ** 20) throw new RangeError(`A line is over ${MAX_LINE_MIB} MiB.`)
  }
  if (bytes > 0) yield decoder.decode(Buffer.concat(parts))
}
