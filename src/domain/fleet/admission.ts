/** Whether a hold may be placed on some named accounts. A process's own steps and a gateway's are judged alike. */
import type { Amount } from "../amount.ts"
import { type Balance, competes, graver, hasMoneyCap, type LimitReason, type Shortfall } from "../balance.ts"
import { type Outdated, outdated, type ReserveOptions } from "../hold.ts"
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

export type NamedRefusal = Shortfall | Outdated | Killed

interface NamedRequest {
  /** The same each time that one step asks. */
  readonly step: string | undefined
  readonly accounts: ReadonlyArray<LocalAccount>
  readonly worst: Amount
  readonly enclosingOn: (account: LocalAccount) => AccountHold | undefined
  /** Set if the sessions' own limits already refuse it. */
  readonly ownShortfall?: Shortfall | undefined
}

/** One time for all of a request's accounts, so that two processes agree on which of them is first. */
const waitingSince = (accounts: ReadonlyArray<LocalAccount>): number => {
  const arrivalMillis = Math.max(...accounts.map((account) => account.arrivalMillis))
  return Math.min(...accounts.map((account) => account.waitingSinceMillis ?? arrivalMillis))
}

export const refusalOf = (
  request: NamedRequest,
  options: ReserveOptions,
  willPlace: boolean
): NamedRefusal | undefined => {
  const { step, accounts, worst } = request
  const killed = killAmong(accounts)
  if (killed) return killed
  if (!options.capped && hasMoneyCap(accounts)) return outdated

  const sinceMillis = options.patient ? waitingSince(accounts) : undefined
  const shortfalls = accounts.map((account) => account.shortfall(worst, request.enclosingOn(account), sinceMillis))
  const refusal = shortfalls.reduce<Shortfall | undefined>(graver, request.ownShortfall)
  if (refusal?._tag === "Exceeded" && options.provisional) return outdated
  accounts.forEach((account, index) => {
    if (shortfalls[index]?._tag === "Exceeded") account.recordRefusal(step, worst, request.enclosingOn(account))
    else if (willPlace && !refusal && competes(worst, account)) account.recordAdmission(step)
    else if (willPlace && sinceMillis !== undefined && refusal?._tag === "Contended")
      account.wait(step, worst, sinceMillis, refusal.account.name === account.name)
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
