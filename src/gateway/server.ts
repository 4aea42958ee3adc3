/** The gateway's HTTP server. It serves the routes of `protocol/` with the same services as a local process. */
import { X509Certificate } from "node:crypto"
import http from "node:http"
import https from "node:https"
import type { AddressInfo } from "node:net"
import * as NodeHttpServer from "@effect/platform-node/NodeHttpServer"
import * as ByteSize from "effect/ByteSize"
import * as Effect from "effect/Effect"
import { identity } from "effect/Function"
import * as HttpApiBuilder from "effect/http-api/HttpApiBuilder"
import { MaxBodySize } from "effect/http/HttpIncomingMessage"
import * as HttpMiddleware from "effect/http/HttpMiddleware"
import * as HttpRouter from "effect/http/HttpRouter"
import * as HttpServerResponse from "effect/http/HttpServerResponse"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import * as Record from "effect/Record"
import * as Scope from "effect/Scope"
import { type Key, labelOf } from "../domain/access/key.ts"
import { FleetParts } from "../layers/fleet/parts.ts"
import { Authentication, ErrorHandling, api, Caller } from "../protocol/api.ts"
import { MAX_BODY_MIB, type RouteName, routes } from "../protocol/routes.ts"
import { Clock } from "../services/Clock.ts"
import type { Services } from "../services/index.ts"
import { Operator } from "../services/Operator.ts"
import { Pricing } from "../services/Pricing.ts"
import { type Census, makeCensus } from "./activity/census.ts"
import { activityHandlers } from "./handlers/activity.ts"
import { agentHandlers } from "./handlers/agents.ts"
import { approvalHandlers } from "./handlers/approvals.ts"
import { firewallHandlers } from "./handlers/firewall.ts"
import type { Handlers } from "./handlers/handler.ts"
import { liveHandlers } from "./handlers/live.ts"
import { logHandlers } from "./handlers/log.ts"
import { makeMetrics } from "./handlers/metrics.ts"
import { spendHandlers } from "./handlers/spend.ts"
import { releasingAbandoned } from "./holds/abandoned.ts"
import { GatewayBudget } from "./holds/gatewayBudget.ts"
import { leaseHandlers } from "./holds/leases.ts"
import { reserveHandler } from "./holds/reserve.ts"
import { settleHandlers } from "./holds/settle.ts"
import { ApiKeyCache } from "./middleware/apiKeyCache.ts"
import { makeAuthenticate, makeAuthentication } from "./middleware/authentication.ts"
import { rejectionReason, securityHeaders } from "./middleware/originCheck.ts"
import { openApiDocument } from "./openApi.ts"
import type { GatewayProxyOptions } from "./proxy/gatewayProxy.ts"
import { problemResponse, respondTo } from "./responses.ts"
import { staticRoutes } from "./staticFiles.ts"

export interface GatewayOptions {
  readonly host: string
  readonly port: number
  /** In PEM. */
  readonly tls?: { readonly cert: string; readonly key: string } | undefined
  readonly allowedHosts?: ReadonlyArray<string> | undefined
  readonly requestsPerSecond?: number | undefined
  /** Keys that only this process knows. */
  readonly ownKeys?: ReadonlyArray<Key> | undefined
  /** The shell command that makes a key on the gateway's store. */
  readonly keysCommand?: string | undefined
  /** Serves providers' APIs under `/proxy/`. */
  readonly proxy?: GatewayProxyOptions | undefined
}

const DEFAULT_REQUESTS_PER_SECOND = 10_000

/** Longer than a load balancer's idle timeout, so the gateway never closes a connection that is about to be reused. */
const KEEP_ALIVE_MILLIS = 75_000
const REQUEST_MILLIS = 60_000
const LAST_REQUESTS_MILLIS = 2000
/** A model call that is cut off is charged its worst case. Kubernetes waits 30 seconds for a process to stop. */
const LAST_MODEL_CALLS_MILLIS = 25_000
const BACKLOG = 4096

