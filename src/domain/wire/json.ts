/** Reads provider JSON without trusting its shape. A wrong count becomes `NaN`, which later marks the usage as unknown. */
import * as Predicate from "effect/Predicate"

export type JsonObject = Readonly<Record<string, unknown>>

/** JSON as it is sent: a text, or its bytes in UTF-8. */
export type JsonText = string | Uint8Array

const decoder = new TextDecoder()

export const parseJson = (json: JsonText): unknown => {
  try {
    return JSON.parse(Predicate.isString(json) ? json : decoder.decode(json))
  } catch {
    return undefined
  }
}

export const objectOf = (value: unknown): JsonObject => (Predicate.isObject(value) ? value : {})

export const objectsOf = (value: unknown): Array<JsonObject> =>
  Array.isArray(value) ? value.filter(Predicate.isObject) : []

export const textOf = (value: unknown): string | undefined =>
  Predicate.isString(value) && value !== "" ? value : undefined

export const requiredCount = (value: unknown): number => (Predicate.isNumber(value) ? value : Number.NaN)

export const countOf = (value: unknown): number => requiredCount(value ?? 0)

/** A limit or multiplier in a request. Lenient servers take one as text too. Zero or less means none to some. */
export const positiveOf = (value: unknown): number | undefined => {
  const number = Predicate.isString(value) ? Number(value) : value
  return Predicate.isNumber(number) && number > 0 ? Math.ceil(number) : undefined
}

/** The first of `keys` that a request sets. */
export const firstSet = (request: JsonObject, keys: ReadonlyArray<string>): string | undefined =>
  keys.find((key) => Predicate.isNotNullish(request[key]))

/** The value at a path such as `usage.cost`. */
export const valueAt = (owner: JsonObject, path: string): unknown =>
  path.split(".").reduce<unknown>((value, key) => objectOf(value)[key], owner)

export const words = (list: string): Array<string> => list.match(/\S+/g) ?? []

/** The bytes of all the texts in a value. No text has more tokens than that. */
export const textBytesIn = (value: unknown): number => {
  let bytes = 0
  const values = [value]
  while (values.length > 0) {
    const each = values.pop()
    if (Predicate.isString(each)) bytes += Buffer.byteLength(each)
    else if (Array.isArray(each)) for (const inner of each) values.push(inner)
    else if (Predicate.isObject(each)) for (const key in each) values.push(each[key])
  }
  return bytes
}

/** Every object in `roots`, and in what `inside` finds in each, to any depth. */
export const partsOf = (roots: unknown, inside: (part: JsonObject) => ReadonlyArray<unknown>): Array<JsonObject> => {
  const parts = objectsOf([roots].flat())
  // Plain loops, since `flat` takes many times as long, and this runs for every message of every call.
  for (const part of parts)
    for (const found of inside(part))
      for (const inner of Array.isArray(found) ? found : [found]) if (Predicate.isObject(inner)) parts.push(inner)
  return parts
}
