/** Whether a claim may be placed on some named accounts. A process's own steps and a gateway's are judged alike. */
import type { Amount } from "../amount.ts"
import { type Balance, competes, graver, type LimitReason, type Shortfall } from "../balance.ts"
import type { ReserveOptions } from "../ledger.ts"
import type { Bill } from "../quote.ts"
import { Killed, type Reason, UnpricedModel } from "../reasons.ts"
import type { AccountHold } from "./holdTotals.ts"
import type { LocalAccount } from "./localAccount.ts"
import type { Kill } from "./record.ts"

export interface Killable {
  readonly name: string
  readonly kill: Kill | null
}

export const killedReason = ({ name, kill }: Killable): Killed =>
  new Killed({ agent: name, note: kill?.reason ?? "", receiptId: kill?.receiptId })

export const killAmong = (accounts: ReadonlyArray<Killable>): Killed | undefined => {
  const killed = accounts.find(({ kill }) => kill?.active)
  return killed && killedReason(killed)
}

/** `Outdated` asks for a new quote, from the accounts as they now are. */
export type NamedRefusal = Shortfall | { readonly _tag: "Outdated" } | Killed

export const outdated: NamedRefusal = { _tag: "Outdated" }

/** A step that is too large for a budget which nothing has touched says nothing about the agent. */
const isForSettledSpend = (shortfall: Shortfall | undefined): boolean =>
  shortfall?._tag === "Exceeded" &&
  shortfall.reason._tag === "BudgetExceeded" &&
  (shortfall.reason.spent > 0 || shortfall.reason.max === 0)

interface NamedClaim {
  readonly localAccounts: ReadonlyArray<LocalAccount>
  readonly worst: Amount
  readonly enclosingOn: (localAccount: LocalAccount) => AccountHold | undefined
  /** What the sessions' own limits make of it. */
  readonly ownShortfall?: Shortfall | undefined
}

export const refusalOf = (claim: NamedClaim, terms: ReserveOptions, willPlace: boolean): NamedRefusal | undefined => {
  const { localAccounts, worst } = claim
  const killed = killAmong(localAccounts)
  if (killed) return killed
  if (!terms.capped && localAccounts.some(({ limits }) => limits.nanoUsd !== Infinity)) return outdated

  // One time for all its accounts, so that two processes agree on which of them is first.
  const sinceMillis = terms.patient
    ? Math.min(...localAccounts.map((localAccount) => localAccount.waitingSinceMillis))
    : undefined
  const shortfalls = localAccounts.map((localAccount) =>
    localAccount.shortfall(worst, claim.enclosingOn(localAccount), sinceMillis)
  )
  const refusal = shortfalls.reduce<Shortfall | undefined>(graver, claim.ownShortfall)
  if (refusal?._tag === "Exceeded" && terms.provisional) return outdated
  localAccounts.forEach((localAccount, index) => {
    if (isForSettledSpend(shortfalls[index])) localAccount.recordAdmission(false)
    else if (willPlace && !refusal && competes(worst, localAccount)) localAccount.recordAdmission(true)
    else if (willPlace && sinceMillis !== undefined && refusal?._tag === "Contended")
      localAccount.wait(worst, sinceMillis, refusal.account === localAccount)
  })
  return refusal
}

/** Why an agent should stop, now that spend which had no hold has been booked. */
export const stopAfter = (
  bill: Bill,
  account: Killable & Balance,
  overrun: LimitReason | undefined
): Reason | undefined => {
  if (account.kill?.active) return killedReason(account)
  const isUncounted = bill.unpriced && account.limits.nanoUsd !== Infinity
  return overrun ?? (isUncounted ? new UnpricedModel({ model: bill.model ?? "" }) : undefined)
}
