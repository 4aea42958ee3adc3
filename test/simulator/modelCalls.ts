/** An agent's model calls: in each main format, through each interface, and left at any point. */
import { Context, Effect, Stream } from "effect"
import { HttpBody, HttpClient, HttpClientResponse } from "effect/http"
import { guardedFetch } from "../../src/adapters/fetch/guardedFetch.ts"
import { guardClient } from "../../src/adapters/Http.ts"
import { storage } from "../../src/adapters/promise/ambient.ts"
import { stopOf } from "../../src/adapters/stopOf.ts"
import { Session } from "../../src/programs/state/Session.ts"
import { costNanoUsd } from "../support/provider.ts"
import { endingOf, stopEnding } from "./ending.ts"
import { CONTENT } from "./oracle/oracle.ts"
import { fetchFor } from "./provider.ts"

/** Nothing listens here. Each request goes to the provider's own function. */
const ORIGIN = "http://127.0.0.1:9000"

/** A call reserves a token for each byte, and 1,000 more, at the dearest tier. */
const SPARE_TOKENS = 1200
const DEAREST_TIER = 2.5
const LONGEST_ANSWER = 66_000

const formats = {
  chat: ({ random, prompt, limit, stream }) => ({
    model: "gpt-4o",
    path: "/openai/v1/chat/completions",
    fields: {
      messages: [{ role: "user", content: prompt }],
      max_completion_tokens: limit,
      stream,
      ...(stream && random.chance(0.5) && { stream_options: { include_usage: true } })
    }
  }),
  responses: ({ prompt, limit, stream }) => ({
    model: "gpt-4o",
    path: "/openai/v1/responses",
    fields: { input: prompt, max_output_tokens: limit, stream }
  }),
  messages: ({ random, prompt, limit = 64_000, stream }) => {
    const part = { type: "text", text: prompt, ...(random.chance(0.3) && { cache_control: { type: "ephemeral" } }) }
    return {
      model: "claude-haiku-4-5",
      path: "/anthropic/v1/messages",
      fields: { messages: [{ role: "user", content: [part] }], max_tokens: limit, stream },
      limit
    }
  },
  gemini: ({ prompt, limit, stream }) => ({
    model: "gemini-2.5-pro",
    path: `/gemini/v1beta/models/gemini-2.5-pro:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`,
    fields: { contents: [{ role: "user", parts: [{ text: prompt }] }], generationConfig: { maxOutputTokens: limit } }
  })
}

const newCall = (world) => {
  const { random } = world
  const name = world.newName("step")
  const words = Array.from({ length: random.int(5, 40) }, () => random.int(0, 1e9).toString(36))
  const [format, isStream] = [random.pick(Object.keys(formats)), random.chance(0.5)]
  const asked = random.chance(0.05) ? undefined : random.pick([100, 1000, 4000, 8000])
  const prompt = `${name} ${CONTENT} ${words.join(" ")}`
  const { model, path, fields, limit = asked } = formats[format]({ random, prompt, limit: asked, stream: isStream })
  const request = format === "gemini" ? fields : { model, ...fields }
  const body = JSON.stringify(request)
  const max = DEAREST_TIER * costNanoUsd({ model, input: body.length + SPARE_TOKENS, output: limit ?? LONGEST_ANSWER })
  return { name, model, format, isStream, limit, max, path, request, body }
}

/** A direct call cannot be given a name, so its receipt is found by the id that the guard has for it. */
const labelling = (step, current, fetch, url, init) => {
  step.label ??= current.step?.allowedIn
  return fetch(url, init)
}

