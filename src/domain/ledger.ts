/**
 * The accounts of sessions, which live in the process.
 *
 * Each session has an account, inside its parent's. Each step has a hold, perhaps inside an enclosing step's.
 */
import { type Amount, nothing, plus } from "./amount.ts"
import {
  type Balance,
  boundless,
  graver,
  judgeCharge,
  narrow,
  probe,
  type Room,
  type Shortfall,
  shortfallAt,
  withinLimits
} from "./balance.ts"
import type { Settlement } from "./hold.ts"
import { add, type Charge, charged, empty, holding, subtract, type Tally, weight } from "./tally.ts"

/** An agent's account or a shared one, as this process last saw it in the store. */
export interface NamedAccount extends Balance {
  readonly name: string
}

export interface Account<Named = NamedAccount> extends Balance {
  readonly id: string
  readonly parent: Account<Named> | undefined
  readonly named: ReadonlyArray<Named>
  readonly agent: string | undefined
  tally: Tally
}

export interface Spender<Named = NamedAccount> {
  readonly account: Account<Named>
  /** The hold of the step around this one. Its account is `account` or an ancestor. */
  readonly enclosing: Hold<Named> | undefined
}

/** A `HoldRequest` whose ids have been looked up. */
export interface Request<Named = NamedAccount> extends Spender<Named> {
  readonly worst: Amount
  readonly certain: Amount
}

export interface Hold<Named = NamedAccount> {
  readonly request: Request<Named>
  own: Tally
  /** The sum of the holds inside it. */
  inner: Tally
}

/** How much a hold's weight changes when the holds inside it change. */
const passedOn = ({ own, inner }: Hold, change: Tally): Tally =>
  subtract(weight(own, add(inner, change)), weight(own, inner))

/** Carries a change in one step's weight outward, and tells each enclosing hold and account how much reaches it. */
const carry = (
  from: Spender,
  change: Tally,
  atAccount: (account: Account, change: Tally) => void,
  atHold?: (hold: Hold, change: Tally) => void
): void => {
  let hold = from.enclosing
  for (let account: Account | undefined = from.account; account; account = account.parent) {
    for (; hold?.request.account === account; hold = hold.request.enclosing) {
      const reaching = change
      change = passedOn(hold, reaching)
      atHold?.(hold, reaching)
    }
    atAccount(account, change)
  }
}

/** How much of a change inside `hold` reaches a named account. Only the holds that are on that account cover any. */
export const reachingNamed = (hold: Hold | undefined, account: NamedAccount, change: Tally): Tally =>
  hold?.request.account.named.includes(account)
    ? reachingNamed(hold.request.enclosing, account, passedOn(hold, change))
    : change

const post = (hold: Hold, own: Tally, posted?: (account: Account, change: Tally) => void): void => {
  const change = subtract(weight(own, hold.inner), weight(hold.own, hold.inner))
  hold.own = own
  carry(
    hold.request,
    change,
    (account, reaching) => {
      account.tally = add(account.tally, reaching)
      posted?.(account, reaching)
    },
    (enclosing, reaching) => (enclosing.inner = add(enclosing.inner, reaching))
  )
}

export const shortfallOf = (request: Request): Shortfall | undefined => {
  let found: Shortfall | undefined
  carry(request, holding(request.worst, request.worst), (account, change) => {
    found = graver(found, shortfallAt(account, change))
  })
  return found
}

export const roomFor = (spender: Spender): Room => {
  let room = boundless
  carry(spender, probe, (account, reaching) => (room = narrow(room, account, reaching)))
  return room
}

/** Places a hold whether or not it fits. */
export const place = <Named extends NamedAccount>(request: Request<Named>): Hold<Named> => {
  const hold = { request, own: empty, inner: empty }
  post(hold, holding(request.worst, request.certain))
  return hold
}

/** Replaces a hold with its charge. */
export const settle = (hold: Hold, charge: Charge): Settlement => {
  const { request } = hold
  let verdict = withinLimits
  let added = nothing
  post(hold, charged(charge), (account, change) => {
    if (account === request.account) added = plus(change.spent, request.certain)
    verdict = judgeCharge(verdict, account, change.spent, charge.amount, request.worst)
  })
  const totalNanoUsd = weight(hold.own, hold.inner).spent.nanoUsd
  return { overrun: verdict.overrun, atFault: verdict.atFault, added, totalNanoUsd }
}
