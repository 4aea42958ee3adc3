/** Tool calls in OpenAI Chat Completions, and the servers that copy it. */
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import { type JsonObject, objectOf, objectsOf, textOf } from "../json.ts"
import { PARAGRAPH_BREAK, parseArguments, replyCall, type ToolCallFormat, updateAt, without } from "./toolCallFormat.ts"

/** Some servers repeat these in every delta. */
const repeated = new Set(["role", "id", "type", "name"])

/** Texts and lists grow, as they do in the SDKs. A list grows in place, since a router adds to one in every event. */
const grown = (key: string, had: unknown, added: unknown): unknown => {
  if (repeated.has(key) && had && (had === added || key !== "name")) return had
  if (Predicate.isString(had) && Predicate.isString(added)) return had + added
  if (Array.isArray(had) && Array.isArray(added)) {
    for (const entry of added) had.push(entry)
    return had
  }
  return Predicate.isObject(had) && Predicate.isObject(added) ? merged(had, added) : (added ?? had)
}

const merged = (whole: JsonObject, delta: JsonObject): JsonObject => {
  const all: Record<string, unknown> = { ...whole, ...delta }
  for (const key in delta) all[key] = grown(key, whole[key], delta[key])
  return all
}

/** Some servers give every call the same index, or none. Then a name with a new id begins the next call. */
const withCallDelta = (calls: Array<JsonObject>, delta: JsonObject): Array<JsonObject> => {
  const open = calls.findLast(({ index }) => index === delta["index"])
  const isNext = textOf(delta["id"]) && delta["id"] !== open?.["id"] && objectOf(delta["function"])["name"]
  return isNext ? [...calls, delta] : updateAt(calls, delta["index"], (call) => merged(call, delta))
}

const withDelta = (message: JsonObject, { tool_calls: calls, ...delta }: JsonObject): JsonObject => ({
  ...merged(message, delta),
  ...(objectsOf(calls).length > 0 && {
    tool_calls: objectsOf(calls).reduce(withCallDelta, objectsOf(message["tool_calls"]))
  })
})

const choicesOf = (reply: JsonObject) => objectsOf(reply["choices"])

/** A few servers stream a whole message in place of a delta. */
const messageOf = (choice: JsonObject) => objectOf(choice["delta"] ?? choice["message"])

/** `function_call` is the older form, which has no id. */
const callsOf = (message: JsonObject): Array<JsonObject> => [
  ...objectsOf(message["tool_calls"]),
  ...objectsOf([message["function_call"]]).map((call) => ({ function: call, isLegacy: true }))
]

const resultOf = (call: JsonObject, content: string | undefined): JsonObject =>
  call["isLegacy"]
    ? { role: "function", name: objectOf(call["function"])["name"], content }
    : { role: "tool", tool_call_id: call["id"], content }

export const chatCalls: ToolCallFormat = {
  marker: /_calls?"\s*:\s*[[{]/,
  terminator: "[DONE]",

  kindOf: (event) => (choicesOf(event).map(messageOf).flatMap(callsOf).length > 0 ? "call" : undefined),

  fold: (reply, event) => ({
    ...reply,
    ...event,
    object: "chat.completion",
    usage: event["usage"] ?? reply["usage"],
    choices: choicesOf(event).reduce(
      (choices, added) =>
        updateAt(choices, added["index"] ?? 0, (choice) => ({
          ...choice,
          message: withDelta(messageOf(choice), messageOf(added)),
          finish_reason: added["finish_reason"] ?? choice["finish_reason"]
        })),
      choicesOf(reply)
    )
  }),

  callsIn: (reply) =>
    choicesOf(reply)
      .map(messageOf)
      .flatMap(callsOf)
      .map((call) => {
        const { name, arguments: json, input } = objectOf(call["function"] ?? call["custom"])
        return replyCall(name, call["function"] ? parseArguments(json) : { input })
      }),

  retry: (request, reply, errors) => {
    const [choice = {}, ...others] = choicesOf(reply)
    if (others.length > 0) return undefined
    // Strict servers refuse the fields that only a reply has. Others need their reasoning back.
    const { annotations: _, tool_calls: calls, ...said } = Record.filter(messageOf(choice), Predicate.isNotNullish)
    const toolCalls = objectsOf(calls).map((call) => ({ type: "function", ...without(call, "index") }))
    const message = {
      role: "assistant",
      content: null,
      ...said,
      ...(toolCalls.length > 0 && { tool_calls: toolCalls })
    }
    const results = callsOf(message).map((call, index) => resultOf(call, errors[index]))
    return { ...request, messages: [...objectsOf(request["messages"]), message, ...results] }
  },

  continuing: (sent) => {
    const said = new Map(choicesOf(sent).map((choice) => [choice["index"], messageOf(choice)]))
    const needsBreak = new Set([...said.keys()].filter((index) => said.get(index)!["content"]))
    const continued = (choice: JsonObject): JsonObject => {
      const index = choice["index"] ?? 0
      const delta = { ...objectOf(choice["delta"]) }
      // OpenAI's Python SDK would join two roles into one word.
      if (said.get(index)?.["role"]) delete delta["role"]
      if (textOf(delta["content"]) && needsBreak.delete(index)) delta["content"] = PARAGRAPH_BREAK + delta["content"]
      return { ...choice, delta }
    }
    return (event) => [
      event["choices"]
        ? { ...event, id: textOf(sent["id"]) ?? event["id"], choices: choicesOf(event).map(continued) }
        : event
    ]
  },

  saying: ({ usage, ...reply }, content) => {
    const chunk = { ...reply, object: "chat.completion.chunk" }
    const withEach = (fields: JsonObject) => ({
      ...chunk,
      choices: choicesOf(reply).map(({ index }) => ({ index, ...fields }))
    })
    return [
      withEach({ delta: { role: "assistant", content }, finish_reason: null }),
      withEach({ delta: {}, finish_reason: "stop" }),
      ...(usage ? [{ ...chunk, choices: [], usage }] : [])
    ]
  }
}
