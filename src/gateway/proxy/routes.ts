/** The routes that an agent's key reaches at a provider. Any other could touch the account's files or settings. */
import type { ProxyRequest } from "../../adapters/proxy/request.ts"

export type Route =
  | { readonly _tag: "Metered" | "Counting" | "Listing" }
  /** Only the agent that made the response may use it. */
  | { readonly _tag: "StoredResponse"; readonly id: string }

/** A version, and an Azure deployment or a Vertex publisher. */
const prefix = /^(\/v\d\w*)?(\/(deployments|publishers)\/[\w.-]+)?/

/** The guard knows a format by the end of its path. Here the whole path must match. */
const metered =
  /^\/(chat\/completions|responses|agent|embeddings|messages|(language|embedding)-model|models\/[\w.@-]+:\w+|model\/[\w.:%-]+\/[a-z-]+)$/
const counting = /^\/(messages\/count_tokens|responses\/input_tokens|moderations|models\/[\w.@-]+:countTokens)$/
const listing = /^\/models(\/[\w.:@-]+)?$/

const storedResponses = new Map([
  ["GET", /^\/responses\/([\w-]+)(?:\/input_items)?$/],
  ["DELETE", /^\/responses\/([\w-]+)$/],
  ["POST", /^\/responses\/([\w-]+)\/cancel$/]
])

export const routeOf = ({ method, path: given, endpoint }: ProxyRequest): Route | undefined => {
  const path = given.split("?", 1)[0]!.replace(prefix, "").replace(/\/$/, "")
  if (endpoint._tag === "Metered") return metered.test(path) ? { _tag: "Metered" } : undefined
  if (method === "POST" && counting.test(path)) return { _tag: "Counting" }
  if (method === "GET" && listing.test(path)) return { _tag: "Listing" }
  const id = storedResponses.get(method)?.exec(path)?.[1]
  return id === undefined ? undefined : { _tag: "StoredResponse", id }
}
