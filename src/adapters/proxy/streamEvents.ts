/** What the proxy itself can say in each format's event stream, in the form that the format's clients act on. */
import type { ProxyRequest } from "./request.ts"

export interface Failure {
  readonly status: number
  readonly type: string
  readonly code: string
  readonly message: string
}

export interface StreamEvents {
  /** Keeps a client waiting, and adds nothing to the reply. */
  readonly ping: string
  readonly failure: (failure: Failure) => string
  /** Some of its clients take a stream that ends after an error for a whole answer, so the connection is cut. */
  readonly cutsConnection?: boolean
  /** Its client retries any status, so even a stop that comes before the stream is sent as an event. */
  readonly stopsInStream?: boolean
}

const event = (data: { readonly type: string; readonly [field: string]: unknown }) =>
  `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`

/** AWS's clients look for the message at the top, and the others under `error`. */
export const errorBody = ({ type, code, message }: Failure) => ({
  type: "error",
  message,
  error: { type, code, message }
})

const googleErrorBody = ({ status, code, message }: Failure) => ({ error: { code: status, status: code, message } })

/** gemini-cli shows the whole body, so it gets Google's own form, which has the message once. */
export const errorBodyFor = ({ url }: ProxyRequest, failure: Failure): object =>
  /:(stream)?generateContent$/i.test(url.pathname) ? googleErrorBody(failure) : errorBody(failure)

const COMMENT = ": ping\n\n"

const messages: StreamEvents = { ping: event({ type: "ping" }), failure: (failure) => event(errorBody(failure)) }

const chat: StreamEvents = {
  ping: COMMENT,
  failure: (failure) => `data: ${JSON.stringify({ error: errorBody(failure).error })}\n\n`
}

/** OpenAI's SDKs refuse any event that comes before `response.created`, so the ping is a comment. */
const responses: StreamEvents = {
  ping: COMMENT,
  failure: (failure) => event({ ...errorBody(failure), code: failure.code, param: null, sequence_number: 0 })
}

/** Codex, opencode and the AI SDK retry an error event whose code they do not know. At this one they show it and end. */
const withFinalStops = (streamEvents: StreamEvents): StreamEvents => ({
  ...streamEvents,
  failure: (failure) => streamEvents.failure(failure.status === 402 ? { ...failure, code: "invalid_prompt" } : failure)
})

/** Codex does not count a comment as a sign of life. */
const codex = withFinalStops({
  ping: event({ type: "response.in_progress", response: { status: "in_progress" } }),
  failure: ({ code, message }) =>
    event({ type: "response.failed", response: { status: "failed", error: { code, message } } }),
  stopsInStream: true
})

/** Google ends a stream that fails with bare JSON, which is no event. */
const gemini: StreamEvents = {
  ping: "data: {}\n\n",
  failure: (failure) => JSON.stringify(googleErrorBody(failure)),
  cutsConnection: true
}

const isCodex = (request: ProxyRequest): boolean =>
  /^codex/i.test(request.header("originator") ?? request.header("user-agent") ?? "")

const usesAiSdk = (request: ProxyRequest): boolean => /\b(ai-sdk|opencode)\b/.test(request.header("user-agent") ?? "")

/** Gives nothing if the request does not ask for an event stream. */
export const streamEventsOf = (request: ProxyRequest): StreamEvents | undefined => {
  const { pathname, searchParams } = request.url
  if (request.endpoint._tag !== "Metered") return undefined
  if (pathname.endsWith(":streamGenerateContent")) return searchParams.get("alt") === "sse" ? gemini : undefined
  const isResponses = /\/responses\/?$/.test(pathname)
  if (isResponses && isCodex(request)) return codex
  if (!request.json?.["stream"]) return undefined
  if (/(\/messages\/?|:streamRawPredict)$/.test(pathname)) return messages
  const openai = isResponses ? responses : chat
  return usesAiSdk(request) ? withFinalStops(openai) : openai
}
