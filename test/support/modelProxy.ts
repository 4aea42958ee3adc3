import { once } from "node:events"
import { createServer, request } from "node:http"
import { text } from "node:stream/consumers"
import { Effect, Exit, Layer, Scope } from "effect"
import { makeProxy } from "../../src/adapters/proxy/proxy.ts"
import { layerMemory } from "../../src/layers/sets.ts"
import { summaryOf } from "../../src/programs/reporting/session.ts"
import { open } from "../../src/programs/session.ts"

/** A proxy on loopback with one session. `url` leads to `upstreamUrl`. `delayMillis` makes each call wait. The other options are the proxy's own. */
export const startModelProxy = async (
  upstreamUrl,
  { session = {}, layer = layerMemory, delayMillis = 0, ...options } = {}
) => {
  const scope = Scope.makeUnsafe()
  const start = Effect.gen(function* () {
    const services = yield* Layer.build(layer)
    const current = yield* Effect.provide(open(session, { around: undefined }), services)
    const upstreams = new Map([["up", { url: new URL(upstreamUrl) }]])
    const sessionOf = (request) =>
      delayMillis
        ? Effect.andThen(request.body, Effect.delay(Effect.succeed(current), delayMillis))
        : Effect.succeed(current)
    const made = makeProxy({ upstreams, sessionOf, ...options })
    return { current, services, proxy: yield* Effect.provide(made, services) }
  })
  const { current, services, proxy } = await Effect.runPromise(Scope.provide(start, scope))
  const server = createServer((incoming, response) => proxy(incoming, response, incoming.url))
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 1024 }), "listening")
  const origin = `http://127.0.0.1:${server.address().port}`
  return {
    origin,
    url: `${origin}/up`,
    session: current.session,
    run: (effect) => Effect.runPromise(Effect.provide(effect, services)),
    summary: () => Effect.runPromise(summaryOf(current.session)),
    [Symbol.asyncDispose]: async () => {
      server.close().closeAllConnections()
      await Effect.runPromise(Scope.close(scope, Exit.void))
    }
  }
}

/** Unlike fetch, it sends any path and any header as they are given. */
export const rawRequest = async (origin, path, { body, ...options } = {}) => {
  const [response] = await once(request(origin, { path, agent: false, ...options }).end(body), "response")
  return { status: response.statusCode, headers: response.headers, text: await text(response) }
}
