/** Tool calls in Gemini's `generateContent`. */
import { type JsonObject, objectOf, objectsOf, textOf } from "../json.ts"
import { PARAGRAPH_BREAK, replyCall, type ToolCallFormat, unparsed, updateAt } from "./toolCallFormat.ts"

const candidatesOf = (reply: JsonObject) => objectsOf(reply["candidates"])

const partsOf = (candidate: JsonObject) => objectsOf(objectOf(candidate["content"])["parts"])

const callsOf = (reply: JsonObject) =>
  objectsOf(
    candidatesOf(reply)
      .flatMap(partsOf)
      .map((part) => part["functionCall"])
  )

const withParts = (candidate: JsonObject, parts: ReadonlyArray<JsonObject>): JsonObject => ({
  ...candidate,
  content: { role: "model", parts }
})

const isText = (part: JsonObject): boolean => textOf(part["text"]) !== undefined && !part["thought"]

/** A part with a signature must go back just as it came, so only parts without one are joined. */
const withPart = (parts: Array<JsonObject>, part: JsonObject): Array<JsonObject> => {
  const last = parts.at(-1) ?? {}
  const isJoined =
    [last, part].every((each) => "text" in each && !each["thoughtSignature"]) && last["thought"] === part["thought"]
  if (isJoined) return [...parts.slice(0, -1), { ...last, text: `${last["text"]}${part["text"]}` }]
  return part["text"] === "" && !part["thoughtSignature"] ? parts : [...parts, part]
}

export const geminiCalls: ToolCallFormat = {
  marker: /"functionCall"/,
  unreadableRequest: /"stream_?[fF]unction_?[cC]all_?[aA]rguments"\s*:\s*true/,

  kindOf: (event) => (callsOf(event).length > 0 ? "call" : undefined),

  fold: (reply, event) => ({
    ...reply,
    ...event,
    candidates: candidatesOf(event).reduce(
      (candidates, added) =>
        updateAt(candidates, added["index"] ?? 0, (candidate) =>
          withParts({ ...candidate, ...added }, partsOf(added).reduce(withPart, partsOf(candidate)))
        ),
      candidatesOf(reply)
    )
  }),

  callsIn: (reply) =>
    callsOf(reply).map(({ name, args, partialArgs, willContinue }) =>
      replyCall(name, partialArgs || willContinue ? unparsed("") : args)
    ),

  retry: (request, reply, errors) => {
    const [candidate = {}, ...others] = candidatesOf(reply)
    if (others.length > 0) return undefined
    const results = callsOf(reply).map(({ id, name }, index) => ({
      functionResponse: { id, name, response: { error: errors[index] } }
    }))
    const turns = [
      { role: "model", parts: partsOf(candidate) },
      { role: "user", parts: results }
    ]
    return { ...request, contents: [...objectsOf([request["contents"]].flat()), ...turns] }
  },

  continuing: (sent) => {
    const withText = candidatesOf(sent).filter((candidate) => partsOf(candidate).some(isText))
    const needsBreak = new Set(withText.map(({ index }) => index))
    const continued = (candidate: JsonObject): JsonObject => {
      const parts = partsOf(candidate)
      const first = parts.findIndex(isText)
      if (first < 0 || !needsBreak.delete(candidate["index"] ?? 0)) return candidate
      return withParts(candidate, parts.toSpliced(first, 0, { text: PARAGRAPH_BREAK }))
    }
    return (event) => [event["candidates"] ? { ...event, candidates: candidatesOf(event).map(continued) } : event]
  },

  saying: (reply, text) => [
    {
      ...reply,
      candidates: candidatesOf(reply).map(({ index }) => withParts({ index, finishReason: "STOP" }, [{ text }]))
    }
  ]
}
