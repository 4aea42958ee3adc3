/** Checks a value against a shape, and gives it back as a clean file would have it. */
import { quote } from "../../util/text.ts"
import type { Shape } from "./format.ts"
import { isPlainObject } from "./plainData.ts"

export type Path = ReadonlyArray<string | number>

/** Something wrong at one place in a policy. */
export class Fault extends Error {
  readonly path: Path

  constructor(path: Path, problem: string) {
    super(problem)
    this.path = path
  }
}

/** Letter case, and the choice between `safePath` and `safe_path`, leave no doubt of what is meant. */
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
  return key === undefined ? "The policy" : typeof path.at(-1) === "number" ? `An item of ${quote(key)}` : quote(key)
}

const expected = { string: "a text", boolean: "true or false", array: "a list", object: "a mapping of keys to values" }

const conformObject = (value: Readonly<Record<string, unknown>>, shape: Shape, path: Path) => {
  const known = Object.keys(shape.properties ?? {})
  const result = new Map<string, unknown>()
  for (const [written, item] of Object.entries(value)) {
    const key = known.find((each) => sameWord(each, written)) ?? written
    const inner = known.includes(key) ? shape.properties![key] : shape.additionalProperties
    const here = [...path, written]
    if (!inner) throw new Fault(here, `${quote(written)} is not a key here. The keys are ${known.join(", ")}`)
    if (result.has(key)) throw new Fault(here, `${quote(key)} is given twice`)
    // A section whose items are all commented out is empty. A condition or a name that is missing is a mistake.
    const isEmptySection = item === null && (inner.type === "array" || inner.type === "object")
    if (item !== undefined && !isEmptySection) result.set(key, conform(item, inner, here))
  }
  const missing = shape.required?.find((key) => !result.has(key))
  if (missing) throw new Fault(path, `${nameOf(path)} has no ${quote(missing)}`)
  return Object.fromEntries(result)
}

export const conform = (value: unknown, shape: Shape, path: Path = []): unknown => {
  const refuse = (what: string) => new Fault(path, `${nameOf(path)} must be ${what}`)
  if (shape.enum) {
    const choice = typeof value === "object" ? undefined : shape.enum.find((each) => sameWord(each, value))
    if (choice === undefined)
      throw refuse(shape.enum.length > 1 ? `one of ${shape.enum.join(", ")}` : String(shape.enum[0]))
    return choice
  }
  if (!shape.type) return value

  const types = [shape.type].flat()
  if (types.includes("array") && Array.isArray(value)) {
    if (shape.minItems && value.length === 0) throw refuse("a list that is not empty")
    return value.map((item, index) => conform(item, shape.items!, [...path, index]))
  }
  if (types.includes("object") && isPlainObject(value)) return conformObject(value, shape, path)
  if (types.includes("boolean") && typeof value === "boolean") return value
  if (types.includes("string") && typeof value === "string" && value.trim() !== "") return value.trim()
  throw refuse(types.map((type) => expected[type]).join(" or "))
}
