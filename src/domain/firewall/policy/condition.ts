/** Compiles the `when` conditions of a policy, which are written in CEL. */
import type { ASTNode, Environment } from "@marcbachmann/cel-js"
import type { RE2JS } from "re2js"
import { BoundedMap } from "../../util/boundedMap.ts"
import { type Data, isList, isRecord } from "../../util/plainData.ts"
import { indexedRecordIn, onlyRecordIn } from "../calls/parameters.ts"
import { cel, re2 } from "../libraries.cjs"
import { type Kept, MAX_VALUE_LENGTH, tallyFields, viewOf } from "./history.ts"
import type { Condition, ConditionInput, Keep } from "./ruleSet.ts"

/**
 * The CEL library's `matches` and `duration` can backtrack for a very long time, and cannot be overridden. Calls to
 * them get this suffix, which selects our own bounded versions.
 */
const BOUNDED = "InBoundedTime"
const LONGEST_DURATION = 100

const patterns = new BoundedMap<string, RE2JS>(2000)

const compiled = (pattern: string): RE2JS =>
  patterns.get(pattern) ?? patterns.set(pattern, re2().RE2JS.compile(pattern)).get(pattern)!

let environment: Environment | undefined

const makeEnvironment = () =>
  new (cel().Environment)({ homogeneousAggregateLiterals: false, enableOptionalTypes: true })
    .registerVariable("tool", "string")
    .registerVariable("agent", "string")
    .registerVariable("args", "dyn")
    .registerVariable("history", "dyn")
    .registerFunction(`string.matches${BOUNDED}(string): bool`, (text: string, pattern: string) =>
      compiled(pattern).test(text)
    )
    .registerFunction(`duration${BOUNDED}(string): google.protobuf.Duration`, (text: string) =>
      cel().evaluate("duration(text)", { text: text.length > LONGEST_DURATION ? "" : text })
    )

const nodesIn = (part: unknown): ReadonlyArray<ASTNode> => {
  if (Array.isArray(part)) return part.flatMap(nodesIn)
  const node = part as ASTNode | null
  return !node?.op || node.op === "value" ? [] : [node, ...nodesIn(node.args)]
}

const textOf = (node: ASTNode | undefined) =>
  node?.op === "value" && typeof node.args === "string" ? node.args : undefined

const useBoundedFunctions = (node: ASTNode): void => {
  if (node.op === "call" && node.args[0] === "duration") node.args[0] += BOUNDED
  if (node.op !== "rcall" || node.args[0] !== "matches") return
  node.args[0] += BOUNDED
  // Compile the pattern now, so that an invalid one is reported when the policy is loaded.
  const pattern = textOf(node.args[2][0])
  if (pattern?.includes("\b")) throw new Error("\\b is a backspace here. Write the pattern as r'...'")
  if (pattern) compiled(pattern)
}

const isVariable = (name: string) => (node: ASTNode) => node.op === "id" && node.args === name

/** The name in `owner.name` or `owner["name"]`, if the node is one of those. */
const fieldOf = (isOwner: (node: ASTNode) => unknown, node: ASTNode): string | undefined => {
  if (node.op === "." || node.op === ".?") return isOwner(node.args[0]) ? node.args[1] : undefined
  return (node.op === "[]" || node.op === "[?]") && isOwner(node.args[0]) ? textOf(node.args[1]) : undefined
}

const tallyNamedBy = (node: ASTNode) => fieldOf(isVariable("history"), node)

/** A misspelt name would read as a call that never happened, so it is refused when the policy is loaded. */
const talliesIn = (nodes: ReadonlyArray<ASTNode>, remembered: ReadonlyArray<string> | undefined) => {
  const names = nodes.flatMap((node) => tallyNamedBy(node) ?? [])
  const fields = nodes.flatMap((node) => fieldOf(tallyNamedBy, node) ?? [])
  const uses = nodes.filter(isVariable("history")).length
  if (uses > 0 && !remembered) throw new Error("what is remembered cannot depend on the history")
  const unknown = names.find((name) => !remembered?.includes(name))
  if (unknown !== undefined) throw new Error(`nothing under \`remember\` is called "${unknown}"`)
  if (fields.filter((field) => tallyFields.includes(field)).length < uses)
    throw new Error(`write history.NAME.FIELD, where the field is one of ${tallyFields.join(", ")}`)
  return names
}

