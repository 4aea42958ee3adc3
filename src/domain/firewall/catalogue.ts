/** The list of all built-in rules. */
import * as actionRules from "./actions/rules.ts"
import type { BuiltInRule } from "./builtIn.ts"
import { shellRules } from "./shell/rules.ts"
import { sqlRules } from "./sql/rules.ts"

export const callTooComplex: BuiltInRule = {
  id: "call.too-complex",
  outcome: "ask",
  reason: "The arguments are too many, too large or too deeply nested to be checked.",
  advice: "Split the call into smaller ones."
}

export const callUnreadable: BuiltInRule = {
  id: "call.unreadable",
  outcome: "deny",
  reason: "The arguments are cut short, are not valid JSON, or are only computed when the call runs.",
  advice: "Make the call again with each argument written out in full, or split it into smaller calls."
}

/** The key under which an adapter gives arguments that it could not parse. */
export const UNPARSED = "$unparsed"

export const builtInRules: ReadonlyArray<BuiltInRule> = [
  ...Object.values<BuiltInRule>(actionRules),
  ...shellRules,
  ...sqlRules,
  callTooComplex,
  callUnreadable
].toSorted((a, b) => (a.id < b.id ? -1 : 1))
