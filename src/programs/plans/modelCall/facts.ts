/** What telemetry is told of a model call. Nothing comes from the URL's path or query, which can hold a key. */
import { type ModelCallFacts, usageFacts } from "../../../domain/modelCallFacts.ts"
import { isSound } from "../../../domain/usage.ts"
import type { Meter } from "../../../domain/wire/meter.ts"
import type { HttpReply } from "./reply.ts"
import type { ModelRequest } from "./request.ts"

const operationOf = ({ format, url }: ModelRequest): ModelCallFacts["operation"] => {
  if (format.messagesField === undefined) return "embeddings"
  return /generateContent\/?$/i.test(url.pathname) ? "generate_content" : "chat"
}

/** How far a request got. One that was blocked has none of these. */
interface Progress {
  /** The output limit that the guard wrote into it. */
  readonly writtenLimit: number | undefined
  readonly response: HttpReply | undefined
  readonly streamed: boolean
  readonly meter: Meter | undefined
}

export const factsOf = (
  request: ModelRequest,
  { writtenLimit, response, streamed, meter }: Progress
): ModelCallFacts => {
  const { url, host, model, bound } = request
  const reading = meter?.reading
  return {
    operation: operationOf(request),
    provider: host.telemetryName,
    host: url.hostname.replace(/^\[|\]$/g, ""),
    port: Number(url.port || (url.protocol === "https:" ? 443 : 80)),
    requestModel: model || undefined,
    outputLimit: writtenLimit ?? (bound.outputLimit || undefined),
    streamed,
    errorStatus: response?.ok === false ? response.status : undefined,
    ...(reading?.trusted && reading.usages.every(isSound) && usageFacts(reading.usages))
  }
}
