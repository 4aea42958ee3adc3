/** Tool calls in Anthropic Messages. */
import * as Predicate from "effect/Predicate"
import { latestUsage } from "../formats/anthropicMessages.ts"
import { type JsonObject, objectOf, objectsOf, textOf } from "../json.ts"
import { parseArguments, replyCall, type ToolCallFormat, updateAt, without } from "./toolCallFormat.ts"

const isCall = (block: JsonObject): boolean => block["type"] === "tool_use"

const isThinking = (block: JsonObject): boolean => block["type"] === "thinking" || block["type"] === "redacted_thinking"

/** While a block is being folded, it also has its `index`, and its input as text. */
const blocksOf = (reply: JsonObject): Array<JsonObject> =>
  objectsOf(reply["content"]).map((block) => ({
    ...without(block, "index", "partial_json"),
    ...(textOf(block["partial_json"]) && { input: parseArguments(block["partial_json"]) })
  }))

const withDelta = (block: JsonObject, delta: JsonObject): JsonObject => {
  if (delta["citation"]) return { ...block, citations: [...objectsOf(block["citations"]), delta["citation"]] }
  const grown: Record<string, unknown> = { ...block }
  for (const key in delta) if (key !== "type") grown[key] = `${block[key] ?? ""}${delta[key] ?? ""}`
  return grown
}

/**
 * A thinking block is signed together with the conversation before it. The client never has the turns that a retry adds,
 * so the API would refuse a retry's thinking when the client sent it back. Only that of the first attempt is handed on.
 */
export const anthropicCalls: ToolCallFormat = {
  marker: /"tool_use"/,

  kindOf: (event) =>
    objectsOf([event["content_block"], objectOf(event["message"])["content"]].flat()).some(isCall) ? "call" : undefined,

  fold: (reply, event) => {
    const update = (change: (block: JsonObject) => JsonObject) => ({
      ...reply,
      content: updateAt(objectsOf(reply["content"]), event["index"], change)
    })
    switch (event["type"]) {
      case "message_start":
        return objectOf(event["message"])
      case "content_block_start":
        return {
          ...reply,
          content: [...objectsOf(reply["content"]), { ...objectOf(event["content_block"]), index: event["index"] }]
        }
      case "content_block_delta":
        return update((block) => withDelta(block, objectOf(event["delta"])))
      case "message_delta":
        return { ...reply, ...objectOf(event["delta"]), usage: latestUsage(reply["usage"], event["usage"]) }
      default:
        return reply
    }
  },

  callsIn: (reply) =>
    blocksOf(reply)
      .filter(isCall)
      .map(({ name, input }) => replyCall(name, input)),

  retry: (request, reply, errors) => {
    // The API refuses a text block that is empty, though it sends them.
    const content = blocksOf(reply).filter(({ type, text }) => type !== "text" || String(text).trim() !== "")
    const results = content
      .filter(isCall)
      .map(({ id }, index) => ({ type: "tool_result", tool_use_id: id, is_error: true, content: errors[index] }))
    const turns = [
      { role: "assistant", content },
      { role: "user", content: results }
    ]
    return { ...request, messages: [...objectsOf(request["messages"]), ...turns] }
  },

  continuing: (sent) => {
    const indexes = new Map<unknown, number>()
    const blocksSent = objectsOf(sent["content"]).length
    let usageAtStart: unknown
    return (event) => {
      const { type, index } = event
      if (type === "message_start") {
        usageAtStart = objectOf(event["message"])["usage"]
        return sent["role"] ? [] : [event]
      }
      if (type === "message_delta") return [{ ...event, usage: latestUsage(usageAtStart, event["usage"]) }]
      if (index === undefined) return [event]
      if (type === "content_block_start" && !isThinking(objectOf(event["content_block"])))
        indexes.set(index, blocksSent + indexes.size)
      return indexes.has(index) ? [{ ...event, index: indexes.get(index) }] : []
    }
  },

  revised: (first, last) => {
    const blocks = blocksOf(first)
    const thinking = blocks.slice(0, blocks.findIndex(Predicate.not(isThinking)))
    return { ...last, content: [...thinking, ...blocksOf(last).filter(Predicate.not(isThinking))] }
  },

  saying: (reply, text) => [
    { type: "message_start", message: { ...reply, content: [], stop_reason: null } },
    { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
    { type: "content_block_delta", index: 0, delta: { type: "text_delta", text } },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: "end_turn", stop_sequence: null }, usage: reply["usage"] },
    { type: "message_stop" }
  ]
}
