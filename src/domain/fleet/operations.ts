/** The changes that operators, and programs as they start, make to a named account. */
import { isDeepStrictEqual } from "node:util"
import { returnable } from "../amount.ts"
import type { Draft } from "../log/receipt.ts"
import { formatUsd, toNanoUsd, toUsd } from "../money.ts"
import { invalid } from "../options/validation.ts"
import { currentBucket, isInWindow, limitsOf, noBudget, openWindow } from "./account.ts"
import { EXHAUSTED } from "./notices.ts"
import { type Adjustment, type BudgetOptions, checkBudget, MAX_REASON_LENGTH } from "./options.ts"
import type { AccountRecord, Spend, StoredBudget } from "./record.ts"
import { noSpend, sumOf, withoutCredit } from "./spend.ts"
import { windowAt } from "./window.ts"
import type { WorkingCopy } from "./workingCopy.ts"

/** Some accounts' spend in each recent bucket. Several rows may share an account and a bucket. */
export type History = ReadonlyArray<Spend & { readonly account: string; readonly bucket: number }>

/** The model under which an adjustment is reported. */
const ADJUSTMENT = "(adjustment)"

const limitOptions = ["usd", "tokens", "modelCalls"] as const

/** What `options` leaves out stays as it is in `base`. */
export const budgetFrom = (options: BudgetOptions, base = noBudget): StoredBudget => {
  const limit = (name: (typeof limitOptions)[number]) =>
    options[name] === Infinity ? null : (options[name] ?? base[name])
  return {
    usd: limit("usd"),
    tokens: limit("tokens"),
    modelCalls: limit("modelCalls"),
    per: options.per ?? base.per,
    timeZone: options.timeZone ?? base.timeZone,
    alertAt: [...new Set([options.alertAt ?? base.alertAt].flat())].toSorted((a, b) => a - b),
    mode: options.mode ?? base.mode
  }
}

const clearExhausted = (account: AccountRecord): void => {
  account.refused = false
  account.said = account.said.filter((notice) => notice !== EXHAUSTED)
}

const applyBudget = (copy: WorkingCopy, account: AccountRecord, budget: StoredBudget, history: History): void => {
  const before = account.budget
  account.budget = budget
  if (
    !isDeepStrictEqual(
      windowAt(Math.max(copy.nowMillis, account.window.startMillis), budget.per, budget.timeZone),
      account.window
    )
  ) {
    openWindow(account, copy.nowMillis)
    const entries = [...history, ...copy.unwritten].filter(
      (entry) => entry.account === account.name && isInWindow(account, entry.bucket)
    )
    account.spent = withoutCredit(budget.per === "life" ? account.lifetime : sumOf(entries))
    account.resetAtMillis = 0
  }
  const [old, now] = [limitsOf(before), limitsOf(budget)]
  if (budget.mode !== before.mode || returnable.some((dimension) => now[dimension] > old[dimension]))
    clearExhausted(account)
}

export const isRegistered = (account: AccountRecord, budget: StoredBudget): boolean =>
  isDeepStrictEqual(account.registered, budget)

/** A different window would forget what is spent, so it counts as looser too. */
const isLooser = (budget: StoredBudget, before: StoredBudget): boolean => {
  const [now, old] = [limitsOf(budget), limitsOf(before)]
  const hasNewWindow = budget.per !== before.per || budget.timeZone !== before.timeZone
  const alertsLater = Math.min(...budget.alertAt) > Math.min(...before.alertAt)
  const stopsEnforcing = budget.mode === "shadow" && before.mode === "enforce"
  const loosensAll = hasNewWindow || alertsLater || stopsEnforcing
  return returnable.some((dimension) => old[dimension] !== Infinity && (loosensAll || now[dimension] > old[dimension]))
}

/** Thrown when a program that may only tighten its budget tries to loosen it. */
export class Loosened extends Error {}

/** A program's budget never replaces what an operator has set. */
export const register = (
  copy: WorkingCopy,
  account: AccountRecord,
  budget: StoredBudget,
  history: History,
  mayLoosen: boolean
): void => {
  const before = account.budget
  account.registered = budget
  // A program may start to enforce an operator's limit, but may not stop.
  const keepsEnforcing = before.mode === "enforce" && limitOptions.some((limit) => account.overridden.includes(limit))
  const kept = Object.entries(before).filter(
    ([option]) => account.overridden.includes(option) || (option === "mode" && keepsEnforcing)
  )
  const merged: StoredBudget = { ...budget, ...Object.fromEntries(kept) }
  // An amount that is meant for a month must not become the limit of a day.
  const inForce = Object.entries(before).filter(
    ([option, limit]) => option !== "alertAt" && option !== "mode" && limit !== null
  )
  applyBudget(
    copy,
    account,
    merged.per === budget.per ? merged : { ...merged, ...Object.fromEntries(inForce) },
    history
  )
  if (!mayLoosen && isLooser(account.budget, before)) throw new Loosened()
}

