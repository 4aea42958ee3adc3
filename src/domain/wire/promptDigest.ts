/** Recognises a request that only adds messages to an earlier one, by digests and without keeping any content. */
import { createHash } from "node:crypto"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import { type JsonObject, objectOf } from "./json.ts"

/** How many messages a request may have added, and still be recognised. */
const MAX_ADDED_MESSAGES = 32

/** Fields that never reach the prompt. A change in any other makes it a different conversation. */
const notInPrompt = new Set([
  "cache_control",
  "client_metadata",
  "inferenceConfig",
  "maxOutputTokens",
  "max_completion_tokens",
  "max_output_tokens",
  "max_tokens",
  "metadata",
  "seed",
  "stream",
  "stream_options",
  "temperature",
  "top_p"
])

/** These load a tool that was declared earlier but left out of the prompt, so they are larger than their bytes. */
const loadsTools = /"type":"tool_(reference|addition|search)/

const withoutCacheMark = (part: unknown): unknown =>
  objectOf(part)["cache_control"] ? { ...objectOf(part), cache_control: undefined } : part

/** Agents move their cache marks forward at each turn, and turn a text into a list of one part to carry a mark. */
const canonical = (message: unknown): unknown => {
  const { content } = objectOf(message)
  if (!Array.isArray(content)) return withoutCacheMark(message)
  const { type, text, cache_control: _, ...others } = objectOf(content[0])
  const isOneText = content.length === 1 && type === "text" && Predicate.isString(text) && Record.isEmptyRecord(others)
  return { ...objectOf(message), content: isOneText ? text : content.map(withoutCacheMark), cache_control: undefined }
}

/** The request up to one of its messages. */
export interface Prefix {
  readonly digest: string
  /** How many messages it has. */
  readonly length: number
  /** The size of the messages after it. */
  readonly addedBytes: number
}

/** The whole request, then its shorter and shorter prefixes. `scope` names the provider and the model. */
export const prefixesOf = (request: JsonObject, messagesField: string, scope: string): Array<Prefix> => {
  const given = request[messagesField]
  const messages = Predicate.isString(given) ? [{ role: "user", content: given }] : [given].flat()
  const settings = Record.filter(request, (_value, field) => field !== messagesField && !notInPrompt.has(field))
  const texts = messages.map((message) => `${JSON.stringify(canonical(message))}\n`)
  const shortest = Math.max(1, texts.length - MAX_ADDED_MESSAGES)

  const hash = createHash("sha256").update(JSON.stringify([scope, settings]))
  for (const text of texts.slice(0, shortest - 1)) hash.update(text)
  const digests = texts.slice(shortest - 1).map((text) => hash.update(text).copy().digest("base64"))

  const prefixes: Array<Prefix> = []
  for (let length = texts.length, addedBytes = 0; length >= shortest; length--) {
    prefixes.push({ digest: digests[length - shortest]!, length, addedBytes })
    if (loadsTools.test(texts[length - 1]!)) break
    addedBytes += Buffer.byteLength(texts[length - 1]!)
  }
  return prefixes
}
