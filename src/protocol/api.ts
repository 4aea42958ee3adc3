/** The routes as an Effect `HttpApi`, which validates each request and generates the OpenAPI document. */
import * as Context from "effect/Context"
import * as HttpApi from "effect/http-api/HttpApi"
import * as HttpApiEndpoint from "effect/http-api/HttpApiEndpoint"
import * as HttpApiGroup from "effect/http-api/HttpApiGroup"
import * as HttpApiMiddleware from "effect/http-api/HttpApiMiddleware"
import * as HttpApiSchema from "effect/http-api/HttpApiSchema"
import * as HttpApiSecurity from "effect/http-api/HttpApiSecurity"
import * as OpenApi from "effect/http-api/OpenApi"
import * as Schema from "effect/Schema"
import type { Key } from "../domain/access/key.ts"
import { Problem } from "./messages.ts"
import { statuses } from "./problems.ts"
import { HEALTH, type Route, routes } from "./routes.ts"

/** The API key of the current request. */
export class Caller extends Context.Service<Caller, Key>()("breakwater/gateway/Caller") {}

const problems = [...new Set(Object.values(statuses))].map((status) => {
  const tags = Object.entries(statuses).flatMap(([tag, its]) => (its === status ? tag : []))
  if (status === statuses.NotFound) tags.push("AuditFailed")
  return Problem.annotate({ identifier: `Problem${status}`, description: tags.join(", ") }).pipe(
    HttpApiSchema.status(status)
  )
})

export class Authentication extends HttpApiMiddleware.Service<Authentication, { provides: Caller }>()(
  "breakwater/gateway/Authentication",
  {
    security: { bearer: HttpApiSecurity.bearer },
    error: problems
  }
) {}

/** Runs inside `Authentication`, and turns a route's failure into an error response. */
export class ErrorHandling extends HttpApiMiddleware.Service<ErrorHandling>()("breakwater/gateway/ErrorHandling") {}

const successOf = ({ reply, output }: Route) =>
  reply === "events"
    ? HttpApiSchema.StreamSse({ data: output })
    : reply === "text"
      ? HttpApiSchema.asText()(Schema.String)
      : output

const endpointOf = ([name, route]: [string, Route]) => {
  const { method, path, input, summary, roles } = route
  const hasInput = Object.keys(input.fields).length > 0
  const options = {
    success: successOf(route),
    ...(hasInput && (method === "GET" ? { query: input } : { payload: input }))
  }
  // The cast is safe: `routes` has each route's exact types, and the handlers are checked against them.
  const make = (method === "GET" ? HttpApiEndpoint.get : HttpApiEndpoint.post) as (
    name: string,
    path: string,
    options: object
  ) => typeof health
  return make(name, path, options).annotateMerge(
    OpenApi.annotations({ summary, description: `For the roles: ${roles.join(", ")}.` })
  )
}

const health = HttpApiEndpoint.get("health", HEALTH, { success: Schema.Struct({ ok: Schema.Boolean }) }).annotateMerge(
  OpenApi.annotations({ summary: "Say whether the gateway can reach its store. It needs no key" })
)

const [first, ...rest] = Object.entries(routes).map(endpointOf)

export const api = HttpApi.make("breakwater")
  .add(HttpApiGroup.make("open").add(health))
  .add(
    HttpApiGroup.make("keyed")
      .add(first!, ...rest)
      .middleware(ErrorHandling)
      .middleware(Authentication)
  )
  // Reject unknown fields, so that a mistyped option is not silently ignored.
  .annotate(HttpApi.PayloadParseOptions, { onExcessProperty: "error" })
  .annotate(HttpApi.QueryParseOptions, { onExcessProperty: "error" })
  .annotateMerge(
    OpenApi.annotations({
      title: "Breakwater gateway",
      version: "1",
      description: "A POST with an Idempotency-Key header is done once, and repeats get the first answer."
    })
  )
