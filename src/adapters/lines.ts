const NEWLINE = 0x0a
const MAX_LINE_MIB = 128

/** The lines of newline-delimited JSON. Node's readline also breaks at U+2028, which a JSON string may hold. */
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