/** HEAD is left out, so that the router answers it as it would a GET. */
const ROUTED_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"] as const

/** What a reply may buffer for a slow client, beyond its socket. At Node's default, a thousand streams keep 64 MB. */
const UNREAD_BYTES = 16 * 2 ** 10

const PROXY_PATH = "/proxy"

/** For browsers, which may be on a slow link. An event stream is left alone, so that no event waits in a buffer. */
const compressed = HttpMiddleware.compression({
  algorithms: ["gzip"],
  compressible: (type) => !type.startsWith("text/event-stream")
})

/** What the routes and the proxy share. */
const sharedParts = ({ access }: FleetParts, census: Census, options: GatewayOptions) => {
  const apiKeys = new ApiKeyCache(access, options.ownKeys ?? [])
  const authenticate = makeAuthenticate(apiKeys, options.requestsPerSecond ?? DEFAULT_REQUESTS_PER_SECOND)
  return { apiKeys, authenticate, census, metrics: makeMetrics(census), keysCommand: options.keysCommand }
}

type Shared = ReturnType<typeof sharedParts>

/** Its HTTP client takes a while to load, so a gateway with no proxy does without. */
const loadProxy = Effect.fnUntraced(function* (options: GatewayProxyOptions, { apiKeys, authenticate }: Shared) {
  const { makeGatewayProxy } = yield* Effect.promise(() => import("./proxy/gatewayProxy.ts"))
  return yield* makeGatewayProxy(options, apiKeys, authenticate)
})

const makeRoutes = Effect.fnUntraced(function* (
  { apiKeys, authenticate, census, metrics, keysCommand }: Shared,
  closing: Effect.Effect<void>
) {
  const fleet = yield* FleetParts
  const document = yield* Effect.cached(Effect.sync(openApiDocument))

  const budget = new GatewayBudget(fleet)
  const settling = settleHandlers(budget, { clock: yield* Clock, pricing: yield* Pricing })
  const holds = {
    reserve: releasingAbandoned({ reserve: reserveHandler(budget), ...settling }),
    ...settling,
    ...leaseHandlers(budget)
  }
  const handlers: Handlers<RouteName> = {
    me: (_, { id, role, name, agent }) =>
      Effect.succeed({ id, role, name, agent, ...(role === "admin" && { keysCommand }) }),
    openApi: () => document,
    ...metrics.handlers,
    ...(yield* liveHandlers(fleet, census, apiKeys, closing)),
    ...holds,
    ...firewallHandlers(fleet),
    ...approvalHandlers,
    ...agentHandlers,
    ...spendHandlers,
    ...activityHandlers(),
    ...logHandlers
  }
  const endpoints = Record.map(handlers, (handle, name) => {
    // Encoding with the route's schema would write null for each omitted field.
    const encode = routes[name].reply === "json" ? HttpServerResponse.jsonUnsafe : identity
    // Holds are frequent and come from agents, so they skip recording an operator.
    const isOperatorAction = routes[name].method === "POST" && !Object.hasOwn(holds, name)
    return ({ payload, query }: { readonly payload?: unknown; readonly query?: unknown }) =>
      Caller.use((key) => {
        const answer: Effect.Effect<unknown, unknown, Services | FleetParts> = handle(
          (payload ?? query ?? {}) as never,
          key
        )
        return Effect.map(isOperatorAction ? Effect.provideService(answer, Operator, labelOf(key)) : answer, (output) =>
          encode(output)
        )
      })
  })

  const health = yield* Effect.cachedWithTTL(
    Effect.match(
      fleet.access.read([], () => {}),
      {
        onSuccess: () => HttpServerResponse.jsonUnsafe({ ok: true }),
        onFailure: () => HttpServerResponse.jsonUnsafe({ ok: false }, { status: 503 })
      }
    ),
    "200 millis"
  )
  const notFound = problemResponse({ error: "NotFound", message: "There is no such route. /openapi.json lists them." })
  const noProxy = problemResponse({ error: "NotFound", message: "This gateway was started without --proxy." })

  return HttpApiBuilder.layer(api).pipe(
    Layer.provide(HttpApiBuilder.group(api, "open", (group) => group.handle("health", () => health))),
    Layer.provide(HttpApiBuilder.group(api, "keyed", (group) => group.handleAll(endpoints as never) as never)),
    Layer.provide(Layer.succeed(Authentication, makeAuthentication(fleet, authenticate, metrics.countRequest))),
    Layer.provide(Layer.succeed(ErrorHandling, (answer) => Effect.catchCause(answer, respondTo))),
    Layer.merge(staticRoutes),
    Layer.merge(HttpRouter.add("*", `${PROXY_PATH}/*`, noProxy)),
    Layer.merge(HttpRouter.addAll(ROUTED_METHODS.map((method) => HttpRouter.route(method, "/:first/*", notFound))))
  )
})

