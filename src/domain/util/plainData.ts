/** Copies the plain data out of a call's arguments, without running any of their code. */
import { types } from "node:util"

export type Data = null | boolean | number | bigint | string | ReadonlyArray<Data> | { readonly [key: string]: Data }

export const MAX_DEPTH = 200
export const MAX_VALUES = 1_000_000

export const isList = (data: unknown): data is ReadonlyArray<Data> => Array.isArray(data)

export const isRecord = (data: unknown): data is Readonly<Record<string, Data>> =>
  typeof data === "object" && data !== null && !Array.isArray(data)

/** Class instances are not plain, as they may be live, like a database connection. Objects from another realm are. */
export const isPlainObject = (value: unknown): value is Readonly<Record<string, unknown>> => {
  if (typeof value !== "object" || value === null || types.isProxy(value)) return false
  const prototype: unknown = Object.getPrototypeOf(value)
  return prototype === null || Object.getPrototypeOf(prototype) === null
}

/** Reads a property without calling its getter. */
const ownValue = (object: object, key: PropertyKey): unknown => Object.getOwnPropertyDescriptor(object, key)?.value

export const isTemplate = (value: unknown): value is TemplateStringsArray =>
  !types.isProxy(value) && Array.isArray(value) && ownValue(value, "raw") !== undefined

class LimitExceeded extends Error {}

/** Replaces circular references and anything but plain data with `null`. Returns `undefined` if a limit is exceeded. */
export const plainData = (root: unknown): Data | undefined => {
  const ancestors = new Set<unknown>()
  let values = 0

  const record = (entries: ReadonlyArray<readonly [string, unknown]>): Data =>
    Object.fromEntries(entries.filter(([, value]) => value !== undefined).map(([key, value]) => [key, copy(value)]))

  const copyObject = (value: object): Data => {
    if (Array.isArray(value)) {
      if (value.length > MAX_VALUES) throw new LimitExceeded()
      const items = Array.from({ length: value.length }, (_, index) => copy(ownValue(value, index)))
      // Join the parts of a tagged template into one string, with `?` for each parameter.
      return isTemplate(value) ? items.join("?") : items
    }
    if (types.isSet(value)) return Array.from(value, copy)
    if (types.isMap(value))
      return record([...value].filter((entry): entry is [string, unknown] => typeof entry[0] === "string"))
    return isPlainObject(value) ? record(Object.keys(value).map((key) => [key, ownValue(value, key)])) : null
  }

  const copy = (value: unknown): Data => {
    if (++values > MAX_VALUES || ancestors.size > MAX_DEPTH) throw new LimitExceeded()
    if (
      typeof value === "string" ||
      typeof value === "number" ||
      typeof value === "boolean" ||
      typeof value === "bigint"
    )
      return value
    if (typeof value !== "object" || value === null || ancestors.has(value) || types.isProxy(value)) return null
    ancestors.add(value)
    const data = copyObject(value)
    ancestors.delete(value)
    return data
  }

  try {
    return copy(root)
  } catch (error) {
    if (error instanceof LimitExceeded) return undefined
    throw error
  }
}

/** Parses a string that holds JSON, as a model's arguments often do. Returns `undefined` if a limit is exceeded. */
export const parseIfJson = (value: Data): Data | undefined => {
  try {
    return typeof value === "string" && /^\s*(\{\s*"|\[\s*["{])/.test(value) ? plainData(JSON.parse(value)) : value
  } catch {
    return value
  }
}
