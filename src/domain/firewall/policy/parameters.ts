/** From a function's parameters to the `args` that rules see. */
import { quoted } from "./invocation.ts"
import { traitsOf } from "./names.ts"
import { type Data, isPlainObject, isRecord, isTemplate, plainData, parseIfJson } from "./plainData.ts"

/** By these keys the context is known that frameworks pass after a tool's input. It can hold the whole conversation. */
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

/** A shell's tagged template quotes each value, or each item of a list. */
const commandOf = (parts: TemplateStringsArray, values: ReadonlyArray<unknown>): string => {
  const wordOf = (item: unknown) => quoted(typeof item === "string" ? item : "?")
  return String.raw({ raw: parts }, ...values.map((value) => [plainData(value)].flat().map(wordOf).join(" ")))
}

/** Named parameters become an object. So does the one object of a call that has no other data. Otherwise it is the list. */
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

/** Rules read the one object of a call, but an approval must cover what a class made beside it too. */
export const allArgsOf = (tool: string, parameters: ReadonlyArray<unknown>, names?: ReadonlyArray<string>): unknown => {
  const given = withoutContext(parameters)
  const own = given.slice(0, given.findLastIndex((value) => value !== undefined) + 1)
  return names || own.length === 1 ? argsOf(tool, own, names) : own
}

/** The object among parameters that hold no other data, such as one in JSON or one beside `{ signal }`. */
export const onlyRecordIn = (parameters: ReadonlyArray<Data>): Readonly<Record<string, Data>> | undefined => {
  const isEmpty = (data: Data) => data === null || (isRecord(data) && Object.values(data).every(isEmpty))
  const [only = {}, ...others] = parameters.filter((data) => !isEmpty(data))
  const data = parseIfJson(only)
  return others.length === 0 && isRecord(data) ? data : undefined
}
