/** Reads the turns of a message list: OpenAI's Chat Completions or Responses, Anthropic's, Gemini's, Bedrock's, or the AI SDK's. */
import * as Predicate from "effect/Predicate"
import * as Struct from "effect/Struct"
import { hasNudge, withNudge } from "../loops/warning.ts"
import { type JsonObject, objectOf, objectsOf, textOf, words } from "./json.ts"

/** A tool call in a conversation. */
export interface TurnCall {
  readonly id: string | undefined
  readonly tool: string
  readonly args: unknown
  /** Absent until it has been answered. */
  answer?: Answer
}

interface Answer {
  readonly result: unknown
  /** The message marks the result as an error. */
  readonly failed?: boolean
  /** Adds a nudge to the result, in the message itself. */
  readonly append: (text: string) => void
}

/** What the model said and called at one go. */
export interface Turn {
  readonly message: JsonObject
  readonly text: string
  readonly calls: Array<TurnCall>
  readonly followsPerson: boolean
  /** What that person said. */
  readonly prompt?: Prompt | undefined
}

/** The texts and other parts of a person's messages, each once. */
type Prompt = ReadonlyArray<unknown>

/** The messages of a model call, in one shape for every provider. The oldest turn is first. */
export interface Conversation {
  readonly turns: ReadonlyArray<Turn>
  readonly endsWithPerson: boolean
  /** What that person said. */
  readonly prompt?: Prompt | undefined
  /** Its system prompts. */
  readonly instructions?: ReadonlyArray<unknown>
  /** Set if it goes on from turns that the provider keeps. `answers` are the results of the last one's calls, by their ids. */
  readonly stored?: { readonly id: string; readonly answers: ReadonlyArray<readonly [string | undefined, Answer]> }
}

/** A reply that a later request can name, by any of `ids`. */
export interface StoredReply {
  readonly ids: ReadonlyArray<string>
  readonly turn: Turn
}

export const messagesIn = (request: JsonObject): ReadonlyArray<JsonObject> => {
  const messages = request["messages"] ?? request["input"] ?? request["contents"] ?? request["prompt"]
  return Predicate.isString(messages) ? [{ role: "user", content: messages }] : objectsOf(messages)
}

const partsIn = (message: JsonObject): ReadonlyArray<JsonObject> => {
  const content = message["content"] ?? message["parts"]
  return Predicate.isString(content) ? [{ text: content }] : objectsOf(content)
}

const typeOf = (owner: JsonObject): string => textOf(owner["type"]) ?? ""

const callOf = (id: unknown, call: JsonObject): TurnCall => ({
  id: textOf(id),
  tool: textOf(call["name"] ?? call["toolName"]) ?? textOf(call["type"]) ?? "unnamed",
  args: call["arguments"] ?? call["input"] ?? call["args"] ?? call["action"] ?? call["operation"] ?? {}
})

const callInPart = (part: JsonObject): TurnCall | undefined => {
  const isCall = typeOf(part).endsWith("tool_use") || part["type"] === "tool-call"
  const call = isCall ? part : (part["functionCall"] ?? part["function_call"] ?? part["toolUse"])
  return Predicate.isObject(call) ? callOf(call["id"] ?? call["toolCallId"] ?? call["toolUseId"], call) : undefined
}

const callsIn = (message: JsonObject, parts: ReadonlyArray<JsonObject>): Array<TurnCall> => {
  if (typeOf(message).endsWith("_call")) return [callOf(message["call_id"], message)]
  const calls = parts.map(callInPart).filter(Predicate.isNotUndefined)
  for (const call of objectsOf(message["tool_calls"]))
    calls.push(callOf(call["id"], objectOf(call["function"] ?? call["custom"])))
  if (Predicate.isObject(message["function_call"])) calls.push(callOf(undefined, message["function_call"]))
  return calls
}

/** The AI SDK's result is a text, JSON or a list of parts, under `value`. */
const withNudgedValue = (output: JsonObject, text: string): JsonObject => {
  const { type, value } = output
  if (type === "content") return { ...output, value: [...objectsOf(value), { type: "text", text }] }
  if (value === undefined) return output
  const given = Predicate.isString(value) ? value : JSON.stringify(value)
  return { ...output, type: String(type).replace("json", "text"), value: withNudge(given, text) }
}

/** A result is a text or a list of parts, and Gemini's is an object. */
const answerAt = (holder: Record<string, unknown>, key: string, textType?: string): Answer => {
  const content = holder[key]
  const texts = Array.isArray(content) && content.map((part) => objectOf(part)["text"])
  return {
    result: texts && texts.every(Predicate.isString) ? texts.join("") : content,
    failed: holder["is_error"] === true,
    append: (text) => {
      if (key === "response") holder[key] = { ...objectOf(content), note: text }
      else if (Predicate.isString(content ?? "")) holder[key] = withNudge(content ?? "", text)
      else if (Array.isArray(content) && textType) holder[key] = [...content, { type: textType, text }]
      else if (Array.isArray(content) && "toolUseId" in holder) holder[key] = [...content, { text }]
      else if (isAiSdkResult(holder)) holder[key] = withNudgedValue(objectOf(content), text)
    }
  }
}

const isAiSdkResult = (part: JsonObject): boolean => part["type"] === "tool-result"

type AnswerTo = readonly [id: unknown, Answer]

