/** What a module must say about one provider API, so that a reply's tool calls can be judged before its client sees them. */
import * as Struct from "effect/Struct"
import { UNPARSED } from "../../firewall/catalogue.ts"
import { MAX_NAME_LENGTH } from "../../options/validation.ts"
import { type JsonObject, parseJson, textOf } from "../json.ts"

/** A call that the client would run. A hosted tool has already run, and is not one. */
export interface ReplyCall {
  readonly tool: string
  readonly args: unknown
}

/** From a `call` on, a stream is held. A `lead-in` is valid only with what follows it, so it waits for that `content`. */
export type EventKind = "call" | "lead-in" | "content"

/** Turns an event of a retry into the events that the client gets. */
export type Rewrite = (event: JsonObject) => ReadonlyArray<JsonObject>

/** Told that the provider has stored a reply under another id than the client knows it by. */
export type OnNewId = (shownId: string, storedId: string) => void

export interface ToolCallFormat {
  /** Matches the text of each event or reply that is a `call` or a `lead-in`. Anything else passes unparsed. */
  readonly marker: RegExp
  /** Matches a request whose calls would reach the client in a way that cannot be read. */
  readonly unreadableRequest?: RegExp
  /** Nothing, for an event that goes on with what came before it. */
  readonly kindOf: (event: JsonObject, request: () => JsonObject) => EventKind | undefined
  /** Builds the whole reply from its events, starting from `{}`. It may change `reply`, and take parts of `event` for it. */
  readonly fold: (reply: JsonObject, event: JsonObject) => JsonObject
  readonly callsIn: (reply: JsonObject) => ReadonlyArray<ReplyCall>
  /** The request that gives the model an error for each of its calls, in order. Nothing, if the format cannot say that. */
  readonly retry: (request: JsonObject, reply: JsonObject, errors: ReadonlyArray<string>) => JsonObject | undefined
  /** Changes the last retry, where a reply that the proxy ends by itself would leave the conversation broken. */
  readonly lastRetry?: (request: JsonObject) => JsonObject
  /** Makes a retry's events go on from `sent`, which is the fold of all that the client has had. */
  readonly continuing: (sent: JsonObject, onNewId: OnNewId) => Rewrite
  /** The whole reply that the client gets, if the last one cannot go as it is. */
  readonly revised?: (first: JsonObject, last: JsonObject) => JsonObject
  /** The events of a reply that has the id and usage of `reply`, says only `text`, and ends the turn. */
  readonly saying: (reply: JsonObject, text: string) => ReadonlyArray<JsonObject>
  /** The data of the event that ends a stream, where that is not JSON. */
  readonly terminator?: string
}

export const replyCall = (name: unknown, args: unknown): ReplyCall => ({
  tool:
    textOf(
      String(name ?? "")
        .trim()
        .slice(0, MAX_NAME_LENGTH)
    ) ?? "unnamed",
  args: args ?? {}
})

/** Clients repair broken JSON, each in its own way, so what such a call would run is not known. */
export const unparsed = (text: string) => ({ [UNPARSED]: text })

export const parseArguments = (json: unknown): unknown => {
  if (typeof json !== "string") return json
  return json.trim() === "" ? {} : (parseJson(json) ?? unparsed(json))
}

export const without = (object: JsonObject, ...keys: ReadonlyArray<string>): JsonObject => Struct.omit(object, keys)

/** Changes the entry of a list that has this `index` field, or adds one. */
export const updateAt = (
  list: ReadonlyArray<JsonObject>,
  index: unknown,
  update: (entry: JsonObject) => JsonObject
): Array<JsonObject> => {
  const at = list.findLastIndex((entry) => entry["index"] === index)
  return at < 0 ? [...list, update({ index })] : list.with(at, update(list[at]!))
}

/** Stands between the text of one attempt and the next, in a format whose reply has only one text. */
export const PARAGRAPH_BREAK = "\n\n"
