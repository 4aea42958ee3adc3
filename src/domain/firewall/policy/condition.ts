/** Compiles the `when` conditions of a policy, which are written in CEL. */
import type { ASTNode, Environment } from "@marcbachmann/cel-js"
import type { RE2JS } from "re2js"
import { BoundedMap } from "../../util/boundedMap.ts"
import { cel, re2 } from "./libraries.cjs"
import { indexedRecordIn, onlyRecordIn } from "./parameters.ts"
import { type Data, isList, isRecord } from "./plainData.ts"
import type { Condition } from "./ruleSet.ts"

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

const isArgs = (node: ASTNode): boolean => node.op === "id" && node.args === "args"

const argumentNamedBy = (node: ASTNode): string | undefined => {
  if (node.op === "." || node.op === ".?") return isArgs(node.args[0]) ? node.args[1] : undefined
  return (node.op === "[]" || node.op === "[?]") && isArgs(node.args[0]) ? textOf(node.args[1]) : undefined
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

/** Throws if the condition does not parse or is not boolean. `location` says where it is written, for messages. */
export const compileCondition = (source: string, location: string): Condition => {
  const program = (environment ??= makeEnvironment()).parse(source)
  const nodes = nodesIn(program.ast)
  nodes.forEach(useBoundedFunctions)
  const { error, type } = program.check()
  if (error) throw error
  if (type !== "bool" && type !== "dyn") throw new Error(`it gives a ${type}, and must give true or false`)

  // A condition that names an argument needs an object. On a list, `has(args.force)` would always be false.
  const names = nodes.flatMap((node) => argumentNamedBy(node) ?? [])

  return (input) => {
    const args =
      names.length > 0 && isList(input.args)
        ? (onlyRecordIn(input.args) ?? indexedRecordIn(input.args, names))
        : input.args
    if (!args)
      return `the condition ${location} names an argument, and this tool's have no names. Give it \`parameters\``
    try {
      const answer: unknown = program({ ...input, args: copyOf(args) })
      return typeof answer === "boolean" ? answer : `the condition ${location} gave neither true nor false`
    } catch (error) {
      return `the condition ${location} failed with ${failureOf(source, error)}`
    }
  }
}
