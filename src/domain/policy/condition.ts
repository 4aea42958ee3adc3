/** Conditions in CEL. */
import { type ASTNode, Environment } from "@marcbachmann/cel-js"
import { RE2JS } from "re2js"
import { Recent } from "../recent.ts"
import type { Condition } from "./ruleSet.ts"

/** The library's own `matches` backtracks and cannot be replaced, so each call of it is renamed to this one. */
const LINEAR_MATCHES = "matchesInLinearTime"

const patterns = new Recent<string, RE2JS>(2000)

const compiled = (pattern: string): RE2JS =>
  patterns.get(pattern) ?? patterns.set(pattern, RE2JS.compile(pattern)).get(pattern)!

const environment = new Environment({ homogeneousAggregateLiterals: false, enableOptionalTypes: true })
  .registerVariable("tool", "string")
  .registerVariable("agent", "string")
  .registerVariable("args", "dyn")
  .registerFunction(`string.${LINEAR_MATCHES}(string): bool`, (text: string, pattern: string) =>
    compiled(pattern).test(text)
  )

const renameMatches = (part: unknown): void => {
  if (Array.isArray(part)) return part.forEach(renameMatches)
  const node = part as ASTNode | null
  if (!node?.op || node.op === "value") return
  if (node.op === "rcall" && node.args[0] === "matches") {
    node.args[0] = LINEAR_MATCHES
    const [pattern] = node.args[2]
    // Now, so that a bad pattern is found when the policy is loaded.
    if (pattern?.op === "value" && typeof pattern.args === "string") compiled(pattern.args)
  }
  renameMatches(node.args)
}

export const summaryOf = (error: unknown): string => {
  const { summary, message } = error as { summary?: string; message: string }
  return (summary ?? message).replaceAll(LINEAR_MATCHES, "matches")
}

/** An error's own text can quote an argument, so only its code is told, with the part of the condition that failed. */
const failureOf = (source: string, error: unknown): string => {
  const { code, range } = error as { code?: string; range?: { start: number; end: number } }
  return `${code?.replaceAll("_", " ") ?? "an error"} at \`${source.slice(range?.start, range?.end)}\``
}

/** Throws if it does not parse, or cannot be true or false. `place` says where it is written. */
export const compileCondition = (source: string, place: string): Condition => {
  const program = environment.parse(source)
  renameMatches(program.ast)
  const { error, type } = program.check()
  if (error) throw error
  if (type !== "bool" && type !== "dyn") throw new Error(`it gives a ${type}, and must give true or false`)

  return (facts) => {
    try {
      const answer: unknown = program(facts)
      return typeof answer === "boolean" ? answer : `the condition ${place} gave neither true nor false`
    } catch (error) {
      return `the condition ${place} failed with ${failureOf(source, error)}`
    }
  }
}