export const setBudget = (
  copy: WorkingCopy,
  account: AccountRecord,
  options: BudgetOptions,
  history: History
): void => {
  const given = Object.entries(options).flatMap(([option, value]) => (value === undefined ? [] : option))
  // A limit depends on its window, so setting one also keeps a program from changing the window.
  const window = (options.usd ?? options.tokens ?? options.modelCalls) === undefined ? [] : ["per", "timeZone"]
  account.overridden = [...new Set([...account.overridden, ...given, ...window])]
  applyBudget(copy, account, budgetFrom(options, account.budget), history)
}

export const restoreBudget = (copy: WorkingCopy, account: AccountRecord, history: History): void => {
  if (!account.registered) throw invalid("restore", "no program has registered a budget to go back to")
  account.overridden = []
  applyBudget(copy, account, account.registered, history)
}

/** Sets this window's spend to zero. The history and the open holds stay. */
export const resetSpend = (copy: WorkingCopy, account: AccountRecord): void => {
  openWindow(account, copy.nowMillis)
  account.resetAtMillis = copy.nowMillis
}

export const adjust = (copy: WorkingCopy, account: AccountRecord, { spentUsd, limitUsd }: Adjustment): void => {
  const refuse = (problem: string) => invalid("adjustment", problem)
  if (limitUsd) {
    if (account.budget.usd === null) throw refuse("there is no dollar limit to change. Set one first")
    const usd = toUsd(toNanoUsd(account.budget.usd) + toNanoUsd(limitUsd))
    if (usd < 0) throw refuse(`the limit is only ${formatUsd(account.budget.usd)}`)
    checkBudget({ usd })
    setBudget(copy, account, { usd }, [])
  }
  if (spentUsd) {
    const { spent } = account
    const nanoUsd = toNanoUsd(spentUsd)
    if (spent.nanoUsd + nanoUsd < 0) throw refuse(`only ${formatUsd(toUsd(spent.nanoUsd))} is spent in this window`)
    // An invoice usually corrects the unconfirmed spend, so a refund comes out of that first.
    const unconfirmedNanoUsd = nanoUsd > 0 ? 0 : Math.max(nanoUsd, -spent.unconfirmedNanoUsd)
    const place = { bucket: currentBucket(account, copy.nowMillis), agent: account.name, model: ADJUSTMENT }
    copy.post(account, { ...noSpend, nanoUsd, unconfirmedNanoUsd, ...place })
    if (nanoUsd < 0) clearExhausted(account)
  }
}

/** A long reason is cut rather than refused: nothing should stand in the way of a kill. */
export const reasonFrom = (reason = ""): string => reason.slice(0, MAX_REASON_LENGTH)

export const kill = (copy: WorkingCopy, account: AccountRecord, reason: string): void => {
  const last = account.kill
  if (last?.active && !last.all) return
  const receiptId = copy.log.note({ type: "kill", agent: account.name, note: reason || undefined })
  // If a kill-all had already killed this agent, a kill by name keeps it killed after the kill-all is lifted.
  account.kill = last?.active
    ? { ...last, reason: reason || last.reason, receiptId, all: false }
    : { serial: (last?.serial ?? 0) + 1, active: true, reason, atMillis: copy.nowMillis, receiptId, all: false }
}

export const revive = (copy: WorkingCopy, account: AccountRecord): void => {
  if (!account.kill?.active) return
  copy.log.note({ type: "revive", agent: account.name, follows: [account.kill.receiptId] })
  account.kill = { ...account.kill, active: false }
}

export type BudgetChange = Extract<Draft, { type: "budget" }>["change"]

/** Makes a change to a budget, with its receipt. */
export const withReceipt = (
  copy: WorkingCopy,
  account: AccountRecord,
  change: BudgetChange,
  make: () => void
): void => {
  const spentBeforeUsd = toUsd(account.spent.nanoUsd)
  make()
  const { usd, tokens, modelCalls, per, timeZone, mode } = account.budget
  const limits = { usd: usd ?? undefined, tokens: tokens ?? undefined, modelCalls: modelCalls ?? undefined }
  const spent = { spentUsd: toUsd(account.spent.nanoUsd), spentBeforeUsd }
  copy.log.note({ type: "budget", agent: account.name, change, ...limits, per, timeZone, mode, ...spent })
}
