/** Tool calls in OpenAI Responses. */
import * as Predicate from "effect/Predicate"
import { messagesIn } from "../conversation.ts"
import { countOf, type JsonObject, objectOf, objectsOf, textOf } from "../json.ts"
import { parseArguments, type ReplyCall, replyCall, type ToolCallFormat, unparsed, without } from "./toolCallFormat.ts"

const hostedCalls = /^(clock|multi_agent|video_metadata|video_read)_call$/

/** The client answers a call by its `call_id`. That holds for a type of call that is not known here, too. */
const isCall = (item: JsonObject): boolean =>
  String(item["type"]).endsWith("_call") &&
  Predicate.isString(item["call_id"]) &&
  !hostedCalls.test(String(item["type"])) &&
  item["execution"] !== "server" &&
  !objectOf(item["environment"])["container_id"]

const outputOf = (reply: JsonObject) => objectsOf(reply["output"])

/** Codex's hooks name an MCP server's tool with its namespace, as Claude Code does. */
const nameOf = ({ type, name, namespace }: JsonObject): string => {
  const own = textOf(name) ?? String(type).replace(/_call$/, "")
  return String(namespace).startsWith("mcp__") ? `${String(namespace).replace(/__$/, "")}__${own}` : own
}

const callOf = (item: JsonObject): ReplyCall => {
  const { isUnfinished, input, arguments: json, action, actions, operation } = item
  if (isUnfinished) return replyCall(nameOf(item), unparsed(""))
  if (input !== undefined) return replyCall(nameOf(item), { input })
  return replyCall(nameOf(item), parseArguments(json) ?? action ?? operation ?? (actions ? { actions } : item))
}

/** The result of a computer's call must be a screenshot, so it can carry no error. */
const resultOf = ({ type, call_id }: JsonObject, error: string | undefined): JsonObject | undefined => {
  const result = { type: `${type}_output`, call_id }
  switch (type) {
    case "function_call":
    case "custom_tool_call":
      return { ...result, output: error }
    case "local_shell_call":
      return { ...result, id: call_id, output: error }
    case "apply_patch_call":
      return { ...result, status: "failed", output: error }
    case "shell_call":
      return { ...result, output: [{ stdout: "", stderr: error, outcome: { type: "exit", exit_code: 1 } }] }
    default:
      return undefined
  }
}

const isStored = (request: JsonObject): boolean => request["store"] !== false

/** A response repeats these fields of its request. */
const mayStoreCalls = (request: JsonObject): boolean => isStored(request) && objectsOf(request["tools"]).length > 0

const isSameItem = (a: JsonObject, b: JsonObject): boolean =>
  a["type"] === b["type"] && (a["call_id"] ?? a["id"]) === (b["call_id"] ?? b["id"])

const withItem = (items: Array<JsonObject>, item: JsonObject): Array<JsonObject> => {
  const at = items.findLastIndex((each) => isSameItem(each, item))
  return at < 0 ? [...items, item] : items.with(at, item)
}

const openingEvents = new Set<unknown>(["response.created", "response.queued", "response.in_progress"])

export const responsesCalls: ToolCallFormat = {
  marker: /"call_id"|"type":\s*"(reasoning|response\.created)"/,
  // Its output is fetched by a later request.
  unreadableRequest: /"background"\s*:\s*true/,

  kindOf: (event, request) => {
    const item = objectOf(event["item"])
    if ([item, ...outputOf(objectOf(event["response"]))].some(isCall)) return "call"
    const isOpening = event["type"] === "response.created"
    if (!isOpening && event["type"] !== "response.output_item.added") return undefined
    // The API refuses stored reasoning that comes back without the item that followed it. And while the stream has not
    // opened, a retry can still give the client its own id.
    const isLeadIn = isOpening
      ? mayStoreCalls(objectOf(event["response"]))
      : item["type"] === "reasoning" && mayStoreCalls(request())
    return isLeadIn ? "lead-in" : "content"
  },

  // An item can come in an event of its own, in the last event, or in both.
  fold: (reply, { type, item, response, sequence_number }) => {
    const own = objectsOf([item]).map((each) =>
      type === "response.output_item.added" && isCall(each) ? { ...each, isUnfinished: true } : each
    )
    const output = [...own, ...outputOf(objectOf(response))].reduce(withItem, outputOf(reply))
    return { ...reply, ...objectOf(response), output, sequence_number }
  },

  callsIn: (reply) => outputOf(reply).filter(isCall).map(callOf),

  retry: (request, reply, errors) => {
    const results = outputOf(reply)
      .filter(isCall)
      .map((call, index) => resultOf(call, errors[index]))
    if (results.includes(undefined)) return undefined
    // A stored conversation already has the input and the reply.
    if (request["conversation"]) return { ...request, input: results }
    const output = outputOf(reply)
      .filter(
        (item) => item["type"] !== "reasoning" || isStored(request) || item["encrypted_content"] || item["content"]
      )
      .map((item) => without(item, "isUnfinished"))
    return { ...request, input: [...messagesIn(request), ...output, ...results] }
  },

  // The client could not go on from a stored response whose calls it has never seen.
  lastRetry: (request) => (isStored(request) ? { ...request, tool_choice: "none" } : request),

  continuing: (sent, onNewId) => {
    const [itemsSent, shownId] = [outputOf(sent), textOf(sent["id"])]
    let sequence = countOf(sent["sequence_number"] ?? -1)
    return (event) => {
      const { type, output_index: index, response } = event
      const id = textOf(objectOf(response)["id"])
      if (shownId && id) onNewId(shownId, id)
      if (shownId && openingEvents.has(type)) return []
      const output = [...itemsSent, ...outputOf(objectOf(response))]
      return [
        {
          ...event,
          sequence_number: ++sequence,
          ...(Predicate.isNumber(index) && { output_index: itemsSent.length + index }),
          ...(Predicate.isObject(response) && { response: { ...response, id: shownId ?? id, output } })
        }
      ]
    }
  },

  saying: (reply, text) => {
    const part = { type: "output_text", text, annotations: [] }
    const id = `msg_${crypto.randomUUID().replaceAll("-", "")}`
    const item = { type: "message", id, role: "assistant", status: "completed", content: [part] }
    const place = { item_id: id, output_index: 0, content_index: 0 }
    const response = {
      ...without(reply, "sequence_number", "output_text"),
      status: "completed",
      error: null,
      incomplete_details: null,
      output: [item]
    }
    return [
      { type: "response.created", response: { ...response, status: "in_progress", output: [] } },
      { type: "response.output_item.added", output_index: 0, item: { ...item, status: "in_progress", content: [] } },
      { type: "response.content_part.added", ...place, part: { ...part, text: "" } },
      { type: "response.output_text.delta", ...place, delta: text, logprobs: [] },
      { type: "response.output_text.done", ...place, text, logprobs: [] },
      { type: "response.content_part.done", ...place, part },
      { type: "response.output_item.done", output_index: 0, item },
      { type: "response.completed", response }
    ]
  }
}