/** Each gives a reply's status, and its body as a stream of bytes. */
const interfaces = {
  fetch: Effect.fnUntraced(function* (world, step, signal) {
    const place = { current: yield* Session, services: yield* Effect.context() }
    const send = (url, init) => labelling(step, storage.getStore()?.current ?? {}, fetchFor(world, step), url, init)
    const guarded = guardedFetch(send, () => place)
    const call = () => guarded(ORIGIN + step.path, { method: "POST", body: step.body, signal })
    const { status, statusText, body } = yield* Effect.tryPromise({ try: call, catch: (error) => error })
    if (status === 402) return yield* Effect.fail(stopOf(statusText))
    return { status, bytes: Stream.fromReadableStream({ evaluate: () => body, onError: (error) => error }) }
  }),

  HttpClient: (world, step) => {
    const client = HttpClient.make((request, url, signal, fiber) => {
      const init = { body: Buffer.from(request.body.body).toString(), signal }
      const send = () => labelling(step, Context.get(fiber.context, Session), fetchFor(world, step), url, init)
      const sent = Effect.tryPromise({ try: send, catch: (error) => error })
      return Effect.map(sent, (response) => HttpClientResponse.fromWeb(request, response))
    })
    const reply = guardClient(client).post(ORIGIN + step.path, { body: HttpBody.text(step.body, "application/json") })
    return Effect.map(reply, ({ status, stream }) => ({ status, bytes: stream }))
  },

  proxy: (world, step, signal) => world.gateway.post(step, signal)
}

const openings = {
  "blocked this call": "StepBlocked",
  "cut this call off": "StepInterrupted",
  "stopped this call": "StepOverran"
}

const PINGS = /^(: ping|event: ping\ndata: .*|data: \{\})\n\n/gm

/** The proxy says in the reply itself that it has stopped a call, or has lost the provider. */
const endingIn = ({ expected, kind }, { status, text, cut }) => {
  const [said, opening] = /"message":"Breakwater ([a-z ]+)\..*/.exec(text) ?? []
  if (said) {
    const [, _tag] = [...text.matchAll(/"(?:code|status)":"([A-Z]\w+)"/g)].at(-1)
    return { ending: `${openings[opening]} ${_tag}`, reason: { _tag }, text: said }
  }
  if (cut || /breakwater_proxy|ProxyError/.test(text)) return { ending: "broken", text: `${text} ${cut}` }
  const isIntact = status === expected?.status && (kind === "proxy" ? text.replace(PINGS, "") : text) === expected.text
  return { ending: status === 200 ? "completed" : "error status", isIntact, text: `${status} ${text}` }
}

/** The caller reads the whole reply, or `leaves` in one of three ways. */
const converse = Effect.fnUntraced(function* (world, step, leaves, signal) {
  const { status, bytes } = yield* interfaces[step.kind](world, step, signal)
  if (leaves === "unread" && status === 200) return { ending: "unread" }
  if (leaves === "after one read" && status === 200) {
    yield* Stream.runHead(bytes)
    return { ending: "aborted" }
  }
  const reply = { status, text: "", cut: undefined }
  const reading = Stream.runForEach(bytes, (chunk) => Effect.sync(() => (reply.text += Buffer.from(chunk))))
  yield* step.kind === "proxy" ? Effect.catch(reading, (error) => Effect.sync(() => (reply.cut = error))) : reading
  return endingIn(step, reply)
})

const endings = {
  onSuccess: (result) => result,
  onFailure: (error) => (stopOf(error) ? stopEnding(stopOf(error)) : { ending: "broken" })
}

/** A proxied call is a step of the gateway's, and knows nothing of the session or the step that its caller is in. */
const atGateway = ({ gateway, oracle }, { agent, accounts }) => {
  const session = { name: "the proxy's session", agent, accounts, limits: {} }
  oracle.opening(session)
  oracle.opened(session)
  return { kind: "proxy", process: gateway.process, session }
}

export const runModelCall = (world, process, session, outer) => {
  const { random, oracle } = world
  const isProxied = world.gateway && session.agent && random.chance(0.5)
  const kind = random.pick(["fetch", "fetch", "HttpClient"])
  const step = { ...newCall(world), ...(isProxied ? atGateway(world, session) : { kind, process, session, outer }) }
  oracle.submitted(step)

  const leaves = random.chance(0.3) && random.pick(["on a timer", "on a timer", "after one read", "unread"])
  const controller = new AbortController()
  const abort = Effect.sync(() => controller.abort())
  const call = converse(world, step, leaves, controller.signal)
  const timer = () => Effect.delay(Effect.as(abort, { ending: "aborted" }), random.int(0, world.maxCallMillis))
  return (leaves === "on a timer" ? Effect.raceFirst(call, timer()) : call).pipe(
    Effect.onInterrupt(() => abort),
    Effect.onExit((exit) =>
      Effect.sync(() => (process.link.hasCrashed && !isProxied) || oracle.ended(step, endingOf(exit, endings)))
    )
  )
}
