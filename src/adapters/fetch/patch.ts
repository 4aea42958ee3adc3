import * as Predicate from "effect/Predicate"
import { invalid } from "../../domain/options/validation.ts"
import { objectOf } from "../../domain/wire/json.ts"
import { storage } from "../promise/ambient.ts"
import type { Fetch } from "../promise/Session.ts"
import { isBedrockClient, patchBedrock } from "./bedrockClient.ts"
import { guardedFetch, isGuarded } from "./guardedFetch.ts"

const guard = (base: Fetch): Fetch => guardedFetch(base, () => storage.getStore())

/** OpenAI's and Anthropic's SDKs keep their fetch in a `fetch` field, which they read on each request and pass on in `withOptions`. */
export const patch = <Client extends object>(client: Client): Client => {
  if (isBedrockClient(client)) {
    patchBedrock(client, guard)
    return client
  }
  const { fetch, withOptions, _options: options } = objectOf(client)
  if (!Predicate.isFunction(fetch) || !Predicate.isFunction(withOptions)) {
    throw invalid(
      "client",
      "shield.patch takes an OpenAI, Anthropic or Bedrock Runtime client. Give any other SDK shield.fetch"
    )
  }
  // Such a client keeps its transport to itself, and would go on unguarded.
  if (objectOf(options)["x509Transport"] ?? objectOf(options)["credential"]) {
    throw invalid("client", "one with X.509 credentials does not use its fetch. Guard its calls with session.step")
  }
  return isGuarded(fetch as Fetch) ? client : Object.assign(client, { fetch: guard(fetch as Fetch) })
}
