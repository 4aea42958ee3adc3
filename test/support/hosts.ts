import { EventStreamCodec } from "@smithy/eventstream-codec"
import { stopIn } from "./calls.ts"
import { sendJson, serve } from "./server.ts"
import { testShield } from "./shield.ts"
import { replyFor } from "./wire.ts"

/** The lowest output limit in a request, whatever its format. */
export const limitIn = (json) =>
  json.max_completion_tokens ??
  json.max_tokens ??
  json.max_output_tokens ??
  json.maxOutputTokens ??
  json.inferenceConfig?.maxTokens ??
  Infinity

/** A whole reply in the format of `path`, with `more` added to its usage. */
export const answer = (path, { usage: more, ...call }) => {
  const { whole } = replyFor(path, { id: "1", input: 100, request: {}, ...call })
  return { ...whole, usage: { ...whole.usage, ...more } }
}

/**
 * Runs `body` in a session whose requests, to any address, all reach one server on loopback. `handle` gets each with its
 * `json`, and a `bill` to add dollars to. It writes the response, or gives the JSON of one.
 */
export const withHost = async (
  { options = { limits: { usd: 1 } }, shield: shieldOptions, handle, createServer },
  body
) => {
  const received = []
  let billedUsd = 0
  await using server = await serve(async (request, response) => {
    if (/(count_tokens|input_tokens)$/.test(request.url)) return sendJson(response, {}, 404)
    const call = { ...request, path: request.url.split("?")[0], json: JSON.parse(request.body) }
    received.push(call)
    const reply = await handle({ ...call, bill: (usd) => ((billedUsd += usd), usd) }, response)
    return response.headersSent || sendJson(response, reply)
  }, createServer)
  const toLoopback = (input, init) => {
    const { pathname, search } = new URL(input)
    return fetch(server.url + pathname + search, init)
  }
  const { shield, advance } = testShield({ fetch: toLoopback, ...shieldOptions })
  return await shield.session({ grace: 0, ...options }, (session) => {
    const post = (url, json, headers) => session.fetch(url, { method: "POST", body: JSON.stringify(json), headers })
    /** Makes so many calls at once, and gives how each ended. */
    const burst = (count, url, json) =>
      Promise.all(Array.from({ length: count }, async () => (await stopIn(post(url, json)))?.reason._tag ?? "ok"))
    return body({ session, shield, advance, post, burst, received, billedUsd: () => billedUsd, url: server.url })
  })
}

const codec = new EventStreamCodec(
  (bytes) => Buffer.from(bytes).toString(),
  (text) => Buffer.from(text)
)

const header = (value) => ({ type: "string", value })

/** One frame of AWS's event stream. */
export const awsFrame = (type, payload) =>
  codec.encode({
    headers: {
      ":message-type": header("event"),
      ":event-type": header(type),
      ":content-type": header("application/json")
    },
    body: Buffer.from(JSON.stringify(payload))
  })
