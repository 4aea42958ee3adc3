/** Serves the dashboard's static files. They hold no data, so they need no key. */
import { readFileSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as HttpRouter from "effect/http/HttpRouter"
import * as HttpServerResponse from "effect/http/HttpServerResponse"

const files = [
  ["/", "index.html", "text/html; charset=utf-8"],
  ["/main.js", "main.js", "text/javascript; charset=utf-8"],
  ["/uPlot.esm.js", "uPlot.esm.js", "text/javascript; charset=utf-8"],
  ["/main.css", "main.css", "text/css; charset=utf-8"],
  ["/icon.svg", "icon.svg", "image/svg+xml"]
] as const

/** This relative path works both from `src/gateway/` and from the bundled command in `dist/cli/`. */
const folder = new URL("../../dist/dashboard/", import.meta.url)

export const staticRoutes = HttpRouter.addAll(
  files.map(([path, name, contentType]) =>
    HttpRouter.route(
      "GET",
      path,
      Effect.sync(() => HttpServerResponse.uint8Array(readFileSync(new URL(name, folder)), { contentType }))
    )
  )
)