const answerInPart = (part: JsonObject): AnswerTo | undefined => {
  if (part["type"] === "tool_result") return [part["tool_use_id"], answerAt(part, "content", "text")]
  if (isAiSdkResult(part)) return [part["toolCallId"], answerAt(part, "output")]
  const result = part["toolResult"]
  if (Predicate.isObject(result)) return [result["toolUseId"], answerAt(result, "content")]
  const response = part["functionResponse"] ?? part["function_response"]
  return Predicate.isObject(response) ? [response["id"], answerAt(response, "response")] : undefined
}

const answersIn = (message: JsonObject, parts: ReadonlyArray<JsonObject>): ReadonlyArray<AnswerTo> => {
  const [role, type] = [message["role"], typeOf(message)]
  if (type.endsWith("_call_output"))
    return [
      [message["call_id"], answerAt(message, "output", /^(function|custom)/.test(type) ? "input_text" : undefined)]
    ]
  if ((role === "tool" || role === "function") && "content" in message && !parts.some(isAiSdkResult))
    return [[message["tool_call_id"], answerAt(message, "content", "text")]]
  return parts.map(answerInPart).filter(Predicate.isNotUndefined)
}

/** Gemini may leave out the role of a person's message. An item of the Responses API has none. */
const roleOf = (message: JsonObject): unknown => {
  if (message["role"] !== undefined) return message["role"]
  return "id" in message || "type" in message ? undefined : "user"
}

/** A nudge that is passed on as a message, or a client's own reminder, is no person's. */
const isFromProgram = (part: JsonObject): boolean => {
  const text = textOf(part["text"]) ?? ""
  return text.startsWith("<system-reminder>") || hasNudge(text)
}

/** A cache mark moves from message to message. */
const contentOf = (part: JsonObject): unknown => part["text"] ?? Struct.omit(part, ["text", "cache_control"])

/** A Set hashes each text in full, and most prompts have only one. */
const promptOf = (said: Array<unknown>): Prompt | undefined => {
  if (said.length === 0) return undefined
  return said.length === 1 ? said : [...new Set(said)]
}

export const conversationOf = (messages: ReadonlyArray<JsonObject>, storedId?: string): Conversation => {
  const turns: Array<Turn> = []
  const unmatched: Array<readonly [string | undefined, Answer]> = []
  // Calls with no id, or all with one, are answered in order.
  const waiting = new Map<string | undefined, Array<TurnCall>>()
  let said: Array<unknown> = []
  let isOpen = false

  for (const message of messages) {
    const role = roleOf(message)
    const parts = partsIn(message)
    const calls = callsIn(message, parts)
    const answers = answersIn(message, parts)
    for (const [id, answer] of answers) {
      const call = waiting.get(textOf(id))?.shift()
      if (call) call.answer = answer
      else unmatched.push([textOf(id), answer])
    }
    if (role === "user" && parts.length > answers.length)
      for (const part of parts) if (!answerInPart(part) && !isFromProgram(part)) said.push(contentOf(part))
    if (role === "user" || answers.length > 0) isOpen = false
    if (role !== "assistant" && role !== "model" && calls.length === 0) continue

    // In the Responses API, the calls of one turn are items of their own.
    if (isOpen && role === undefined) turns.at(-1)!.calls.push(...calls)
    else {
      const text = parts.reduce((joined, part) => joined + (textOf(part["text"]) ?? ""), "")
      turns.push({ message, text, calls, followsPerson: said.length > 0, prompt: promptOf(said) })
      if (waiting.size > 0) waiting.clear()
    }
    for (const call of calls) (waiting.get(call.id) ?? waiting.set(call.id, []).get(call.id)!).push(call)
    said = []
    isOpen = true
  }
  const stored = storedId === undefined ? undefined : { id: storedId, answers: unmatched }
  return { turns, endsWithPerson: said.length > 0, prompt: promptOf(said), ...(stored && { stored }) }
}

/** The Responses API names a conversation by its id, or by an object that has it. */
const conversationIdIn = ({ conversation }: JsonObject) => textOf(conversation) ?? textOf(objectOf(conversation)["id"])

export const conversationIn = (request: JsonObject): Conversation => {
  const messages = messagesIn(request)
  const instructions = [
    ...["system", "instructions", "systemInstruction", "system_instruction"].map((key) => request[key]),
    ...messages.filter(({ role }) => role === "system" || role === "developer")
  ]
  const storedId = textOf(request["previous_response_id"]) ?? conversationIdIn(request)
  return { ...conversationOf(messages, storedId), instructions }
}

/** Only the Responses API keeps its replies. */
export const storedTurnIn = (reply: JsonObject): StoredReply | undefined => {
  if (!Array.isArray(reply["output"]) || reply["store"] === false) return undefined
  const { turns } = conversationOf(objectsOf(reply["output"]))
  const [text, calls] = [turns.map((turn) => turn.text).join(""), turns.flatMap((turn) => turn.calls)]
  const ids = [textOf(reply["id"]), conversationIdIn(reply)].flatMap((id) => id ?? [])
  return { ids, turn: { message: reply, text, calls, followsPerson: false } }
}

const notGenerated = new Set(
  words("id type role status phase stop_reason encrypted_content signature thoughtSignature thought_signature")
)

/** The words in a reply's output or in one of its events, without the ids and tags around them. */
export const generatedText = (output: unknown): string => {
  if (typeof output === "string") return output
  let text = ""
  if (Array.isArray(output)) for (const part of output) text += generatedText(part)
  else if (Predicate.isObject(output))
    for (const key in output) if (!notGenerated.has(key)) text += generatedText(output[key])
  return text
}
