/**
 * Sends requests to a gateway. It uses Node's own client, since the global `fetch` may be a guarded one and cannot be
 * given a certificate to trust.
 */
import { X509Certificate } from "node:crypto"
import http from "node:http"
import https from "node:https"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import { invalid } from "../../domain/options/validation.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import { parseJson } from "../../domain/wire/json.ts"
import { Problem } from "../../protocol/messages.ts"
import { type InputOf, MAX_BODY_MIB, type OutputOf, type Route, type RouteName, routes } from "../../protocol/routes.ts"
import { StoreError } from "../../services/Store.ts"
import { fromEnvironment, pemFrom } from "../environment.ts"
import { StoreRetry } from "../fleet/storeRetry.ts"
import type { Settings } from "../settings.ts"
import type { GatewayLocation } from "../store/location.ts"

const MAX_SOCKETS = 256
const MAX_REPLY_MIB = 256

/** The gateway's answer, which may be a refusal. */
export type Reply<Name extends RouteName> = Result.Result<OutputOf<Name>, Problem>

const fault = (problem: string, transient = false) => new StoreError({ problem, transient })

const decodeProblem = Schema.decodeUnknownOption(Problem)

const certificateFrom = (given: string): string => {
  try {
    const pem = pemFrom(given)
    // This throws for a bad certificate. The TLS library would silently trust nothing.
    void new X509Certificate(pem)
    return pem
  } catch (error) {
    const { syscall, code } = error as NodeJS.ErrnoException
    throw invalid("ca", syscall ? `its file cannot be read (${code})` : "it is not a certificate in PEM")
  }
}

const explain = ({ code = "", message, errors }: NodeJS.ErrnoException & { errors?: Array<Error> }): StoreError =>
  /CERT|SELF_SIGNED|UNABLE_TO_(GET|VERIFY)/.test(code)
    ? fault(`has a certificate that is not trusted: ${message}. To trust one of your own, give it in BREAKWATER_CA`)
    : code === "EPROTO"
      ? fault("does not answer in TLS. On this machine, its address may begin with http://")
      : fault(`cannot be reached: ${message || errors?.[0]?.message}`, true)

export class Connection extends StoreRetry {
  private readonly url: string
  private readonly key: string | undefined
  private readonly transport: typeof http | typeof https
  private readonly agent: http.Agent
  /** Separate, so that the stream of kills never waits for a socket behind a burst of requests. */
  private readonly streamAgent: http.Agent

  constructor({ location, timeoutMillis, apiKey, ca = fromEnvironment("BREAKWATER_CA") }: Settings<GatewayLocation>) {
    super(`The gateway at ${location.label}`, timeoutMillis)
    this.url = location.label
    this.key = apiKey?.trim() ?? fromEnvironment("BREAKWATER_API_KEY")
    this.transport = this.url.startsWith("https:") ? https : http
    // Set explicitly, so that NODE_TLS_REJECT_UNAUTHORIZED cannot turn it off.
    const trust = { rejectUnauthorized: true, ...(ca !== undefined && { ca: certificateFrom(ca) }) }
    this.agent = new this.transport.Agent({ ...trust, keepAlive: true, maxSockets: MAX_SOCKETS })
    this.streamAgent = new this.transport.Agent(trust)
  }

  /** Makes one try. `once` is an idempotency key: the gateway acts only once, however often it is sent. */
  send<Name extends RouteName>(
    name: Name,
    input: InputOf<Name>,
    once?: string
  ): Effect.Effect<Reply<Name>, StoreError> {
    return Effect.callback((resume) => {
      const fail = (error: StoreError) => resume(Effect.fail(error))
      const request = this.open(routes[name], input, once, fail, (response) => {
        const chunks: Array<Buffer> = []
        let bytes = 0
        response.on("data", (chunk: Buffer) => {
          chunks.push(chunk)
          if ((bytes += chunk.length) <= MAX_REPLY_MIB * 2 ** 20) return
          fail(fault(`answered with over ${MAX_REPLY_MIB} MiB`))
          response.destroy()
        })
        response.on("end", () =>
          resume(replyOf(name, response.statusCode!, parseJson(Buffer.concat(chunks).toString())))
        )
      })
      return Effect.sync(() => request?.destroy())
    })
  }

  /** Retries a write until the gateway answers or the time is up. Closing waits for it. */
  run<A>(attempt: Effect.Effect<A, StoreError>): Effect.Effect<A, GuardUnavailable> {
    return this.track(this.retry(attempt))
  }

  /** Tries until the gateway answers or the time is up. */
  request<Name extends RouteName>(
    name: Name,
    input: InputOf<Name>,
    once?: string
  ): Effect.Effect<Reply<Name>, GuardUnavailable> {
    const attempt = this.send(name, input, once)
    const isRead = routes[name].method === "GET" || ["look", "stillPending", "history"].includes(name)
    return isRead ? this.retry(attempt) : this.run(attempt)
  }

  /** Calls `onFault` at least once if the request cannot be made, or its connection breaks. */
  open(
    { method, path, reply }: Route,
    input: object,
    once: string | undefined,
    onFault: (error: StoreError) => void,
    onResponse: (response: http.IncomingMessage) => void
  ): http.ClientRequest | undefined {
    if (this.key === undefined || !/^[!-~]+$/.test(this.key))
      return void onFault(fault("needs a key in BREAKWATER_API_KEY. `breakwater keys create` makes one"))
    const body =
      method === "POST"
        ? Buffer.from(JSON.stringify(input, (_, value) => (typeof value === "bigint" ? Number(value) : value)))
        : undefined
    if (body && body.length > MAX_BODY_MIB * 2 ** 20)
      return void onFault(fault(`takes at most ${MAX_BODY_MIB} MiB in a request`))

    const given = Object.entries(body ? {} : input).filter(([, value]) => value !== undefined)
    const headers = {
      authorization: `Bearer ${this.key}`,
      ...(body && { "content-type": "application/json", "content-length": body.length }),
      ...(once && { "idempotency-key": once })
    }
    const url = `${this.url}${path}${given.length > 0 ? `?${new URLSearchParams(given)}` : ""}`
    const onError = (error: Error) => onFault(explain(error))
    return this.transport
      .request(url, { method, headers, agent: reply === "events" ? this.streamAgent : this.agent })
      .on("response", (response) => onResponse(response.on("error", onError)))
      .on("error", onError)
      .end(body)
  }

  close(): void {
    this.agent.destroy()
    this.streamAgent.destroy()
  }
}

const replyOf = <Name extends RouteName>(
  name: Name,
  status: number,
  json: unknown
): Effect.Effect<Reply<Name>, StoreError> => {
  const problem = status >= 400 ? Option.getOrUndefined(decodeProblem(json)) : undefined
  if (status === 429 || status >= 500)
    return Effect.fail(fault(`answered ${status}${problem ? `: ${problem.message}` : ""}`, true))
  if (problem) return Effect.succeed(Result.fail(problem))
  const output =
    status === 200
      ? Schema.decodeUnknownOption(routes[name].output as Schema.Codec<OutputOf<Name>>)(json)
      : Option.none()
  return Option.isSome(output)
    ? Effect.succeed(Result.succeed(output.value))
    : Effect.fail(fault(`gave an answer (${status}) that is not a Breakwater gateway's`))
}
