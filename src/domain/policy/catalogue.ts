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

/** Whether a rule says that a text could not be read, rather than what it would do. */
export const isAboutAnalysis = ({ id }: BuiltInRule): boolean => ANALYSIS.includes(id)

const ANALYSIS = ["shell.too-complex"]