/** Listens until the scope closes, and returns the port. */
export const serve = Effect.fnUntraced(function* (options: GatewayOptions) {
  const { host, port, tls, allowedHosts = [] } = options
  const closing = Latch.makeUnsafe()
  const scope = yield* Effect.scope
  const shared = sharedParts(yield* FleetParts, yield* FleetParts.use(makeCensus), options)
  const proxy = options.proxy && (yield* loadProxy(options.proxy, shared))
  const layer = yield* makeRoutes(shared, closing.await)
  const app = yield* Effect.provide(HttpRouter.toHttpEffect(layer), NodeHttpServer.layerHttpServices)
  const handlerOptions = { scope: Scope.forkUnsafe(scope, "parallel") }
  const [handle, handleBrowser] = yield* Effect.all([
    NodeHttpServer.makeHandler(app, handlerOptions),
    NodeHttpServer.makeHandler(compressed(app), handlerOptions)
  ]).pipe(
    Effect.provideService(MaxBodySize, ByteSize.mebibytes(MAX_BODY_MIB)),
    Effect.provide(NodeHttpServer.layerHttpServices)
  )

  const allowed = {
    hosts: allowedHosts.map((name) => name.toLowerCase()),
    certificate: tls && new X509Certificate(tls.cert)
  }
  const limits = { keepAliveTimeout: KEEP_ALIVE_MILLIS, requestTimeout: REQUEST_MILLIS, highWaterMark: UNREAD_BYTES }
  const server = tls ? https.createServer({ ...limits, ...tls }) : http.createServer(limits)
  server.on("request", (request, response) => {
    const message = rejectionReason(request, allowed)
    // Only browsers use security headers. Skip them for POSTs from programs, which are most of the traffic.
    if (message || request.method !== "POST" || request.headers.origin) response.setHeaders(securityHeaders)
    if (message)
      response
        .writeHead(403, { "content-type": "application/json" })
        .end(JSON.stringify({ error: "Forbidden", message }))
    else if (proxy && request.url!.startsWith(`${PROXY_PATH}/`)) {
      response.on("finish", () => shared.metrics.countRequest(PROXY_PATH, response.statusCode))
      proxy(request, response, request.url!.slice(PROXY_PATH.length))
    } else if (request.headers["sec-fetch-site"]) handleBrowser(request, response)
    else handle(request, response)
  })

  yield* Effect.acquireRelease(
    Effect.callback<void, NodeJS.ErrnoException>((resume) => {
      server
        .once("error", (error) => resume(Effect.fail(error)))
        .listen({ host, port, backlog: BACKLOG }, () => resume(Effect.void))
    }),
    () =>
      Effect.callback<void>((resume) => {
        closing.openUnsafe()
        const tidy = setInterval(() => server.closeIdleConnections(), 20)
        const cutOff = setTimeout(
          () => server.closeAllConnections(),
          proxy ? LAST_MODEL_CALLS_MILLIS : LAST_REQUESTS_MILLIS
        )
        server.close(() => resume(Effect.sync(() => [tidy, cutOff].forEach(clearTimeout))))
      })
  )
  return (server.address() as AddressInfo).port
})
