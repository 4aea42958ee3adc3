/**
 * The provider for the timed calls, in a process of its own. It answers at once, which is the hardest case for a ratio. A
 * stream has one word in each event, and one event in each write, as a real one has.
 */
import { once } from "node:events"
import { createServer } from "node:http"
import { sendEvents } from "../test/support/provider.ts"
import { sendJson, serve } from "../test/support/server.ts"
import { replyFor } from "../test/support/wire.ts"
import { wordsOf } from "./requests.ts"

const id = "chatcmpl-B9MHDbslfkBeAs8l4bebGdFOJ6PeG"

const [sample] = replyFor("/chat/completions", { id, model: "gpt-4o", request: {} }).events
const eventOf = (delta) => sample.replace(/"delta":\{.*?\}/, () => `"delta":${JSON.stringify(delta)}`)
const inCall = (json, start) =>
  eventOf({ tool_calls: [{ index: 0, ...start, function: { ...start?.function, arguments: json } }] })

/** So many that the detector does not take a long stream for a runaway. */
const words = wordsOf(2000).map((word) => `${word} `)

const streams = {
  text: { first: sample, middle: words.map((content) => eventOf({ content })), last: "" },
  call: {
    first: inCall('{"path":"notes.txt","content":"', { id: "call_1", type: "function", function: { name: "write" } }),
    middle: words.map((word) => inCall(JSON.stringify(word).slice(1, -1))),
    last: inCall('"}')
  }
}

const answer = async ({ url, body }, response) => {
  const request = JSON.parse(body)
  const { whole, events } = replyFor(url, { id, model: request.model, input: 20, output: 5, request })
  if (!request.stream) return sendJson(response, whole)

  const [kind, bytes] = (request.user ?? "text 0").split(" ")
  const { first, middle, last } = streams[kind]
  sendEvents(response).write(first)
  for (let sent = 0, index = 0; sent < Number(bytes) && !response.destroyed; index++) {
    const event = middle[index % middle.length]
    sent += event.length
    if (!response.write(event)) await once(response, "drain")
  }
  return response.end(last + events.slice(1).join(""))
}

// A connection that was closed as it was being reused would fail a call.
const { url } = await serve(answer, (listener) => createServer({ keepAliveTimeout: 0 }, listener))
process.on("disconnect", process.exit)
if (process.send) process.send(url)
else console.log(url)
