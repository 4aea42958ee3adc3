/** A provider that answers at once. A stream has one word in each event, and one event in each write, as a real one has. */
import { once } from "node:events"
import { createServer } from "node:http"
import { sendEvents } from "../../test/support/provider.ts"
import { sendJson, serve } from "../../test/support/server.ts"
import { replyFor } from "../../test/support/wire.ts"

const words = "the quick brown fox jumps over a lazy dog, twice: déjà vu.\n".split(" ")

const answer = async ({ url, body }, response) => {
  const request = JSON.parse(body)
  const id = "chatcmpl-B9MHDbslfkBeAs8l4bebGdFOJ6PeG"
  const { whole, events } = replyFor(url, { id, model: request.model, input: 20, output: 5, request })
  if (!request.stream) return sendJson(response, whole)

  const fillers = words.map((word) => events[1].replace(" there.", JSON.stringify(` ${word}`).slice(1, -1)))
  sendEvents(response).write(events[0])
  for (let sent = 0, index = 0; sent < Number(request.user) && !response.destroyed; index++) {
    const event = fillers[index % fillers.length]
    sent += event.length
    if (!response.write(event)) await once(response, "drain")
  }
  return response.end(events.slice(1).join(""))
}

// A connection that was closed as it was being reused would fail a call.
const { url } = await serve(answer, (listener) => createServer({ keepAliveTimeout: 0 }, listener))
console.log(url)
