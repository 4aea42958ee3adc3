/** Finds where a request names something that the provider keeps for the whole account, such as a file or a response. */
import * as Predicate from "effect/Predicate"
import { BoundedMap } from "../util/boundedMap.ts"
import { type JsonObject, objectOf, objectsOf, textOf } from "./json.ts"

export interface Reference {
  readonly field: string
  /** Absent for a thing that no reply can have made. */
  readonly id?: string | undefined
}

const normalNames = new BoundedMap<string, string>(1000)
const MAX_REMEMBERED_LENGTH = 40

/** Servers take a field in snake case, in camel case, or in any case. */
const normal = (field: string): string => {
  const known = normalNames.get(field)
  if (known !== undefined) return known
  const name = field.replaceAll("_", "").toLowerCase()
  if (field.length <= MAX_REMEMBERED_LENGTH) normalNames.set(field, name)
  return name
}

const fields = (list: string) => new Set(list.split(/\s+/).map(normal))

/** These hold the id of an earlier reply, or of something that a reply made. */
const ofReplies = fields("previous_response_id comparison_response_id previous_message_id container_id container")

const ofAccount = fields(`file_id file_ids vector_store_ids conversation skill_id tunnel_id workspace_id user_profile_id
  cachedContent fileSearchStoreNames retrieval data_sources s3Location`)

/** These hold the caller's own data, in which a field of any name means nothing to the provider. */
const freeForm =
  fields(`parameters input_schema output_schema schema input_examples args arguments response json metadata
  client_metadata headers env parametersJsonSchema responseSchema responseJsonSchema`)

/** Google reads its own storage as the account. It fetches any other URL as anyone could. */
const isPublic = (uri: unknown): boolean => {
  const url = Predicate.isString(uri) ? URL.parse(uri) : null
  return (
    url !== null && /^(https?|data):$/.test(url.protocol) && !/(googleapis|cloud\.google)\.com\.?$/.test(url.hostname)
  )
}

/** Whether the provider looks an item of the Responses API up by its id, rather than take it as it is given. */
const isLookedUp = (item: JsonObject): boolean => {
  const type = textOf(item["type"]) ?? (item["role"] ? "message" : "item_reference")
  if (type === "message") return Predicate.isNullish(item["content"])
  if (type === "reasoning" || type === "compaction") return !item["encrypted_content"]
  return /^(item_reference|mcp_call|(image_generation|code_interpreter|file_search|web_search)_call)$/.test(type)
}

const isUnset = (value: unknown): boolean => Predicate.isNullish(value) || (Array.isArray(value) && value.length === 0)

const referenceAt = (field: string, name: string, value: unknown): Reference | undefined => {
  if (isUnset(value)) return undefined
  if (ofAccount.has(name) || (name === "fileuri" && !isPublic(value))) return { field }
  if (name === "prompt" || name === "audio") return objectOf(value)["id"] ? { field } : undefined
  if (!ofReplies.has(name)) return undefined
  // A container with no id is a new one.
  const id = Predicate.isObject(value) ? value["id"] : value
  return Predicate.isNullish(id) ? undefined : { field, id: textOf(id) }
}

export const referencesIn = (request: JsonObject): Array<Reference> => {
  const { input } = request
  const references: Array<Reference> = (Predicate.isObject(input) ? [input] : objectsOf(input))
    .filter((item) => item["id"] && isLookedUp(item))
    .map((item) => ({ field: "input", id: textOf(item["id"]) }))
  const values: Array<object> = [request]
  for (const owner of values) {
    if (Array.isArray(owner)) {
      for (const item of owner) if (Predicate.isObjectOrArray(item)) values.push(item)
      continue
    }
    for (const field in owner) {
      const name = normal(field)
      const value = (owner as JsonObject)[field]
      const reference = referenceAt(field, name, value)
      if (reference) references.push(reference)
      // At the top `input` is the prompt. Further down it is a tool call's arguments.
      const isData = freeForm.has(name) || (name === "input" && owner !== request)
      if (!isData && Predicate.isObjectOrArray(value)) values.push(value)
    }
  }
  return references
}

/** The ids by which a later request can name a reply, or its parts. */
export const idsOf = (reply: JsonObject, isStored: boolean): Array<string> => {
  const items = objectsOf(reply["output"])
  const named = isStored ? [reply, ...items] : items.filter(isLookedUp)
  const containers = items.flatMap((item) => [item["container_id"], objectOf(item["environment"])["container_id"]])
  return [...named.map((each) => each["id"]), ...containers].flatMap((id) => textOf(id) ?? [])
}
