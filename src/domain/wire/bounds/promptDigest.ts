/** Recognises a request that only adds messages to an earlier one, by digests and without keeping any content. */
import { hash } from "node:crypto"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import { type JsonObject, objectOf } from "../json.ts"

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
  objectOf(part)["cache_control"] !== undefined ? { ...objectOf(part), cache_control: undefined } : part

/** The text of a part that has nothing else but a cache mark. */
const textIn = (part: JsonObject): string | undefined => {
  const { type, text, cache_control: mark } = part
  const isPlain =
    type === "text" && Predicate.isString(text) && Object.keys(part).length === (mark === undefined ? 2 : 3)
  return isPlain ? text : undefined
}

/** Agents move their cache marks forward at each turn, and turn a text into a list of one part to carry a mark. */
const canonical = (message: unknown): unknown => {
  const { content } = objectOf(message)
  if (!Array.isArray(content)) return withoutCacheMark(message)
  const text = content.length === 1 ? textIn(objectOf(content[0])) : undefined
  return { ...objectOf(withoutCacheMark(message)), content: text ?? content.map(withoutCacheMark) }
}

const messageText = (message: unknown): string => `${JSON.stringify(canonical(message))}\n`

const messagesAt = (request: JsonObject, messagesField: string): ReadonlyArray<unknown> => {
  const given = request[messagesField]
  if (Array.isArray(given)) return given
  return [Predicate.isString(given) ? { role: "user", content: given } : given]
}

/**
 * The digest of the whole request, then of the same without its last message, and so on. `scope` names the provider and
 * the model.
 */
export const prefixDigestsOf = (request: JsonObject, messagesField: string, scope: string): Array<string> => {
  const settings = Record.filter(request, (_value, field) => field !== messagesField && !notInPrompt.has(field))
  let digest = hash("sha256", JSON.stringify([scope, settings]), "base64")
  return messagesAt(request, messagesField)
    .map((message) => (digest = hash("sha256", digest + messageText(message), "base64")))
    .slice(-MAX_ADDED_MESSAGES - 1)
    .toReversed()
}

/** A request's last `count` messages, and their size. It gives nothing if they add more to the prompt than that. */
export const addedMessages = (request: JsonObject, messagesField: string, count: number) => {
  const messages = count === 0 ? [] : messagesAt(request, messagesField).slice(-count)
  const text = messages.map(messageText).join("")
  return loadsTools.test(text) ? undefined : { messages, bytes: Buffer.byteLength(text) }
}
