const MEGABYTE = 2 ** 20
const STREAM_BYTES = 100 * MEGABYTE

export const liveBytes = () => {
  gc()
  gc()
  const { heapUsed, arrayBuffers } = process.memoryUsage()
  return heapUsed + arrayBuffers
}

/** Reads 100 MB of small events, and weighs what is still alive after every 10 MB. */
export const measureStreamMemory = (shield, baseURL) =>
  shield.session({ limits: { usd: 1 } }, async (session) => {
    const response = await session.fetch(`${baseURL}/chat/completions`, {
      method: "POST",
      headers: { "x-stream-bytes": String(STREAM_BYTES) },
      body: JSON.stringify({ model: "gpt-4o", messages: [], stream: true })
    })
    const weights = []
    let read = 0
    for await (const chunk of response.body) {
      read += chunk.length
      if (read >= (weights.length + 1) * 10 * MEGABYTE) weights.push(liveBytes() / MEGABYTE)
    }
    const result = `${Math.min(...weights).toFixed(1)} to ${Math.max(...weights).toFixed(1)} MB alive over ${Math.floor(read / MEGABYTE)} MB read`
    return [{ measure: "memory on a long stream", result, target: "flat" }]
  })
