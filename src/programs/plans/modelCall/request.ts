import * as Predicate from "effect/Predicate"
import { MAX_NAME_LENGTH } from "../../../domain/options/validation.ts"
import { type JsonObject, parseJson } from "../../../domain/wire/json.ts"
import type { RequestBound, RequestContext, WireFormat } from "../../../domain/wire/wireFormat.ts"

/** A request in a format that the guard knows. */
export interface ModelRequest extends RequestContext {
  readonly format: WireFormat
  readonly json: JsonObject
  /** By the request alone, with nothing recalled of earlier calls. */
  readonly bound: RequestBound
  /** The stored responses and items that it names. */
  readonly storedIds: ReadonlyArray<string>
  /** Its `json` is no longer what the caller sent. */
  readonly isChanged?: boolean
}

const withBound = (format: WireFormat, json: JsonObject, url: URL, model: string, body: string): ModelRequest => {
  const storedIds: Array<string> = []
  const context = { url, model, bytes: Buffer.byteLength(body) }
  const bound = format.bound(json, { ...context, recall: (id) => void storedIds.push(id) })
  return { ...context, recall: () => undefined, format, json, bound, storedIds }
}

/** Gives nothing for a body that is not JSON, whose cost is then as unknown as any endpoint's. */
export const parseRequest = (format: WireFormat, url: URL, body: string): ModelRequest | undefined => {
  const json = parseJson(body)
  if (!Predicate.isObject(json)) return undefined
  // A stored prompt can choose the model. Then only the reply names it.
  const model = format.modelOf(json, url) ?? ""
  return model.length > MAX_NAME_LENGTH ? undefined : withBound(format, json, url, model, body)
}

/** After a change to its `json`. */
export const reread = ({ format, json, url, model }: ModelRequest): ModelRequest => ({
  ...withBound(format, json, url, model, JSON.stringify(json)),
  isChanged: true
})

/** Ids and models' names are only unique at one provider. */
export const keyOf = (url: URL, id: string): string => `${url.origin} ${id}`

export const priceQueryOf = ({ model, url }: ModelRequest) => ({ model, url: url.origin + url.pathname })
