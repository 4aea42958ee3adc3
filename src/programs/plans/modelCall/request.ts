import { isUtf8 } from "node:buffer"
import * as Predicate from "effect/Predicate"
import type { Host } from "../../../domain/hosts/host.ts"
import { MAX_NAME_LENGTH } from "../../../domain/options/validation.ts"
import { type JsonObject, type JsonText, parseJson, textOf } from "../../../domain/wire/json.ts"
import type { RequestBound, RequestContext, WireFormat } from "../../../domain/wire/wireFormat.ts"

/** Where a request is going. */
export interface Destination extends Pick<RequestContext, "url" | "header"> {
  readonly host: Host
  readonly format: WireFormat
}

/** A request in a format that the guard knows. */
export interface ModelRequest extends Destination, RequestContext {
  readonly json: JsonObject
  /** The text of `json`. */
  readonly body: JsonText
  /** By the request alone, with nothing recalled of earlier calls. */
  readonly bound: RequestBound
  /** The stored responses and items that it names. */
  readonly storedIds: ReadonlyArray<string>
  /** An AWS signature covers its body, which must therefore be sent as it is. */
  readonly isSigned: boolean
  /** Its `json` is no longer what the caller sent. */
  readonly isChanged?: boolean
}

/** A server may read a byte that is not UTF-8 as a character of three. */
const bytesOf = (body: JsonText): number =>
  Buffer.byteLength(Predicate.isString(body) || isUtf8(body) ? body : Buffer.from(body).toString())

const withBound = (to: Destination, json: JsonObject, model: string, body: JsonText): ModelRequest => {
  const { url, header, host, format } = to
  const { harmless, agentModels, limitFields } = host
  const storedIds: Array<string> = []
  const context = { url, header, harmless, agentModels, limitFields, model, bytes: bytesOf(body) }
  const bound = format.bound(json, { ...context, recall: (id) => void storedIds.push(id) })
  const isSigned = header("authorization")?.startsWith("AWS4-") === true
  return { ...context, recall: () => undefined, host, format, json, body, bound, storedIds, isSigned }
}

/** Azure takes the deployment in the path, whatever model the body names. */
export const deploymentIn = (url: URL): string | undefined => /\/openai\/deployments\/([^/]+)\//.exec(url.pathname)?.[1]

/** Gives nothing for a body that is not JSON, whose cost is then as unknown as any endpoint's. */
export const parseRequest = (to: Destination, body: JsonText, json = parseJson(body)): ModelRequest | undefined => {
  if (!Predicate.isObject(json)) return undefined
  // A stored prompt can choose the model. Then only the reply names it.
  const named = to.format.modelIn ? to.format.modelIn(to.url, to.header) : textOf(json["model"])
  const model = named ?? deploymentIn(to.url) ?? ""
  return model.length > MAX_NAME_LENGTH ? undefined : withBound(to, json, model, body)
}

/** After a change to its `json`. */
export const reread = (request: ModelRequest): ModelRequest => ({
  ...withBound(request, request.json, request.model, JSON.stringify(request.json)),
  isChanged: true
})

/** Ids and models' names are only unique at one provider. */
export const keyOf = (url: URL, id: string): string => `${url.origin} ${id}`
