/** The changes that operators, and programs as they start, make to a named account. */
import { isDeepStrictEqual } from "node:util"
import type { Draft } from "../log/receipt.ts"
import { formatUsd, toNanoUsd, toUsd } from "../money.ts"
import { invalid } from "../options/validation.ts"
import { formatFigure } from "../util/text.ts"
import { clearExhausted, currentBucket, openWindow } from "./account.ts"
import { applyBudget, rebuildBudget } from "./applyBudget.ts"
import { budgetFrom, isLooser, versionOf } from "./budget.ts"
import type { MadeEarlier } from "./killAll.ts"
import { describeLimits } from "./limitsInUse.ts"
import { type Adjustment, type BudgetOptions, checkBudget, MAX_REASON_LENGTH } from "./options.ts"
import type { AccountRecord, StoredBudget } from "./record.ts"
import { noSpend } from "./spend.ts"
import type { WorkingCopy } from "./workingCopy.ts"

/** The model under which an adjustment is reported. */
const ADJUSTMENT = "(adjustment)"

export const isRegistered = (account: AccountRecord, budget: StoredBudget): boolean =>
  isDeepStrictEqual(account.registered, budget)

/** Thrown when a program that may only tighten its budget tries to loosen it. */
export class Loosened extends Error {}

/** Thrown when a budget has changed since the caller read it. */
export class StaleVersion extends Error {}

export const checkVersion = (budget: StoredBudget, ifVersion: string | undefined): void => {
  if (ifVersion !== undefined && ifVersion !== versionOf(budget)) throw new StaleVersion()
}

export const register = (copy: WorkingCopy, account: AccountRecord, budget: StoredBudget, mayLoosen: boolean): void => {
  const before = account.budget
  account.registered = budget
  rebuildBudget(copy, account)
  if (!mayLoosen && isLooser(account.budget, before)) throw new Loosened()
}

export const setBudget = (copy: WorkingCopy, account: AccountRecord, options: BudgetOptions): void => {
  const given = Object.entries(options).flatMap(([option, value]) => (value === undefined ? [] : option))
  // A limit depends on its window, so setting one also keeps a program from changing the window.
  const setsLimit = (options.usd ?? options.tokens ?? options.modelCalls) !== undefined
  const window = [...(setsLimit ? ["per"] : []), ...(setsLimit || options.also ? ["timeZone", "billingDay"] : [])]
  account.overridden = [...new Set([...account.overridden, ...given, ...window])]
  applyBudget(copy, account, budgetFrom(options, account.budget))
}

export const restoreBudget = (copy: WorkingCopy, account: AccountRecord): void => {
  if (!account.registered && account.defaultPattern === null)
    throw invalid("restore", "no program has registered a budget to go back to")
  account.overridden = []
  rebuildBudget(copy, account)
}

/** Sets the spend of every window to zero. The history and the open holds stay. */
export const resetSpend = (copy: WorkingCopy, account: AccountRecord): void => {
  account.counters = account.counters.map((counter) => ({ ...counter, slices: [] }))
  openWindow(account, copy.nowMillis)
  account.refused = false
  account.said = []
  account.resetAtMillis = copy.nowMillis
}

export const adjust = (copy: WorkingCopy, account: AccountRecord, { spentUsd, limitUsd }: Adjustment): void => {
  const refuse = (problem: string) => invalid("adjustment", problem)
  if (limitUsd) {
    if (account.budget.usd === null) throw refuse("there is no dollar limit to change. Set one first")
    const usd = toUsd(toNanoUsd(account.budget.usd) + toNanoUsd(limitUsd))
    if (usd < 0) throw refuse(`the limit is only ${formatUsd(account.budget.usd)}`)
    checkBudget({ usd })
    setBudget(copy, account, { usd })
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

export const kill = (copy: WorkingCopy, account: AccountRecord, reason: string, made?: MadeEarlier): void => {
  const last = account.kill
  if (last?.active && !last.all) return
  const receiptId = copy.log.note({ type: "kill", agent: account.name, note: reason || undefined }, made?.receiptId)
  // If a kill-all had already killed this agent, a kill by name keeps it killed after the kill-all is lifted.
  account.kill = last?.active
    ? { ...last, reason: reason || last.reason, receiptId, all: false }
    : {
        serial: (last?.serial ?? 0) + 1,
        active: true,
        reason,
        atMillis: made?.atMillis ?? copy.nowMillis,
        receiptId,
        all: false
      }
}

export const revive = (copy: WorkingCopy, account: AccountRecord): void => {
  if (!account.kill?.active) return
  copy.log.note({ type: "revive", agent: account.name, follows: [account.kill.receiptId] })
  account.kill = { ...account.kill, active: false }
}

export const receiptFieldsOf = ({ usd, tokens, modelCalls, per, timeZone, billingDay, also, mode }: StoredBudget) => ({
  usd: usd ?? undefined,
  tokens: tokens ?? undefined,
  modelCalls: modelCalls ?? undefined,
  per,
  timeZone,
  billingDay: billingDay === 1 ? undefined : billingDay,
  also: also.length > 0 ? describeLimits(also, formatFigure) : undefined,
  mode
})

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
  const spent = { spentUsd: toUsd(account.spent.nanoUsd), spentBeforeUsd }
  copy.log.note({ type: "budget", agent: account.name, change, ...receiptFieldsOf(account.budget), ...spent })
}
