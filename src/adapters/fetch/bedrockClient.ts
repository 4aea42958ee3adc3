/** AWS's SDK sends through a request handler, and not through `fetch`. This puts a guarded fetch in front of that handler. */
import { Readable } from "node:stream"
import * as Record from "effect/Record"
import { type JsonText, objectOf } from "../../domain/wire/json.ts"
import type { Fetch } from "../promise/Session.ts"

interface AwsRequest {
  readonly method: string
  readonly protocol: string
  readonly hostname: string
  readonly port?: number
  readonly path: string
  readonly headers: Record<string, string>
  readonly body?: RequestInit["body"]
}

interface AwsResponse {
  readonly statusCode: number
  readonly headers: Record<string, string>
  readonly body?: AsyncIterable<Uint8Array>
}

interface RequestHandler {
  handle(request: AwsRequest, options?: { abortSignal?: unknown }): Promise<{ response: AwsResponse }>
}

/** The parts of a `BedrockRuntimeClient` that are used. */
export interface BedrockClient {
  readonly config: {
    requestHandler: RequestHandler
    readonly signer: () => Promise<{ sign(request: AwsRequest): Promise<AwsRequest> }>
  }
}

export const isBedrockClient = (client: object): client is BedrockClient =>
  objectOf(objectOf(client)["config"])["serviceId"] === "Bedrock Runtime"

const withoutHeaders = ({ headers }: AwsRequest | AwsResponse, names: RegExp) =>
  Record.filter(headers, (_value, name) => !names.test(name))

/** The request with the guard's body, signed anew if it was signed. */
const withBody = async ({ config }: BedrockClient, request: AwsRequest, body: JsonText): Promise<AwsRequest> => {
  const length = { "content-length": String(Buffer.byteLength(body)) }
  const headers = { ...withoutHeaders(request, /^(content-length|x-amz-content-sha256)$/i), ...length }
  const changed = { ...request, headers, body }
  return request.headers["authorization"]?.startsWith("AWS4-") ? (await config.signer()).sign(changed) : changed
}

/** HTTP/2, which is the SDK's default, has the status among the headers. */
const toWeb = (response: AwsResponse): Response => {
  const { statusCode: status, body } = response
  return new Response(body && status !== 204 ? streamOf(body) : null, {
    status,
    headers: withoutHeaders(response, /^:/)
  })
}

/** Cancelling the web stream must close the connection, even while a read is waiting. */
const streamOf = (body: AsyncIterable<Uint8Array>) =>
  (body instanceof Readable ? Readable.toWeb(body) : body) as ReadableStream<Uint8Array>

const fromWeb = ({ status, headers, body }: Response): AwsResponse => ({
  statusCode: status,
  headers: Object.fromEntries(headers),
  body: body ? Readable.fromWeb(body as never) : Readable.from([])
})

const guardedHandlers = new WeakSet<RequestHandler>()

/** The client keeps its own handler underneath, with its proxy, timeouts and connections. */
export const patchBedrock = (client: BedrockClient, guard: (base: Fetch) => Fetch): void => {
  const handler = client.config.requestHandler
  if (guardedHandlers.has(handler)) return

  const handle: RequestHandler["handle"] = async (request, options = {}) => {
    const { method, protocol, hostname, port, path, body } = request
    const send: Fetch = async (_url, init = {}) => {
      const sent = init.body === body ? request : await withBody(client, request, init.body as JsonText)
      return toWeb((await handler.handle(sent, { ...options, abortSignal: init.signal })).response)
    }
    const response = await guard(send)(`${protocol}//${hostname}${port ? `:${port}` : ""}${path}`, {
      method,
      // Without its signature, the guard takes the request for one that it may change.
      headers: withoutHeaders(request, /^(authorization$|:)/i),
      ...(body !== undefined && { body }),
      ...(options.abortSignal instanceof AbortSignal && { signal: options.abortSignal })
    })
    return { response: fromWeb(response) }
  }
  // A handler can be shared with other clients, so it is not changed itself.
  client.config.requestHandler = new Proxy(handler, {
    get: (target, key) => (key === "handle" ? handle : Reflect.get(target, key))
  })
  guardedHandlers.add(client.config.requestHandler)
}
