/** Reads recorded runs: lists of steps, or a provider's message lists. */
import * as Predicate from "effect/Predicate"
import { InvalidOptions } from "../options/validation.ts"
import { conversationOf, messagesIn, type Turn } from "../wire/conversation.ts"
import { type JsonObject, objectOf, objectsOf, parseJson, textOf } from "../wire/json.ts"

export interface RecordedStep {
  /** Absent for a message. */
  readonly tool: string | undefined
  readonly args: unknown
  readonly result: unknown
  readonly text: string | undefined
}

/** Steps that the model requested in one turn. */
interface Round {
  readonly steps: ReadonlyArray<RecordedStep>
  readonly followsPerson: boolean
  readonly atMillis: number | undefined
}

export interface Recording {
  readonly id: string | number
  readonly rounds: ReadonlyArray<Round>
}

const declaredWait =
  /(?:\bsleep |"(?:wait_?|sleep_?|delay_?|duration_?)?(?:sec(?:ond)?s?|duration|wait|sleep|delay)\\?": ?)(\d{1,5}(?:\.\d+)?)/i

/** How long a call says that it waits, as in `sleep 30` or `{ seconds: 60 }`. It stands in for times that were not recorded. */
export const declaredWaitMillis = ({ args }: RecordedStep): number =>
  1000 * Number(declaredWait.exec(Predicate.isString(args) ? args : JSON.stringify(args ?? null))?.[1] ?? 0)

const refuse = (message: string) => new InvalidOptions({ message })

/** Numbers from here up are milliseconds since 1970, and smaller ones are seconds. */
const EARLIEST_MILLIS = 1e11

const timeOf = (step: JsonObject, place: string): number | undefined => {
  const time = step["timestamp"] ?? step["at"]
  if (Predicate.isNullish(time)) return undefined
  if (Predicate.isNumber(time)) return time < EARLIEST_MILLIS ? time * 1000 : time
  const millis = /^\d{4}-/.test(String(time)) ? Date.parse(String(time)) : Number.NaN
  if (Number.isNaN(millis)) throw refuse(`${place} has a timestamp that is neither an ISO date nor a number.`)
  return millis
}

const roundOfStep = (step: unknown, place: string): Round => {
  const { tool, args, result, text, user } = objectOf(step)
  if (textOf(tool) === undefined && !(Predicate.isNullish(tool) && (tool === null || text !== undefined)))
    throw refuse(`${place} has a step with neither a tool's name nor a text.`)
  return {
    steps: [{ tool: textOf(tool), args: args ?? undefined, result, text: textOf(text) }],
    followsPerson: user === true,
    atMillis: timeOf(objectOf(step), place)
  }
}

const roundOfTurn = ({ message, text, calls, followsPerson }: Turn, place: string): Round => ({
  steps:
    calls.length > 0
      ? calls.map(({ tool, args, answer }) => ({ tool, args, result: answer?.result, text: undefined }))
      : [{ tool: undefined, args: undefined, result: undefined, text }],
  followsPerson,
  atMillis: timeOf(message, place)
})

const isMessage = (value: unknown): boolean => {
  const item = objectOf(value)
  return "role" in item || "call_id" in item || item["type"] === "reasoning"
}

const recordingOf = (value: unknown, number: number, place: string): Recording => {
  const run = Array.isArray(value) ? { messages: value } : objectOf(value)
  const { id, steps } = run
  const named = { id: Predicate.isString(id) || Predicate.isNumber(id) ? id : number }
  if (Array.isArray(steps)) return { ...named, rounds: steps.map((step) => roundOfStep(step, place)) }
  const messages = messagesIn(run)
  if (!messages.some(isMessage))
    throw refuse(`${place} is not a run: it needs "steps", "messages", or to be a list of messages.`)
  return { ...named, rounds: conversationOf(messages).turns.map((turn) => roundOfTurn(turn, place)) }
}

/** Parses a file of JSON or JSON lines. A run without an id gets its position, counting from 1. */
export const recordingsIn = (text: string): ReadonlyArray<Recording> => {
  const whole = parseJson(text)
  const items =
    whole === undefined
      ? text.split(/\r\n?|\n/).flatMap((line, index) => {
          if (line.trim() === "") return []
          const value = parseJson(line.trim())
          if (value === undefined)
            throw refuse(`The file is not one JSON value, and line ${index + 1} is not one either.`)
          return { value, place: `Line ${index + 1}` }
        })
      : [whole].flat().map((value: unknown, index) => ({ value, place: `Item ${index + 1}` }))
  if (items.length === 0) throw refuse("The file holds no runs.")
  const values = items.map(({ value }) => value)
  return isMessage(values[0])
    ? [recordingOf(objectsOf(values), 1, "The run")]
    : items.map(({ value, place }, index) => recordingOf(value, index + 1, place))
}
