import { shellRules } from "../shell/rules.ts"
import { sqlRules } from "../sql/rules.ts"
import type { BuiltInRule } from "./builtIn.ts"
import { MAX_DEPTH, MAX_VALUES } from "./plainData.ts"

export const callTooComplex: BuiltInRule = {
  id: "call.too-complex",
  outcome: "ask",
  reason: `The arguments are over ${MAX_DEPTH} levels deep or hold over ${MAX_VALUES / 1e6} million values, so they cannot be checked.`,
  advice: "Split the call into smaller ones."
}

export const builtInRules: ReadonlyArray<BuiltInRule> = [...shellRules, ...sqlRules, callTooComplex].toSorted((a, b) =>
  a.id < b.id ? -1 : 1
)
