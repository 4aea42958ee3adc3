/** Converts a function's parameters into the `args` that rules see. */
import { type Data, isPlainObject, isRecord, isTemplate, plainData, parseIfJson } from "../../util/plainData.ts"
import { shellQuoted } from "./invocation.ts"
import { traitsOf } from "./names.ts"

/**
 * The shapes of the context objects that frameworks pass after a tool's input. Rules must not see them, because they
 * can hold the whole conversation.
 */
const contextShapes = [
  { toolCallId: "string", messages: "object" },
  { toolCall: "object", signal: undefined },
  { configurable: "object", metadata: "object" },
  { mcpReq: "object" },
  { sendNotification: "function" }
].map(Object.entries)

const isContext = (value: unknown): boolean =>
  isPlainObject(value) &&
  contextShapes.some((shape) =>
    shape.every(([key, type]) => Object.hasOwn(value, key) && (type === undefined || typeof value[key] === type))
  )

export const withoutContext = (parameters: ReadonlyArray<unknown>): ReadonlyArray<unknown> =>
  parameters.map((value, index) => (index > 0 && isContext(value) ? undefined : value))

const isData = (value: unknown): boolean =>
  value !== undefined &&
  typeof value !== "function" &&
  (typeof value !== "object" || Array.isArray(value) || isPlainObject(value))

/** Rebuilds the command of a tagged template. Shell libraries quote each value, and each item of a list. */
const commandOf = (parts: TemplateStringsArray, values: ReadonlyArray<unknown>): string => {
  const wordOf = (item: unknown) => shellQuoted(typeof item === "string" ? item : "?")
  return String.raw({ raw: parts }, ...values.map((value) => [plainData(value)].flat().map(wordOf).join(" ")))
}

/** Returns an object if the parameters are named, or if the only data is one plain object. Otherwise returns a list. */
export const argsOf = (tool: string, parameters: ReadonlyArray<unknown>, names?: ReadonlyArray<string>): unknown => {
  const [first] = parameters
  const own =
    isTemplate(first) && traitsOf(tool).runs === "shell"
      ? [commandOf(first, parameters.slice(1))]
      : withoutContext(parameters)
  if (names) return Object.fromEntries(own.map((value, index) => [names[index] ?? index, value]))
  const data = own.filter(isData)
  return data.length === 1 && isPlainObject(data[0]) ? data[0] : own
}

/** Like `argsOf`, but keeps class instances beside the one plain object, because an approval must cover them too. */
export const allArgsOf = (tool: string, parameters: ReadonlyArray<unknown>, names?: ReadonlyArray<string>): unknown => {
  const given = withoutContext(parameters)
  const own = given.slice(0, given.findLastIndex((value) => value !== undefined) + 1)
  return names || own.length === 1 ? argsOf(tool, own, names) : own
}

/** Returns the only non-empty parameter, if it is an object or the JSON of one. `{ signal }` counts as empty. */
export const onlyRecordIn = (parameters: ReadonlyArray<Data>): Readonly<Record<string, Data>> | undefined => {
  const isEmpty = (data: Data) => data === null || (isRecord(data) && Object.values(data).every(isEmpty))
  const [only = {}, ...others] = parameters.filter((data) => !isEmpty(data))
  const data = parseIfJson(only)
  return others.length === 0 && isRecord(data) ? data : undefined
}

/**
 * Returns the item of an `(item, index)` call, such as `Effect.forEach` makes. The number could also be a real argument,
 * so the item must have every name that the condition uses.
 */
export const indexedRecordIn = (parameters: ReadonlyArray<Data>, names: ReadonlyArray<string>) => {
  const [item, index] = parameters
  const isIndexed = parameters.length === 2 && Number.isInteger(index)
  return isIndexed && isRecord(item!) && names.every((name) => Object.hasOwn(item, name)) ? item : undefined
}
