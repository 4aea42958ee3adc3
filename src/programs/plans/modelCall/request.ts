import * as Predicate from "effect/Predicate"
import { MAX_NAME_LENGTH } from "../../../domain/options/validation.ts"
import { type JsonObject, parseJson } from "../../../domain/wire/json.ts"
import type { RequestBound, RequestContext, WireFormat } from "../../../domain/wire/wireFormat.ts"
import { keyOf, type Memory } from "./memory.ts"

/** A request in a format that the guard knows. */
export interface ModelRequest extends RequestContext {
  readonly format: WireFormat
  readonly json: JsonObject
  readonly bound: RequestBound
  /** Its `json` is no longer what the caller sent. */
  readonly isChanged?: boolean
}

/** Gives nothing for a body that is not JSON, whose cost is then as unknown as any endpoint's. */
export const parseRequest = (format: WireFormat, url: URL, body: string, memory: Memory): ModelRequest | undefined => {
  const json = parseJson(body)
  if (!Predicate.isObject(json)) return undefined
  // A stored prompt can choose the model. Then only the reply names it.
  const model = format.modelOf(json, url) ?? ""
  if (model.length > MAX_NAME_LENGTH) return undefined
  const context = {
    url,
    model,
    bytes: Buffer.byteLength(body),
    recall: (id: string) => memory.stored.get(keyOf(url, id))
  }
  return { ...context, format, json, bound: format.bound(json, context) }
}

/** After a change to its `json`. */
export const reread = (request: ModelRequest): ModelRequest => {
  const changed = { ...request, bytes: Buffer.byteLength(JSON.stringify(request.json)), isChanged: true }
  return { ...changed, bound: request.format.bound(request.json, changed) }
}

export const priceQueryOf = ({ model, url }: ModelRequest) => ({ model, url: url.origin + url.pathname })
