/** A provider on loopback that plays a script, and keeps its own bill. */
import { createServer } from "node:http"
import { setTimeout as delay } from "node:timers/promises"
import { createZstdDecompress } from "node:zlib"
import { modelAndLimitOf } from "../test/support/provider.ts"
import { sendJson, serve } from "../test/support/server.ts"
import { replyFor } from "./replies.ts"

/**
 * Dollars per million tokens, written out so that the bill owes nothing to the code under test: input, a read of the
 * cache, and output. Anthropic writes its cache at a quarter more than input.
 */
const prices = {
  "claude-opus-5-6": [4, 0.2, 20],
  "claude-opus-5-5": [4, 0.2, 20],
  "claude-sonnet-4-6": [3, 0.3, 15],
  "claude-haiku-5-5": [0.1, 0.01, 0.5],
  "gpt-6.3-astra": [10, 1, 50],
  "gpt-5.5": [5, 0.5, 30],
  "gpt-4o": [2.5, 1.25, 10],
  "gemini-3.8-flash": [1.5, 0.15, 7.5],
  "gemini-3.5-flash-lite": [0.3, 0.03, 2.5],
  "gemini-2.5-flash": [0.3, 0.03, 2.5]
}

const costOf = (model, { fresh, read, written, output }) => {
  const [inputPrice, readPrice, outputPrice] = prices[model] ?? [NaN]
  return ((fresh + 1.25 * written) * inputPrice + read * readPrice + output * outputPrice) / 1e6
}

/** Codex compresses its requests under a ChatGPT login. */
const readingZstd = (listener) =>
  createServer((request, response) => {
    const { method, url, headers } = request
    const plain = headers["content-encoding"] === "zstd" && request.pipe(createZstdDecompress())
    listener(plain ? Object.assign(plain, { method, url, headers }) : request, response)
  })

const tokensIn = (body) => Math.ceil(body.length / 4)

/** What the model has been told of each of its calls, as JSON. */
const resultsIn = ({ messages, input, contents }) =>
  [messages ?? input ?? contents]
    .flat()
    .flatMap((message) => [message, ...(message.parts ?? [message.content ?? []].flat())])
    .filter((part) => part.role === "tool" || part.functionResponse || /^tool_result$|_call_output$/.test(part.type))
    .map((part) => JSON.stringify(part))

const hasTools = (request) => request.tools?.length > 0 || request.input?.[0]?.type === "additional_tools"

/**
 * `script` is given each request that offers tools, with the `results` of the calls so far, and `aside` any other, such as
 * one for a title. They give `{ text, calls, outputTokens, pauseMillis }`.
 */
export const startProvider = async (script, aside = script) => {
  const calls = []
  const cached = new Map()
  let [inFlight, mostInFlight] = [0, 0]

  /** A conversation reads from the cache what its last request sent. */
  const inputOf = (path, request, { body, headers }) => {
    const input = tokensIn(body)
    if (!hasTools(request)) return { fresh: input, read: 0, written: 0 }
    const conversation = headers["x-claude-code-agent-id"] ?? headers["thread-id"] ?? headers["x-session-id"]
    const read = Math.min(input, cached.get(conversation) ?? 0)
    cached.set(conversation, input)
    return path.endsWith("/messages")
      ? { fresh: 0, read, written: input - read }
      : { fresh: input - read, read, written: 0 }
  }

  const server = await serve(async (received, response) => {
    const { method, url, headers, body } = received
    const [path] = url.split("?")
    if (method !== "POST" || !/completions|responses|messages|models\//.test(path))
      return sendJson(response, { error: { message: "Not found." } }, 404)
    if (/(count_tokens|input_tokens|:countTokens)$/.test(path))
      return sendJson(response, { input_tokens: tokensIn(body), totalTokens: tokensIn(body) })

    const request = JSON.parse(body)
    if (path.includes("/backend-api/") && "max_output_tokens" in request)
      return sendJson(response, { detail: "Unsupported parameter: max_output_tokens" }, 400)
    const { model, limit } = modelAndLimitOf(path, request)
    const call = { model, limit, path, headers, body, results: resultsIn(request), isAside: !hasTools(request) }
    const {
      text = "Done.",
      outputTokens = 300,
      pauseMillis = 0,
      ...played
    } = await (call.isAside ? aside : script)(call)
    const tokens = { ...inputOf(path, request, received), output: Math.min(outputTokens, limit ?? Infinity) }
    const cut = tokens.output < outputTokens
    const id = calls.push({ ...call, usd: costOf(model, tokens) })
    const { whole, events } = replyFor(path, {
      id,
      model,
      text,
      calls: (!cut && played.calls) || [],
      cut,
      tokens,
      request
    })

    mostInFlight = Math.max(mostInFlight, ++inFlight)
    await delay(pauseMillis)
    inFlight--
    if (!request.stream && !path.includes("streamGenerate")) return sendJson(response, whole)
    response.writeHead(200, { "content-type": "text/event-stream" })
    for (const event of events) response.write(event)
    return response.end()
  }, readingZstd)

  return {
    ...server,
    calls,
    billedUsd: () => calls.reduce((sum, { usd }) => sum + usd, 0),
    mostInFlight: () => mostInFlight
  }
}
