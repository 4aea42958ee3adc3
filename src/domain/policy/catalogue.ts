import { shellRules } from "../shell/rules.ts"
import { sqlRules } from "../sql/rules.ts"
import type { BuiltInRule } from "./builtIn.ts"
import { MAX_DEPTH, MAX_VALUES } from "./plainData.ts"

export const callTooComplex: BuiltInRule = {
  id: "call.too-complex",
  outcome: "ask",
  reason: `The arguments are over ${MAX_DEPTH} levels deep or hold over ${MAX_VALUES} values, so they cannot be checked.`,
  advice: "Split the call into smaller ones."
}

export const builtInRules: ReadonlyArray<BuiltInRule> = [...shellRules, ...sqlRules, callTooComplex]

const aboutAnalysis = new Set(["shell.computed-command", "shell.syntax-error"])

/** Whether a rule says only that a text does not read as shell, which is true of most English. */
export const isAboutAnalysis = ({ id }: BuiltInRule): boolean => aboutAnalysis.has(id)
