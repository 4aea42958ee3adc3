/** Rules that read or reset a named account's record. */
import { type Amount, returnable } from "../amount.ts"
import { amountOf } from "../options/session.ts"
import type { AccountRecord, Entry, Spend, StoredBudget } from "./record.ts"
import { addSpend, noSpend, withoutCredit } from "./spend.ts"
import { bucketOf, windowAt } from "./window.ts"

export const noBudget: StoredBudget = {
  usd: null,
  tokens: null,
  modelCalls: null,
  per: "life",
  timeZone: "UTC",
  alertAt: [0.8],
  mode: "enforce"
}

export const newAccount = (name: string): AccountRecord => ({
  name,
  revision: 0,
  epoch: 0,
  budget: noBudget,
  registered: null,
  overridden: [],
  window: windowAt(0, noBudget.per, noBudget.timeZone),
  spent: noSpend,
  lifetime: noSpend,
  resetAtMillis: 0,
  refused: false,
  said: [],
  kill: null,
  killAllsSeen: 0,
  leases: [],
  lapsedUntilMillis: 0,
  silent: [],
  waiters: [],
  holdsEnded: 0,
  activeAtMillis: null
})

export const limitsOf = ({ usd, tokens, modelCalls }: StoredBudget): Amount =>
  amountOf({ usd: usd ?? undefined, tokens: tokens ?? undefined, modelCalls: modelCalls ?? undefined })

/** A hold belongs to the window in which it was placed, however long it stays open. */
export const isInWindow = ({ window }: AccountRecord, bucket: number): boolean => bucket >= window.startMillis

/** Adds spend to the account's own figures. */
export const book = (account: AccountRecord, entry: Entry, inWindow = isInWindow(account, entry.bucket)): void => {
  account.lifetime = addSpend(account.lifetime, entry)
  if (inWindow) account.spent = withoutCredit(addSpend(account.spent, entry))
}

/** It is never before the window's start. Otherwise a clock that was set back would hide spend from the window. */
export const currentBucket = ({ window }: AccountRecord, nowMillis: number): number =>
  Math.max(bucketOf(nowMillis), window.startMillis)

/**
 * Sums the open holds. It allocates little, since a gateway calls it for each request and may have a lease for every
 * hold.
 */
export const heldOn = (account: AccountRecord): Spend => {
  let [nanoUsd, tokens, modelCalls, unconfirmedNanoUsd] = [0, 0, 0, 0]
  for (const { holds } of account.leases) {
    for (const hold of holds) {
      if (!isInWindow(account, hold.bucket)) continue
      nanoUsd += hold.nanoUsd
      tokens += hold.tokens
      modelCalls += hold.modelCalls
      unconfirmedNanoUsd += hold.unconfirmedNanoUsd
    }
  }
  return { nanoUsd, tokens, modelCalls, unconfirmedNanoUsd }
}

export const isOverspent = ({ budget, spent }: AccountRecord): boolean => {
  const limits = limitsOf(budget)
  return returnable.some((dimension) => spent[dimension] > limits[dimension])
}

/** With half of a limit left, a refusal means that the step is too large, and not that the budget is gone. */
export const hasNearlySpentLimit = ({ budget, spent }: AccountRecord): boolean => {
  const limits = limitsOf(budget)
  return returnable.some((dimension) => spent[dimension] > limits[dimension] / 2 || limits[dimension] === 0)
}

/** Whether refusing a step shows that a limit is used up. One that is larger than the whole limit shows nothing of what is left. */
export const isExhaustedBy = ({ budget }: AccountRecord, spent: Amount, needed: Amount): boolean => {
  const limits = limitsOf(budget)
  return returnable.some((dimension) => {
    const [limit, used, more] = [limits[dimension], spent[dimension], needed[dimension]]
    return more > 0 && used + more > limit && (more > limit ? used >= limit : used > limit / 2)
  })
}

/** The mark alone is not enough, since 0.1.0 sets it for any refusal and in any mode. */
export const isRefused = (account: AccountRecord): boolean =>
  account.refused && account.budget.mode === "enforce" && hasNearlySpentLimit(account)

export const isExhausted = (account: AccountRecord): boolean =>
  isRefused(account) || (account.budget.mode === "enforce" && isOverspent(account))

/** A process that went silent longer than this before a kill is taken to be dead. */
const SILENCE_MILLIS = 3_600_000
const MAX_SILENT = 200

/** The silent processes that keep a kill from being confirmed. With no active kill, those that would if one came now. */
export const silentOn = ({ kill, silent }: AccountRecord, nowMillis: number): AccountRecord["silent"] =>
  silent
    .filter(({ sinceMillis }) => sinceMillis > (kill?.active ? kill.atMillis : nowMillis) - SILENCE_MILLIS)
    .slice(-MAX_SILENT)

/** Starts counting in the window that `nowMillis` falls in. */
export const openWindow = (account: AccountRecord, nowMillis: number): void => {
  account.window = windowAt(nowMillis, account.budget.per, account.budget.timeZone)
  account.spent = noSpend
  account.refused = false
  account.said = []
}
