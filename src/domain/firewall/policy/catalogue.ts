/** The list of all built-in rules. */
import { shellRules } from "../shell/rules.ts"
import { sqlRules } from "../sql/rules.ts"
import type { BuiltInRule } from "./builtIn.ts"

export const callTooComplex: BuiltInRule = {
  id: "call.too-complex",
  outcome: "ask",
  reason: "The arguments are too many, too large or too deeply nested to be checked.",
  advice: "Split the call into smaller ones."
}

export const builtInRules: ReadonlyArray<BuiltInRule> = [...shellRules, ...sqlRules, callTooComplex].toSorted((a, b) =>
  a.id < b.id ? -1 : 1
)
