/** Validates a value against a JSON Schema, and returns it with its keys, choices and whitespace normalised. */
import { isPlainObject } from "../../util/plainData.ts"
import { inQuotes } from "../../util/text.ts"
import type { JsonSchema } from "./format.ts"

export type Path = ReadonlyArray<string | number>

/** An error at one path in a policy. */
export class ValidationError extends Error {
  readonly path: Path

  constructor(path: Path, problem: string) {
    super(problem)
    this.path = path
  }
}

/** Compares two words, ignoring letter case and separators, so that `safe_path` is accepted for `safePath`. */
const sameWord = (a: unknown, b: unknown): boolean => {
  const [first, second] = [a, b].map((word) =>
    String(word)
      .toLowerCase()
      .replace(/[-_\s]/g, "")
  )
  return first === second
}

const nameOf = (path: Path): string => {
  const key = path.findLast((part) => typeof part === "string")
  return key === undefined
    ? "The policy"
    : typeof path.at(-1) === "number"
      ? `An item of ${inQuotes(key)}`
      : inQuotes(key)
}

const expected = { string: "a text", boolean: "true or false", array: "a list", object: "a mapping of keys to values" }

const validateObject = (value: Readonly<Record<string, unknown>>, schema: JsonSchema, path: Path) => {
  const known = Object.keys(schema.properties ?? {})
  const result = new Map<string, unknown>()
  for (const [written, item] of Object.entries(value)) {
    const key = known.find((each) => sameWord(each, written)) ?? written
    const inner = known.includes(key) ? schema.properties![key] : schema.additionalProperties
    const here = [...path, written]
    if (!inner)
      throw new ValidationError(here, `${inQuotes(written)} is not a key here. The keys are ${known.join(", ")}`)
    if (result.has(key)) throw new ValidationError(here, `${inQuotes(key)} is given twice`)
    // YAML gives null for a section whose items are all commented out, which is fine. Any other null is a mistake.
    const isEmptySection = item === null && (inner.type === "array" || inner.type === "object")
    if (item !== undefined && !isEmptySection) result.set(key, validate(item, inner, here))
  }
  const missing = schema.required?.find((key) => !result.has(key))
  if (missing) throw new ValidationError(path, `${nameOf(path)} has no ${inQuotes(missing)}`)
  return Object.fromEntries(result)
}

export const validate = (value: unknown, schema: JsonSchema, path: Path = []): unknown => {
  const refuse = (what: string) => new ValidationError(path, `${nameOf(path)} must be ${what}`)
  if (schema.enum) {
    const choice = typeof value === "object" ? undefined : schema.enum.find((each) => sameWord(each, value))
    if (choice === undefined)
      throw refuse(schema.enum.length > 1 ? `one of ${schema.enum.join(", ")}` : String(schema.enum[0]))
    return choice
  }
  if (!schema.type) return value

  const types = [schema.type].flat()
  if (types.includes("array") && Array.isArray(value)) {
    if (schema.minItems && value.length === 0) throw refuse("a list that is not empty")
    return value.map((item, index) => validate(item, schema.items!, [...path, index]))
  }
  if (types.includes("object") && isPlainObject(value)) return validateObject(value, schema, path)
  if (types.includes("boolean") && typeof value === "boolean") return value
  if (types.includes("string") && typeof value === "string" && value.trim() !== "") return value.trim()
  throw refuse(types.map((type) => expected[type]).join(" or "))
}
