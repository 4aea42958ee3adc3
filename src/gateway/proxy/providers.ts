/** The providers that `serve --proxy` names, and how a request reaches each with the gateway's key in place of the agent's. */
import { buffer } from "node:stream/consumers"
import { constVoid } from "effect/Function"
import * as Struct from "effect/Struct"
import type { Headers } from "../../adapters/proxy/headers.ts"
import type { Reply } from "../../adapters/proxy/reply.ts"
import type { Upstream } from "../../adapters/proxy/upstream.ts"

export interface Provider {
  readonly name: string
  readonly url: URL
  /** The variable that its key is read from. */
  readonly keyVariable: string
  readonly key: string | undefined
  /** The header that takes the key. By default, the one in which the agent sent its own. */
  readonly keyHeader?: string | undefined
  /** Further headers, such as one that chooses a project. */
  readonly headers?: Headers | undefined
  /** `url` stands for the API's version too, so a request's own `/v1` is left out. */
  readonly hasVersion: boolean
}

/** Where SDKs put an API key. */
export const keyHeaders = ["authorization", "x-api-key", "api-key", "x-goog-api-key"]

/**
 * An agent cannot choose the account, turn one method into another, or be given the reply to another agent's request by
 * its idempotency key.
 */
const withheld =
  /^(breakwater-.*|cookie|forwarded|x-forwarded-.*|idempotency-key|x-(http-)?method(-override)?|x-(original|rewrite)-url|openai-(organization|project)|anthropic-(workspace|user-profile)-id|chatgpt-account-id|x-goog-user-project)$/

const outgoing = ({ key, keyHeader, headers }: Provider, given: Headers): Headers => {
  const sent: Record<string, Headers[string]> = {}
  for (const name in given) if (!keyHeaders.includes(name) && !withheld.test(name)) sent[name] = given[name]
  const name = keyHeader ?? keyHeaders.find((each) => each in given) ?? "x-goog-api-key"
  if (key !== undefined) sent[name] = name === "authorization" ? `Bearer ${key}` : key
  return Object.assign(sent, headers)
}

/** A provider's 401 quotes part of the gateway's key, and would send the agent looking for a fault in its own. */
const incoming = ({ name, keyVariable }: Provider, reply: Reply): Reply => {
  if (reply.status !== 401)
    return reply.headers["set-cookie"] ? { ...reply, headers: Struct.omit(reply.headers, ["set-cookie"]) } : reply
  if (!(reply.body instanceof Uint8Array)) buffer(reply.body).catch(constVoid)
  const message = `The provider ${name} refused the gateway's own key. Whoever runs the gateway should check ${keyVariable}.`
  const error = { type: "breakwater_proxy", code: "ProviderKeyRefused", message }
  const body = Buffer.from(JSON.stringify({ type: "error", message, error }))
  return { status: 401, headers: { "content-type": "application/json" }, body }
}

export const upstreamOf = (provider: Provider): Upstream => ({
  url: provider.url,
  hasVersion: provider.hasVersion,
  headers: (given) => outgoing(provider, given),
  reply: (reply) => incoming(provider, reply)
})
