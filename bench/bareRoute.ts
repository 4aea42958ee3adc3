/** An Effect HTTP server with one route, which reads JSON and answers with JSON. */
import { createServer } from "node:http"
import { NodeHttpServer } from "@effect/platform-node"
import { Effect, Layer } from "effect"
import { HttpRouter, HttpServerResponse } from "effect/http"

const route = HttpRouter.add("POST", "/*", (request) =>
  Effect.map(request.json, ({ id }) => HttpServerResponse.jsonUnsafe({ id }))
)
const server = createServer({ keepAliveTimeout: 60_000 }).on("listening", () =>
  console.log(`http://127.0.0.1:${server.address().port}`)
)

HttpRouter.serve(route, { disableLogger: true, disableListenLog: true }).pipe(
  Layer.provide(NodeHttpServer.layer(() => server, { host: "127.0.0.1", port: 0 })),
  Layer.launch,
  Effect.runFork
)
