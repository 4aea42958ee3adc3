import { streamOf } from "./requests.ts"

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
      body: JSON.stringify({ model: "gpt-4o", messages: [], ...streamOf(STREAM_BYTES) })
    })
    const weights = []
    let read = 0
    for await (const chunk of response.body) {
      read += chunk.length
      if (read >= (weights.length + 1) * 10 * MEGABYTE) weights.push(liveBytes() / MEGABYTE)
    }
    const measure = `Most memory alive in a stream of ${Math.floor(read / MEGABYTE)} MB`
    return [
      {
        measure,
        unit: "MB",
        ours: Math.max(...weights),
        theirs: weights[0],
        baseline: "after 10 MB",
        target: "about 1"
      }
    ]
  })
