/** Default budgets, for the names that match a pattern and have no limits of their own. */
import { invalid } from "../options/validation.ts"
import { inQuotes } from "../util/text.ts"
import { noBudget } from "./account.ts"
import { budgetFrom, copyOf, hasLimits, versionOf } from "./budget.ts"
import { checkVersion, receiptFieldsOf } from "./operations.ts"
import type { BudgetOptions } from "./options.ts"
import type { FleetRecord } from "./record.ts"
import type { AgentStatus } from "./status.ts"
import type { WorkingCopy } from "./workingCopy.ts"

/** They are in the record that every commit reads. */
const MAX_DEFAULTS = 50

/** The budget that each name which matches a pattern gets for itself. */
export interface DefaultBudget {
  readonly pattern: string
  readonly budget: Omit<AgentStatus["budget"], "setBy">
  /** Changes whenever the budget does. */
  readonly budgetVersion: string
}

export const defaultsIn = ({ defaults }: FleetRecord): Array<DefaultBudget> =>
  defaults.map(({ pattern, budget }) => ({ pattern, budget: copyOf(budget), budgetVersion: versionOf(budget) }))

/** What `options` leaves out stays as it is. With `null`, the default is removed. */
export const setDefault = (
  { fleet, log }: WorkingCopy,
  pattern: string,
  options: BudgetOptions | null,
  ifVersion?: string
): void => {
  const before = fleet.defaults.find((each) => each.pattern === pattern)?.budget
  const others = fleet.defaults.filter((each) => each.pattern !== pattern)
  const budget = options ? budgetFrom(options, before) : noBudget
  checkVersion(before ?? noBudget, ifVersion)
  if (!options && !before) throw invalid("pattern", `there is no default budget for ${inQuotes(pattern)}`)
  if (options && !before && !hasLimits(budget) && Object.values(options).every((value) => value !== Infinity))
    throw invalid("budget", "a new default needs a limit")
  if (others.length >= MAX_DEFAULTS)
    throw invalid("pattern", `a store can have at most ${MAX_DEFAULTS} default budgets`)

  fleet.defaults = options
    ? [...others, { pattern, budget }].toSorted((a, b) => (a.pattern < b.pattern ? -1 : 1))
    : others
  fleet.defaultsRevision++
  const change = options ? "set-default" : "remove-default"
  log.note({ type: "budget", agent: pattern, change, ...receiptFieldsOf(budget), spentUsd: 0, spentBeforeUsd: 0 })
}