const copies = new WeakMap<object, unknown>()

/** Converts objects to Maps. The library reads a value's type from `constructor`, which could be an argument's name. */
const withMaps = (data: Data): unknown => {
  if (isList(data)) return data.map(withMaps)
  return isRecord(data) ? new Map(Object.entries(data).map(([key, value]) => [key, withMaps(value)])) : data
}

const copyOf = (args: Data & object): unknown => copies.get(args) ?? copies.set(args, withMaps(args)).get(args)

export const summaryOf = (error: unknown): string => {
  const { summary, message } = error as { summary?: string; message: string }
  return (summary ?? message).replaceAll(BOUNDED, "")
}

/** Describes a failure by its code and the part of the condition that failed. The message could quote an argument. */
const failureOf = (source: string, error: unknown): string => {
  const { code, range } = error as { code?: string; range?: { start: number; end: number } }
  return `${code?.replaceAll("_", " ") ?? "an error"} at \`${source.slice(range?.start, range?.end)}\``
}

/** `subject` names the expression in messages, as in "the condition on line 3". */
const compileExpression = (source: string, subject: string, remembered: ReadonlyArray<string> | undefined) => {
  const program = (environment ??= makeEnvironment()).parse(source)
  const nodes = nodesIn(program.ast)
  nodes.forEach(useBoundedFunctions)
  const { error, type } = program.check()
  if (error) throw error
  const tallies = talliesIn(nodes, remembered)

  // An expression that names an argument needs an object. On a list, `has(args.force)` would always be false.
  const names = nodes.flatMap((node) => fieldOf(isVariable("args"), node) ?? [])

  /** Gives a message if it fails. */
  const evaluate = ({ history, ...input }: ConditionInput): { readonly value: unknown } | string => {
    const args =
      names.length > 0 && isList(input.args)
        ? (onlyRecordIn(input.args) ?? indexedRecordIn(input.args, names))
        : input.args
    if (!args) return `${subject} names an argument, and this tool's have no names. Give it \`parameters\``
    if (tallies.length > 0 && !history) return `${subject} reads the session's history, which this client did not send`
    const views = new Map(tallies.map((name) => [name, viewOf(history!, name)]))
    try {
      return { value: program({ ...input, args: copyOf(args), history: views }) }
    } catch (error) {
      return `${subject} failed with ${failureOf(source, error)}`
    }
  }
  return { type, evaluate, readsHistory: tallies.length > 0 }
}

/**
 * Throws if the condition does not parse or is not boolean. `location` says where it is written, for messages, and
 * `remembered` has the names that it may look up in the history.
 */
export const compileCondition = (source: string, location: string, remembered?: ReadonlyArray<string>): Condition => {
  const subject = `the condition ${location}`
  const { type, evaluate, readsHistory } = compileExpression(source, subject, remembered)
  if (type !== "bool" && type !== "dyn") throw new Error(`it gives a ${type}, and must give true or false`)
  const test = (input: ConditionInput) => {
    const result = evaluate(input)
    if (typeof result === "string") return result
    return typeof result.value === "boolean" ? result.value : `${subject} gave neither true nor false`
  }
  return Object.assign(test, { readsHistory })
}

const isKept = (value: unknown): value is Kept =>
  typeof value === "string"
    ? value.length <= MAX_VALUE_LENGTH
    : typeof value === "boolean" || (typeof value === "number" && Math.abs(value) <= Number.MAX_SAFE_INTEGER)

export const compileKeep = (source: string, location: string): Keep => {
  const subject = `\`keep\` ${location}`
  const { evaluate } = compileExpression(source, subject, undefined)
  return (input) => {
    const result = evaluate(input)
    if (typeof result === "string") return result
    const value = typeof result.value === "bigint" ? Number(result.value) : result.value
    return isKept(value)
      ? { value }
      : `${subject} gave no number, boolean or text of up to ${MAX_VALUE_LENGTH} characters`
  }
}
