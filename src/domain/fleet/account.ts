/** Rules that read or reset a named account's record. */
import { type Amount, returnable } from "../amount.ts"
import { amountOf } from "../options/session.ts"
import { count, renewalOf, renewed, totalOf } from "./counter.ts"
import { windowNameOf } from "./limitsInUse.ts"
import type { AccountRecord, Counter, Entry, Limits, Spend, StoredBudget } from "./record.ts"
import { addSpend, noSpend, spendOf, withoutCredit } from "./spend.ts"
import { bucketOf, windowAt } from "./window.ts"

export const noBudget: StoredBudget = {
  usd: null,
  tokens: null,
  modelCalls: null,
  per: "life",
  timeZone: "UTC",
  alertAt: [0.8],
  mode: "enforce",
  billingDay: 1,
  also: []
}

export const newAccount = (name: string): AccountRecord => ({
  name,
  revision: 0,
  epoch: 0,
  budget: noBudget,
  registered: null,
  overridden: [],
  defaultPattern: null,
  defaultsSeen: 0,
  window: windowAt(0, noBudget.per, noBudget),
  spent: noSpend,
  counters: [],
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

export const limitsOf = ({ usd, tokens, modelCalls }: Limits): Amount =>
  amountOf({ usd: usd ?? undefined, tokens: tokens ?? undefined, modelCalls: modelCalls ?? undefined })

/** A hold belongs to the window in which it was placed, however long it stays open. */
export const isInWindow = ({ window }: AccountRecord, bucket: number): boolean => bucket >= window.startMillis

/** Adds spend to the account's own figures. Spend that a reset has forgiven `counts` in no window. */
export const book = (account: AccountRecord, entry: Entry, atMillis: number, counts = true): void => {
  account.lifetime = addSpend(account.lifetime, entry)
  if (!counts) return
  if (isInWindow(account, entry.bucket)) account.spent = withoutCredit(addSpend(account.spent, entry))
  account.counters = account.counters.map((counter, index) =>
    count(account.budget.also[index]!, counter, entry, atMillis)
  )
}

/** It is never before the window's start. Otherwise a clock that was set back would hide spend from the window. */
export const currentBucket = ({ window, counters }: AccountRecord, nowMillis: number): number =>
  counters.reduce(
    (latest, { startMillis }) => Math.max(latest, startMillis),
    Math.max(bucketOf(nowMillis), window.startMillis)
  )

/**
 * Sums the open holds. It allocates little, since a gateway calls it for each request and may have a lease for every
 * hold.
 */
export const heldOn = (account: AccountRecord, startMillis = account.window.startMillis): Spend => {
  let [nanoUsd, tokens, modelCalls, unconfirmedNanoUsd] = [0, 0, 0, 0]
  for (const { holds } of account.leases) {
    for (const hold of holds) {
      if (hold.bucket < startMillis) continue
      nanoUsd += hold.nanoUsd
      tokens += hold.tokens
      modelCalls += hold.modelCalls
      unconfirmedNanoUsd += hold.unconfirmedNanoUsd
    }
  }
  return { nanoUsd, tokens, modelCalls, unconfirmedNanoUsd }
}

/** The limits of one of a budget's windows, and what is spent in it. */
export interface Usage {
  readonly limits: Amount
  readonly spent: Spend
  readonly startMillis: number
  readonly renewsAtMillis: number | undefined
  /** For a further limit: the name of its window, and its counter. */
  readonly per?: string | undefined
  readonly counter?: Counter | undefined
}

/** The budget's own window comes first. */
export const usagesOf = ({ budget, window, spent, counters }: AccountRecord): Array<Usage> => [
  { limits: limitsOf(budget), spent, startMillis: window.startMillis, renewsAtMillis: window.endMillis ?? undefined },
  ...counters.map((counter, index) => {
    const [limit, total] = [budget.also[index]!, totalOf(counter)]
    const limits = limitsOf(limit)
    const renewsAtMillis = renewalOf(counter, limits)
    return {
      limits,
      spent: spendOf(total, total.nanoUsd),
      startMillis: counter.startMillis,
      renewsAtMillis,
      per: windowNameOf(limit),
      counter
    }
  })
]

export const isOverspent = (account: AccountRecord): boolean =>
  usagesOf(account).some(({ limits, spent }) => returnable.some((dimension) => spent[dimension] > limits[dimension]))

/** With half of a limit left, a refusal means that the step is too large, and not that the budget is gone. */
const isNearlySpent = ({ limits, spent }: Usage): boolean =>
  returnable.some((dimension) => spent[dimension] > limits[dimension] / 2 || limits[dimension] === 0)

/** The largest share that is spent of any of its limits. */
export const fullnessOf = ({ limits, spent }: Usage): number =>
  Math.max(...returnable.map((dimension) => (limits[dimension] === 0 ? 1 : spent[dimension] / limits[dimension])))

export const hasNearlySpentLimit = (account: AccountRecord): boolean => usagesOf(account).some(isNearlySpent)

/** Whether refusing a step shows that a limit is used up. One that is larger than the whole limit shows nothing of what is left. */
export const isExhaustedBy = (limits: Amount, spent: Amount, needed: Amount): boolean =>
  returnable.some((dimension) => {
    const [limit, used, more] = [limits[dimension], spent[dimension], needed[dimension]]
    return more > 0 && used + more > limit && (more > limit ? used >= limit : used > limit / 2)
  })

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

/** In `said`, the mark of the notice that the account is exhausted. */
export const EXHAUSTED = "exhausted"

/** In `said`, the marks of a further limit's alerts end in this. */
export const markOf = (per: string | undefined): string => (per === undefined ? "" : ` per ${per}`)

export const clearExhausted = (account: AccountRecord): void => {
  account.refused = false
  account.said = account.said.filter((notice) => notice !== EXHAUSTED)
}

/** Arms the notices of a window again, now that some or all of its spend no longer counts. */
const afterRenewal = (account: AccountRecord, before: Usage): void => {
  const isOfWindow = (mark: string) => (before.per ? mark.endsWith(markOf(before.per)) : !mark.includes(" per "))
  account.said = account.said.filter((mark) => mark === EXHAUSTED || !isOfWindow(mark))
  // A refusal is put down to the fullest window.
  if (usagesOf(account).every((usage) => fullnessOf(usage) <= fullnessOf(before))) account.refused = false
  if (account.counters.length === 0 || !hasNearlySpentLimit(account)) clearExhausted(account)
}

/** Starts counting in the window that `nowMillis` falls in. */
export const openWindow = (account: AccountRecord, nowMillis: number): void => {
  const [before] = usagesOf(account)
  account.window = windowAt(nowMillis, account.budget.per, account.budget)
  account.spent = noSpend
  afterRenewal(account, before!)
}

/** Turns the windows that are due, and lets old spend out of the rolling ones. */
export const renewWindows = (account: AccountRecord, nowMillis: number): void => {
  const { budget } = account
  if (nowMillis >= (account.window.endMillis ?? Infinity)) openWindow(account, nowMillis)
  account.counters.forEach((counter, index) => {
    const next = renewed(budget.also[index]!, counter, budget, nowMillis)
    if (next === counter) return
    const before = usagesOf(account)[index + 1]!
    account.counters = account.counters.with(index, next)
    afterRenewal(account, before)
  })
}
