/** Checks what callers pass, and refuses a mistake by the name of its option. */
import * as Data from "effect/Data"
import * as Duration from "effect/Duration"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import * as SchemaIssue from "effect/SchemaIssue"
import * as SchemaParser from "effect/SchemaParser"
import { MAX_STEP_USD } from "../money.ts"
import { inQuotes } from "../util/text.ts"

/** A mistake in the program rather than a stop: it is thrown, and is a defect in Effect. */
export class InvalidOptions extends Data.TaggedError("InvalidOptions")<{ readonly message: string }> {}

/** Milliseconds, a text such as `"60 seconds"`, or an Effect `Duration`. */
export type TimeSpan = number | `${number} ${Duration.Unit}` | Duration.Duration

export const toMillis = (span: TimeSpan): number => Duration.toMillis(span)

export const MAX_NAME_LENGTH = 1024
export const MAX_COUNT = 1e12

const tests = new WeakMap<object, (value: unknown) => boolean>()

/** An option that may be left out, and otherwise passes `test`. */
export const option = <A>(expected: string, test: (value: unknown) => boolean) => {
  const passes = (value: unknown): value is A | undefined => value === undefined || test(value)
  const schema = Schema.optionalKey(Schema.declare(passes, { expected }))
  tests.set(schema, passes)
  return schema
}

export const numberOption = (expected: string, test: (value: number) => boolean) =>
  option<number>(expected, (value) => Predicate.isNumber(value) && test(value))

export const isCount = (value: unknown, min = 0, max = MAX_COUNT): boolean =>
  Predicate.isNumber(value) && Number.isInteger(value) && value >= min && value <= max

export const wholeNumber = (min: number, max = MAX_COUNT) =>
  option<number>(`a whole number from ${min} to ${max}`, (value) => isCount(value, min, max))

export const countLimit = numberOption(
  "a whole number, zero or more",
  (n) => n >= 0 && (Number.isInteger(n) || n === Infinity)
)

export const dollars = numberOption(`a number of dollars from 0 to ${MAX_STEP_USD}`, (n) => n >= 0 && n <= MAX_STEP_USD)

export const share = numberOption("a number above 0 and at most 1", (n) => n > 0 && n <= 1)

export const isName = (value: unknown): value is string =>
  Predicate.isString(value) && value.length > 0 && value.length <= MAX_NAME_LENGTH

export const name = option<string>(`a text of 1 to ${MAX_NAME_LENGTH} characters`, isName)

export const path = option<string>(
  "an absolute path",
  (value) => Predicate.isString(value) && /^([/\\]|[a-z]:)/i.test(value)
)

export const names = option<ReadonlyArray<string>>(
  "a list of names",
  (list) => Array.isArray(list) && list.every(Predicate.isString)
)

export const flag = option<boolean>("true or false", Predicate.isBoolean)

export const callback = option<never>("a function", Predicate.isFunction)

export const requiredCallback = Schema.declare(Predicate.isFunction, { expected: "a function" })

export const anything = option<unknown>("anything", () => true)

const isTimeSpan = (value: unknown): value is TimeSpan =>
  Predicate.isNumber(value)
    ? value >= 0
    : (Predicate.isString(value) || Duration.isDuration(value)) &&
      Option.exists(Duration.fromInput(value as TimeSpan), (duration) => !Duration.isNegative(duration))

export const timeSpan = option<TimeSpan>('zero or more milliseconds, or a text such as "60 seconds"', isTimeSpan)

export const timeSpanBetween = (min: TimeSpan & string, max: TimeSpan & string) =>
  option<TimeSpan>(
    `a time from "${min}" to "${max}"`,
    (value) => isTimeSpan(value) && toMillis(value) >= toMillis(min) && toMillis(value) <= toMillis(max)
  )

const kindOf = (value: unknown): string => Object.prototype.toString.call(value).slice("[object ".length, -1)

/** A `Map`, or a promise that was not awaited, has no keys, and would pass for an object that sets no limits. */
export const isPlain = (value: unknown): value is Readonly<Record<string, unknown>> => kindOf(value) === "Object"

