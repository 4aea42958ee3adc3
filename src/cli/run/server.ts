/** The run's server. It listens on loopback, and answers only under a path that nobody can guess. */
import { randomBytes, timingSafeEqual } from "node:crypto"
import { once } from "node:events"
import { createServer, type IncomingMessage, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import * as Effect from "effect/Effect"

/** `path` is what follows the secret. */
type Handler = (incoming: IncomingMessage, response: ServerResponse, path: string) => void

export const listen = Effect.gen(function* () {
  const secret = `/${randomBytes(16).toString("hex")}`
  // A client must not reuse a connection just as it is being closed, so idle ones stay open.
  const server = yield* Effect.acquireRelease(
    Effect.sync(() => createServer({ keepAliveTimeout: 0, requestTimeout: 0 })),
    (server) => Effect.sync(() => server.close().closeAllConnections())
  )
  yield* Effect.promise(() => once(server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }), "listening"))

  const isKnown = (url: string) => timingSafeEqual(Buffer.alloc(secret.length, url || " "), Buffer.from(secret))
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${secret}`,
    serve: (handle: Handler) =>
      server.on("request", (incoming, response) =>
        isKnown(incoming.url!)
          ? handle(incoming, response, incoming.url!.slice(secret.length))
          : response.writeHead(404).end()
      )
  }
})
