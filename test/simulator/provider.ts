/** A provider with a bill of its own, at the tests' own prices. It fails in each way that a real one can. */
import { createServer } from "node:http"
import { costNanoUsd, modelAndLimitOf, tokensIn } from "../support/provider.ts"
import { replyFor } from "../support/wire.ts"
import { CONTENT } from "./oracle/oracle.ts"

export const hosts = Object.fromEntries(
  ["openai", "anthropic", "gemini"].map((like) => [`127.0.0.1/${like}`, { like }])
)

/**
 * - `error` is a status that is not billed, and `timeOut` is one that is.
 * - `refuse` makes no connection, and `reset` loses it before the reply.
 * - `cut` loses the connection within the reply, and `truncate` ends the reply early with no error.
 */
const mishaps = ["error", "timeOut", "refuse", "reset", "cut", "truncate"]

const TOKENS_PER_MILLI = 0.2
const TEXT_TOKENS = 3

const JSON_TYPE = "application/json"

const bodyOf = (path, call, isStream) => {
  const { whole, events } = replyFor(path, call)
  return (isStream ? events.join("") : JSON.stringify(whole)).replaceAll("Hello", `Hello ${CONTENT}`)
}

const split = (random, text) => {
  const cuts = Array.from({ length: random.int(0, 1) }, () => random.int(1, text.length)).toSorted((a, b) => a - b)
  return [0, ...cuts].map((start, index) => text.slice(start, cuts[index])).filter(Boolean)
}

/** Gives the pieces to send, `early` ones while it generates and `late` ones after. It says on the step what its caller should get. */
const replyTo = ({ random }, step, path, call) => {
  const { fate, isStream } = step
  if (fate === "refuse" || fate === "reset") return { early: [], late: [] }
  if (fate === "error" || fate === "timeOut") {
    const text = JSON.stringify({ error: { message: CONTENT } })
    step.expected = { status: fate === "error" ? random.pick([400, 429, 500, 529]) : random.pick([502, 504]), text }
    return { status: step.expected.status, type: JSON_TYPE, early: [], late: [text] }
  }
  let text = bodyOf(path, call, isStream)
  // The usage comes after this in every reply.
  const half = Math.floor(text.length / 2)
  if (fate !== "answer") text = text.slice(0, random.int(1, fate === "cut" ? text.length - 1 : half))
  // The caller must not see a usage event that only the guard asked for.
  const asAsked = fate === "answer" ? bodyOf(path, { ...call, request: step.request }, isStream) : text
  if (fate !== "cut") step.expected = { status: 200, text: asAsked }
  const [early, late] = [text.slice(0, half), text.slice(half)].map((part) => split(random, part))
  return { status: 200, type: isStream ? "text/event-stream" : JSON_TYPE, early, late }
}

