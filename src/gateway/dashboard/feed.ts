/**
 * The gateway's live feed, shared by all of a browser's tabs. A browser opens only six connections to one host, so a
 * feed for each tab would leave none for a kill. The tab that holds a lock reads the feed and relays it.
 */
import type { Update } from "../../protocol/messages.ts"
import { request } from "./api.ts"

const NAME = `breakwater feed ${location.pathname}`

/** Reads server-sent events with `fetch`, because `EventSource` cannot send an Authorization header. */
const relay = async (signal: AbortSignal): Promise<void> => {
  const response = await request("live", { agents: false, approvals: false }, signal)
  const [reader, channel] = [
    response.body!.pipeThrough(new TextDecoderStream()).getReader(),
    new BroadcastChannel(NAME)
  ]
  let rest = ""
  try {
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      const lines = (rest + read.value).split("\n")
      rest = lines.pop()!
      for (const line of lines.filter((line) => line.startsWith("data:"))) {
        // oxlint-disable-next-line unicorn/require-post-message-target-origin -- A channel has no target.
        channel.postMessage(JSON.parse(line.slice("data:".length)))
      }
    }
  } finally {
    channel.close()
  }
}

/** The tab that holds the lock may have been frozen. One that waited and heard nothing takes the lock from it. */
let waitedInVain = false

/** Ends when the feed is lost. */
export async function* updates(signal: AbortSignal): AsyncGenerator<Update> {
  const [channel, ended] = [new BroadcastChannel(NAME), new AbortController()]
  const untilEnded = AbortSignal.any([signal, ended.signal])
  const options = waitedInVain ? { steal: true } : { signal: untilEnded }
  const takeTurn = () => {
    waitedInVain = false
    return relay(untilEnded)
  }
  waitedInVain = true
  const reader = new ReadableStream<Update>({
    start: (controller) => {
      channel.addEventListener("message", ({ data }) => controller.enqueue(data))
      // Locks need HTTPS or loopback.
      const relaying = navigator.locks ? navigator.locks.request(NAME, options, takeTurn) : takeTurn()
      void relaying.catch(() => {}).then(() => (channel.close(), controller.close()))
    }
  }).getReader()
  try {
    for (let read = await reader.read(); !read.done; read = await reader.read()) yield read.value
  } finally {
    ended.abort()
  }
}