const plain = (schema: Schema.Decoder<unknown>, orElse: (value: unknown) => boolean = () => false) =>
  Schema.declare((value): value is unknown => isPlain(value) || orElse(value), {
    expected: "an object"
  }).pipe(Schema.decodeTo(schema))

const optionalObject = (schema: Schema.Decoder<unknown>) =>
  Schema.optionalKey(plain(Schema.UndefinedOr(schema), Predicate.isUndefined))

export type Fields = Readonly<Record<string, Schema.Decoder<unknown>>>

/** The options of every session and step are checked, so plain ones that are right skip Schema. */
const quickTest = (fields: Fields): ((input: unknown) => boolean) => {
  const testOf = new Map(Object.entries(fields).map(([key, schema]) => [key, tests.get(schema)]))
  // A field with no test may be one that is required.
  if (![...testOf.values()].every(Predicate.isFunction)) return () => false
  return (input) =>
    Predicate.isObject(input) &&
    Object.getPrototypeOf(input) === Object.prototype &&
    Object.keys(input).every((key) => testOf.get(key)?.(input[key]))
}

/** A group of options that may be left out. */
export const group = (fields: Fields) => {
  const schema = optionalObject(Schema.Struct(fields))
  tests.set(schema, Predicate.or(Predicate.isUndefined, quickTest(fields)))
  return schema
}

// A misplaced value may be a prompt or a key, so a message quotes only short, number-like values.
const describe = (value: unknown): string => {
  if (Predicate.isString(value)) return /^[-+$]?[\d.,]+ ?[a-z]{0,12}$/i.test(value) ? inQuotes(value) : "this text"
  if (Predicate.isNumber(value) || Predicate.isBoolean(value) || Predicate.isNullish(value)) return String(value)
  return `this ${kindOf(value)}`
}

const format = SchemaIssue.makeFormatterStandardSchemaV1({
  leafHook: (issue) => {
    if (issue._tag === "MissingKey") return "is missing"
    if (issue._tag === "InvalidValue" && issue.annotations?.message) return issue.annotations.message
    if (issue._tag === "UnexpectedKey" && issue.ast._tag === "Objects") {
      return `is not an option. The options are ${issue.ast.propertySignatures.map((field) => field.name).join(", ")}`
    }
    const expected = (issue._tag === "InvalidType" && issue.ast.annotations?.["expected"]) || "an object"
    return `must be ${String(expected)}, not ${describe(SchemaIssue.hasInput(issue) ? issue.input : undefined)}`
  }
})

const formatKey = (key: unknown): string => (/^[\w.:/@-]{1,80}$/.test(String(key)) ? String(key) : "(a key)")

/** A mistake, and where in the input it is. */
export interface Problem {
  readonly path: ReadonlyArray<string>
  readonly message: string
}

export const explain = ({ path, message }: Problem): string =>
  `${path.map(formatKey).join(".") || "the value"} ${message}`

/** Makes a function that finds the first mistake in an input that must have these fields and no others. */
export const problemFinder = (fields: Fields): ((input: unknown) => Problem | undefined) => {
  const decode = SchemaParser.decodeUnknownResult(plain(Schema.Struct(fields)), {
    onExcessProperty: "error",
    reportInput: true
  })
  return (input) => {
    const result = decode(input)
    if (Result.isSuccess(result)) return undefined
    const { path = [], message } = format(result.failure).issues[0]!
    return { path: path.map(String), message }
  }
}

/** Makes a function that throws `InvalidOptions` unless its input has these fields and no others. */
export const validator = (subject: string, fields: Fields): ((input: unknown) => void) => {
  const problemIn = problemFinder(fields)
  const passesQuickly = quickTest(fields)
  return (input) => {
    if (passesQuickly(input)) return
    const problem = problemIn(input)
    if (problem) throw invalid(subject, explain(problem))
  }
}

export const invalid = (subject: string, problem: string): InvalidOptions =>
  new InvalidOptions({ message: `Invalid ${subject}: ${problem}.` })

/** Says what went wrong in someone's callback or service. Another error's own text could hold content, so it is left out. */
export const describeFault = (error: unknown): string =>
  error instanceof InvalidOptions ? error.message : `It threw ${error instanceof Error ? error.name : "a value"}.`