/** Serves a step's request on a `connection`, and gives the function by which its caller hangs up. */
const serveCall = (world, step, { path, body }, connection) => {
  const { random, oracle } = world
  const request = JSON.parse(body)
  const { model, limit = Infinity } = modelAndLimitOf(path, request)
  const millis = random.int(1, (random.chance(0.01) ? 5000 : world.maxCallMillis) / 10) * 10
  const isOpenAi = path.startsWith("/openai")
  // Only OpenAI stops generating when a stream is hung up on, so only there does the time decide the bill.
  const stopsOnHangUp = isOpenAi && step.isStream
  const generatedIn = (elapsed) => Math.floor(elapsed * TOKENS_PER_MILLI)
  const wanted = stopsOnHangUp ? generatedIn(millis) + TEXT_TOKENS : random.int(1, 6000)
  const [input, output] = [tokensIn(body), Math.min(wanted, limit)]
  const cached = body.includes('"cache_control"') ? random.int(0, input) : undefined
  const call = {
    id: step.name.replace(" ", "_"),
    model,
    input,
    output,
    request,
    cut: output < wanted,
    priority: isOpenAi && world.isPriority,
    ...(cached !== undefined && { cached, written: input - cached })
  }
  step.fate = random.chance(world.mishapShare) ? random.pick(mishaps) : "answer"
  step.wasCutByGuard = call.cut && limit !== step.limit
  oracle.served(step)

  let billed = 0
  const billUpTo = (tokens) => {
    const total = step.fate === "error" || step.fate === "refuse" ? 0 : costNanoUsd({ ...call, output: tokens })
    oracle.billed(step, total - billed)
    billed = total
  }
  billUpTo(stopsOnHangUp ? 0 : output)

  const reply = replyTo(world, step, path, call)
  const beganMillis = performance.now()
  let isGenerating = true
  const finishGenerating = () => {
    isGenerating = false
    billUpTo(output)
    oracle.worked(step)
  }
  const end = () => {
    world.callsInFlight.delete(step)
    return step.expected ? connection.end() : connection.lose(step.fate === "refuse")
  }
  const write = (piece) => () => connection.write(piece)
  const head = reply.status ? [() => connection.head(reply.status, reply.type)] : []
  const whileGenerating = [...head, ...reply.early.map(write), finishGenerating]
  const pause = Math.ceil(millis / whileGenerating.length / 10) * 10
  const turns = [
    ...whileGenerating.map((act) => ({ act, pause })),
    ...[...reply.late.map(write), end].map((act) => ({ act, pause: 10 }))
  ]

  let timer
  const scheduleNext = () => {
    const { act, pause } = turns.shift()
    timer = setTimeout(() => {
      if (step.process.link.hasCrashed) return hangUp()
      if (turns.length > 0) scheduleNext()
      act()
    }, pause)
  }
  const hangUp = () => {
    if (!world.callsInFlight.delete(step)) return
    clearTimeout(timer)
    if (!isGenerating) return
    if (stopsOnHangUp) billUpTo(Math.min(output, generatedIn(performance.now() - beganMillis)))
    if (!step.process.link.hasCrashed) oracle.worked(step)
  }
  world.callsInFlight.add(step)
  scheduleNext()
  return hangUp
}

const serve = (world, step, request, connection) => {
  if (!/(count_tokens|input_tokens|:countTokens)$/.test(request.path))
    return serveCall(world, step, request, connection)
  const tokens = tokensIn(request.body)
  connection.head(200, JSON_TYPE)
  connection.write(JSON.stringify({ input_tokens: tokens, totalTokens: tokens }))
  connection.end()
  return () => {}
}

/** The provider as a `fetch`, for one step. */
export const fetchFor = (world, step) => (url, init) =>
  new Promise((resolve, reject) => {
    const { body, signal } = init
    if (step.process.link.hasCrashed) return signal.addEventListener("abort", () => reject(signal.reason))
    let controller
    const fail = (error) => (controller ? controller.error(error) : reject(error))
    const head = (status, type) => {
      const stream = new ReadableStream({ start: (given) => void (controller = given), cancel: () => hangUp() })
      resolve(new Response(stream, { status, headers: { "content-type": type } }))
    }
    const hangUp = serve(
      world,
      step,
      { path: new URL(url).pathname, body },
      {
        head,
        write: (text) => controller.enqueue(Buffer.from(text)),
        end: () => controller.close(),
        lose: (wasRefused) =>
          fail(new TypeError("fetch failed", { cause: { code: wasRefused ? "ECONNREFUSED" : "ECONNRESET" } }))
      }
    )
    signal.addEventListener("abort", () => {
      hangUp()
      fail(signal.reason)
    })
  })

/** The provider as an HTTP server, for the proxy. A prompt begins with the name of its step. */
export const serverFor = (world) =>
  createServer((request, response) => {
    let body = ""
    request.on("data", (chunk) => (body += chunk))
    request.on("end", () => {
      const step = world.proxied.get(/step [\d.]+/.exec(body)[0])
      const sent = JSON.stringify(request.headers)
      world.oracle.expect(!sent.includes("bw_"), "privacy", () => `an agent's key reached the provider: ${sent}`)
      if (step.process.link.hasCrashed) return
      const connection = {
        head: (status, type) => response.writeHead(status, { "content-type": type }).flushHeaders(),
        write: (text) => response.write(text),
        end: () => response.end(),
        lose: () => response.destroy()
      }
      response.on("close", serve(world, step, { path: request.url.split("?")[0], body }, connection))
    })
  })
