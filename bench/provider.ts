/** The provider for the timed calls, in a process of its own. It answers at once, which is the hardest case for a ratio. */
import { once } from "node:events"
import { sendEvents } from "../test/support/provider.ts"
import { sendJson, serve } from "../test/support/server.ts"
import { fillerOf, replyFor } from "../test/support/wire.ts"

const { url } = await serve(async ({ url, body, headers }, response) => {
  const request = JSON.parse(body)
  const { whole, events } = replyFor(url, { id: "id", model: request.model, input: 20, output: 5, request })
  if (!request.stream) return sendJson(response, whole)

  sendEvents(response)
  const filler = fillerOf(events[0], Math.ceil(2 ** 16 / events[0].length))
  for (let sent = 0; sent < Number(headers["x-stream-bytes"] ?? 0); sent += filler.length) {
    if (!response.write(filler)) await once(response, "drain")
  }
  return response.end(events.join(""))
})

process.on("disconnect", process.exit)
process.send(url)
