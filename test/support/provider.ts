import { sendJson, serve } from "./server.ts"
import { replyFor } from "./wire.ts"

/**
 * List prices in billionths of a dollar a token, written out so that the bill owes nothing to the code under test:
 * input, output, and what the priority tier multiplies them by.
 */
const prices = {
  "gpt-4o": [2500, 10_000, 1.7],
  "gpt-5": [1250, 10_000, 2],
  "gpt-5.4": [2500, 15_000, 2],
  "gpt-5.5": [5000, 30_000, 2.5],
  "claude-haiku-4-5": [1000, 5000],
  "claude-sonnet-4-6": [3000, 15_000],
  "claude-opus-4-7": [5000, 25_000],
  "claude-opus-4-8": [5000, 25_000],
  "gemini-2.5-flash": [300, 2500],
  "gemini-2.5-pro": [1250, 10_000]
}

/** The output tokens that come to about $0.05. */
export const nickelOf = (model) => Math.round(5e7 / (prices[model]?.[1] ?? 10_000))

/** Anthropic's cache is read at a tenth of the price of input, and written at a quarter more. */
export const costNanoUsd = ({ model, input, output, cached = 0, written = 0, priority = false }) => {
  const [inputPrice, outputPrice, priorityFactor = 1] = prices[model] ?? [0, 0]
  const standard = (input - 0.9 * cached + 0.25 * written) * inputPrice + output * outputPrice
  return Math.round(standard * (priority ? priorityFactor : 1))
}

/** Made-up media in base64, which the provider takes to be this many tokens whatever its size. */
export const mediaOf = (tokens, length = 60_000) => `TOKENS${tokens}x`.padEnd(length, "A")

/** Text is four bytes a token. */
export const tokensIn = (body) => {
  let mediaTokens = 0
  const text = body.replace(/TOKENS(\d+)xA*/g, (_media, tokens) => ((mediaTokens += Number(tokens)), ""))
  return Math.ceil(text.length / 4) + mediaTokens
}

/** The model and the output limit of a request in any format. */
export const modelAndLimitOf = (path, request) => ({
  model: request.model ?? /models\/(.+):/.exec(path)[1],
  limit:
    request.max_completion_tokens ??
    request.max_tokens ??
    request.max_output_tokens ??
    request.generationConfig?.maxOutputTokens
})

export const sendEvents = (response) => response.writeHead(200, { "content-type": "text/event-stream" })

const isCount = (path) => /(count_tokens|input_tokens|:countTokens)$/.test(path)

/** Like the real endpoints, it refuses the fields that only a call takes. */
const answerCount = (path, body, response) => {
  if (/"(stream|max_tokens|max_output_tokens|store)":/.test(body)) return sendJson(response, {}, 400)
  return sendJson(response, { [path.endsWith(":countTokens") ? "totalTokens" : "input_tokens"]: tokensIn(body) })
}

/**
 * A provider on loopback that speaks every format and keeps its own bill. Each answer wants to be `outputTokens` long,
 * and is cut at the request's limit.
 *
 * - `stall`: a reply never gets past its first event.
 * - `pause`: awaited after a stream's first event, or before a whole reply.
 * - `priority`: the account is set to OpenAI's priority tier.
 * - `cachedTokens`: how much of a request with a cache mark is read from the cache. The rest is written to it.
 * - `count`: answers a request to count tokens.
 */
export const startProvider = async ({
  outputTokens = nickelOf,
  stall = false,
  pause = undefined,
  priority = false,
  cachedTokens = () => 0,
  count = answerCount
} = {}) => {
  const [requests, counts, hangUps] = [[], [], []]
  let [billedNanoUsd, inFlight, mostInFlight] = [0, 0, 0]
  let arrival = Promise.withResolvers()

  const server = await serve(async ({ url, body, headers }, response) => {
    const path = url.split("?")[0]
    const request = JSON.parse(body)
    if (isCount(path)) {
      counts.push({ url, headers, request })
      return count(path, body, response)
    }
    const { model, limit } = modelAndLimitOf(path, request)
    const thinking = request.thinking?.budget_tokens
    if (thinking < 1024 || thinking >= limit) return sendJson(response, { error: { message: "budget_tokens" } }, 400)

    const wanted = outputTokens(model, request)
    const [input, output] = [tokensIn(body), Math.min(wanted, limit ?? Infinity)]
    const cached = body.includes('"cache_control"') ? Math.min(input, cachedTokens(request)) : undefined
    const call = {
      model,
      input,
      output,
      ...(cached !== undefined && { cached, written: input - cached }),
      priority: priority && (request.service_tier ?? "auto") === "auto"
    }
    billedNanoUsd += costNanoUsd(call)
    requests.push({ ...request, limit, inputTokens: input })
    hangUps.push(new Promise((resolve) => response.on("close", resolve)))
    mostInFlight = Math.max(mostInFlight, ++inFlight)
    arrival.resolve()
    arrival = Promise.withResolvers()

    const { whole, events } = replyFor(path, { ...call, id: `id_${requests.length}`, cut: output < wanted, request })
    const isStream = request.stream || path.includes("streamGenerate")
    if (isStream) sendEvents(response).write(events[0])
    if (stall) return undefined
    if (pause) await pause(request)
    inFlight--
    return isStream ? response.end(events.slice(1).join("")) : sendJson(response, whole)
  })

  return {
    ...server,
    requests,
    counts,
    billedUsd: () => billedNanoUsd / 1e9,
    mostInFlight: () => mostInFlight,
    nextRequest: () => arrival.promise,
    allHungUp: () => Promise.all(hangUps)
  }
}
