import type { DetectorOptions } from "../options/session.ts"
import { cycleRule } from "./cycle.ts"
import { repetitionRule } from "./repetition.ts"
import type { Rule } from "./rule.ts"
import { stagnationRule } from "./stagnation.ts"

/** Creates the optional loop rules for one session. */
export const rulesFor = (options: DetectorOptions): Array<Rule> => {
  const rules: Array<Rule> = []
  if (options.maxLoops) rules.push(cycleRule(options.maxLoops, options.cycleLength))
  if (options.maxToolRepetitions) rules.push(repetitionRule(options.maxToolRepetitions))
  if (options.maxStagnationSteps) rules.push(stagnationRule(options.maxStagnationSteps, options.stagnationSimilarity))
  return rules
}
