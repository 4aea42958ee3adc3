/** A budget as it is stored: how it is made from options, and how two compare. */
import { hash } from "node:crypto"
import { returnable } from "../amount.ts"
import { type TimeSpan, toMillis } from "../options/validation.ts"
import { timeUnits } from "../util/timeUnits.ts"
import { limitsOf, noBudget } from "./account.ts"
import { limitOptions, windowNameOf } from "./limitsInUse.ts"
import type { BudgetOptions, LimitOptions } from "./options.ts"
import type { FurtherLimit, Limits, StoredBudget } from "./record.ts"

const limitsFrom = (options: LimitOptions, base: Limits): Limits => {
  const limit = (name: keyof Limits) => (options[name] === Infinity ? null : (options[name] ?? base[name]))
  return { usd: limit("usd"), tokens: limit("tokens"), modelCalls: limit("modelCalls") }
}

/** One spelling for each length, so that equal windows compare as equal. */
const spell = (span: TimeSpan): string => {
  const seconds = Math.ceil(toMillis(span) / 1000)
  const [unit, length] = timeUnits.find(([, length]) => seconds % length === 0)!
  return `${seconds / length} ${unit}${seconds === length ? "" : "s"}`
}

const furtherFrom = (options: LimitOptions): FurtherLimit => ({
  ...limitsFrom(options, noBudget),
  per: options.per ?? null,
  rolling: options.rolling === undefined ? null : spell(options.rolling)
})

/** What `options` leaves out stays as it is in `base`. */
export const budgetFrom = (options: BudgetOptions, base = noBudget): StoredBudget => ({
  ...limitsFrom(options, base),
  per: options.per ?? base.per,
  timeZone: options.timeZone ?? base.timeZone,
  alertAt: [...new Set([options.alertAt ?? base.alertAt].flat())].toSorted((a, b) => a - b),
  mode: options.mode ?? base.mode,
  billingDay: options.billingDay ?? base.billingDay,
  also: options.also?.map(furtherFrom) ?? base.also
})

/** A copy that a caller can change without changing the cached record. */
export const copyOf = (budget: StoredBudget): StoredBudget => ({
  ...budget,
  alertAt: [...budget.alertAt],
  also: budget.also.map((limit) => ({ ...limit }))
})

export const hasLimits = (budget: StoredBudget): boolean =>
  budget.also.length > 0 || limitOptions.some((limit) => budget[limit] !== null)

/** Whether some limit of `before` is now higher or gone. One in a different window would forget what is spent, and does not count. */
export const raisesALimit = (budget: StoredBudget, before: StoredBudget): boolean =>
  [before, ...before.also].some((old) =>
    returnable.some(
      (dimension) =>
        limitsOf(old)[dimension] !== Infinity &&
        ![budget, ...budget.also].some(
          (now) => windowNameOf(now) === windowNameOf(old) && limitsOf(now)[dimension] <= limitsOf(old)[dimension]
        )
    )
  )

export const isLooser = (budget: StoredBudget, before: StoredBudget): boolean => {
  const hasNewCalendar = budget.timeZone !== before.timeZone || budget.billingDay !== before.billingDay
  const alertsLater = Math.min(...budget.alertAt) > Math.min(...before.alertAt)
  const stopsEnforcing = budget.mode === "shadow" && before.mode === "enforce"
  return (hasLimits(before) && (hasNewCalendar || alertsLater || stopsEnforcing)) || raisesALimit(budget, before)
}

/** Changes whenever the budget does, and not with its spend. */
export const versionOf = ({ usd, tokens, modelCalls, per, timeZone, alertAt, mode, billingDay, also }: StoredBudget) =>
  hash("sha256", JSON.stringify([usd, tokens, modelCalls, per, timeZone, alertAt, mode, billingDay, also])).slice(0, 16)
