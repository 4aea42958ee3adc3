/** Puts a budget in force. It is the program's, or else a default one, under the options that an operator has set. */
import { isDeepStrictEqual } from "node:util"
import { clearExhausted, isInWindow, noBudget, openWindow } from "./account.ts"
import { hasLimits, raisesALimit } from "./budget.ts"
import { count, newCounter, renewed, rollingMillisOf } from "./counter.ts"
import { limitOptions, windowNameOf } from "./limitsInUse.ts"
import type { AccountRecord, Counter, FleetRecord, FurtherLimit, Spend, StoredBudget } from "./record.ts"
import { sumOf, withoutCredit } from "./spend.ts"
import { BUCKET_MILLIS, windowAt } from "./window.ts"

interface Copy {
  readonly fleet: FleetRecord
  readonly nowMillis: number
  historyOf(account: AccountRecord): ReadonlyArray<Spend & { readonly bucket: number }>
}

/** History is kept by the quarter hour, so a new rolling window starts with the quarters that began inside it. */
const counterFromHistory = (copy: Copy, account: AccountRecord, limit: FurtherLimit): Counter => {
  const { nowMillis } = copy
  const fromMillis = limit.rolling ? nowMillis - rollingMillisOf(limit) : 0
  const entries = limit.per === "life" ? [{ ...account.lifetime, bucket: 0 }] : copy.historyOf(account)
  // Refunds go last, so that there is something to take them from.
  const counted = entries
    .filter(({ bucket }) => bucket >= fromMillis)
    .toSorted((a, b) => b.nanoUsd - a.nanoUsd)
    .reduce(
      (counter, entry) => count(limit, counter, entry, Math.min(nowMillis, entry.bucket + BUCKET_MILLIS)),
      newCounter(limit, account.budget, nowMillis)
    )
  return renewed(limit, counted, account.budget, nowMillis)
}

/** A window that stays the same keeps its count. A new one counts what was really spent in it. */
export const applyBudget = (copy: Copy, account: AccountRecord, budget: StoredBudget): void => {
  const { budget: before, counters } = account
  account.budget = budget
  account.counters = budget.also.map((limit) => {
    const kept = counters[before.also.findIndex((old) => windowNameOf(old) === windowNameOf(limit))]
    const { startMillis, endMillis } = newCounter(limit, budget, Math.max(copy.nowMillis, kept?.startMillis ?? 0))
    const isSame = kept?.startMillis === startMillis && kept.endMillis === endMillis
    return isSame ? kept : counterFromHistory(copy, account, limit)
  })
  const window = windowAt(Math.max(copy.nowMillis, account.window.startMillis), budget.per, budget)
  if (!isDeepStrictEqual(window, account.window)) {
    openWindow(account, copy.nowMillis)
    account.spent = withoutCredit(
      budget.per === "life"
        ? account.lifetime
        : sumOf(copy.historyOf(account).filter(({ bucket }) => isInWindow(account, bucket)))
    )
    account.resetAtMillis = 0
  }
  if (budget.mode !== before.mode || raisesALimit(budget, before)) clearExhausted(account)
}

/** The longest pattern that matches. */
const defaultFor = ({ defaults }: FleetRecord, name: string) =>
  defaults
    .filter(({ pattern }) => name.startsWith(pattern.slice(0, -1)))
    .toSorted((a, b) => b.pattern.length - a.pattern.length)[0]

/** What applies where no operator has set an option. A program that gives no limit may still give the calendar. */
const baseOf = (fleet: FleetRecord, account: AccountRecord): StoredBudget => {
  const own = account.registered ?? noBudget
  const matched = hasLimits(own) ? undefined : defaultFor(fleet, account.name)
  account.defaultPattern = matched?.pattern ?? null
  if (!matched) return own
  const calendar = (["timeZone", "billingDay"] as const).filter((option) => own[option] !== noBudget[option])
  return { ...matched.budget, ...Object.fromEntries(calendar.map((option) => [option, own[option]])) }
}

/** Works the budget out afresh. What an operator has set is never replaced. */
export const rebuildBudget = (copy: Copy, account: AccountRecord): void => {
  const { budget: before, overridden } = account
  const base = baseOf(copy.fleet, account)
  // A program may start to enforce an operator's limit, but may not stop.
  const keepsEnforcing =
    before.mode === "enforce" && [...limitOptions, "also"].some((limit) => overridden.includes(limit))
  const kept = Object.entries(before).filter(
    ([option]) => overridden.includes(option) || (option === "mode" && keepsEnforcing)
  )
  const merged: StoredBudget = { ...base, ...Object.fromEntries(kept) }
  // An amount that is meant for a month must not become the limit of a day.
  const inForce = Object.entries(before).filter(
    ([option, limit]) => !["alertAt", "mode", "also"].includes(option) && limit !== null
  )
  applyBudget(copy, account, merged.per === base.per ? merged : { ...merged, ...Object.fromEntries(inForce) })
}

/** The defaults are in one record, the fleet's, and each account takes a change on when it is next read. */
export const followDefaults = (copy: Copy, account: AccountRecord): void => {
  const { fleet } = copy
  if (account.defaultsSeen >= fleet.defaultsRevision) return
  account.defaultsSeen = fleet.defaultsRevision
  const isConcerned = account.defaultPattern !== null || defaultFor(fleet, account.name)
  if (isConcerned && !hasLimits(account.registered ?? noBudget)) rebuildBudget(copy, account)
}
