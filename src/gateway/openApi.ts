/** The OpenAPI document: what Effect derives from the routes, and what their schemas cannot say. */
import * as OpenApi from "effect/http-api/OpenApi"
import * as Schema from "effect/Schema"
import { api } from "../protocol/api.ts"
import { HEALTH, type Route, routes } from "../protocol/routes.ts"

const idempotencyKey = {
  name: "Idempotency-Key",
  in: "header",
  required: false,
  description: "The request is done at most once. For a day, a repeat gets the first answer.",
  schema: { type: "string" }
} as const

const headers = {
  401: { "WWW-Authenticate": { schema: { type: "string" } } },
  429: { "Retry-After": { description: "In seconds", schema: { type: "integer" } } }
}

/** A later release may add fields to an answer, and a generated client must not refuse those. */
const openEnded = <A>(value: A): A =>
  JSON.parse(JSON.stringify(value), (name, field) =>
    name === "x-effect-stream" || (name === "additionalProperties" && field === false) ? undefined : field
  )

const operationOf = (derived: OpenApi.OpenAPISpecOperation, name: string, { method, path, input }: Route) => {
  // A query is text on the wire, but a client is given numbers and booleans.
  const inQuery = derived.parameters.map((parameter) => {
    const { schema } = Schema.toJsonSchemaDocument(Schema.toType(input.fields[parameter.name]!))
    return { ...parameter, schema: (schema.anyOf as ReadonlyArray<object> | undefined)?.[0] ?? schema }
  })
  const responses = openEnded(derived.responses)
  for (const [status, its] of Object.entries(headers)) Object.assign(responses[Number(status)]!, { headers: its })
  return {
    ...derived,
    operationId: name,
    tags: [/^\/v1\/(\w+)/.exec(path)?.[1] ?? "gateway"],
    parameters: method === "POST" ? [idempotencyKey] : inQuery,
    responses
  }
}

export const openApiDocument = () => {
  const { tags: _, ...derived } = OpenApi.fromApi(api)
  const health = derived.paths[HEALTH]!.get!
  const responses = { ...health.responses, 503: { ...health.responses[200], description: "The store is out of reach" } }
  const paths = Object.entries(routes).map(([name, route]) => {
    const method = route.method === "GET" ? "get" : "post"
    return [route.path, { [method]: operationOf(derived.paths[route.path]![method]!, name, route) }]
  })
  return {
    ...derived,
    servers: [{ url: "." }],
    paths: {
      [HEALTH]: { get: openEnded({ ...health, operationId: "health", tags: ["gateway"], responses }) },
      ...Object.fromEntries(paths)
    },
    components: openEnded(derived.components)
  }
}
