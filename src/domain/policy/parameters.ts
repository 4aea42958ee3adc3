/** From a function's parameters to the `args` that rules see. */
import { isPlainObject } from "./plainData.ts"

/** By these keys the context is known that frameworks pass after a tool's input. It can hold the whole conversation. */
const contextKeys = ["toolCallId", "toolCall", "configurable", "mcpReq", "sendNotification"]

const isContext = (value: unknown): boolean =>
  isPlainObject(value) && contextKeys.some((key) => Object.hasOwn(value, key))

const isData = (value: unknown): boolean =>
  value !== undefined &&
  typeof value !== "function" &&
  (typeof value !== "object" || Array.isArray(value) || isPlainObject(value))

/** Named parameters become an object. So does the one object of a call that has no other data. Otherwise it is the list. */
export const argsOf = (parameters: ReadonlyArray<unknown>, names?: ReadonlyArray<string>): unknown => {
  const own = parameters.map((value, index) => (index > 0 && isContext(value) ? undefined : value))
  if (names) return Object.fromEntries(own.map((value, index) => [names[index] ?? index, value]))
  const data = own.filter(isData)
  return data.length === 1 && isPlainObject(data[0]) ? data[0] : own
}
