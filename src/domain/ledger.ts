/**
 * The books of sessions, which live in the process.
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
  type Verdict,
  withinLimits
} from "./balance.ts"
import type { DecisionDraft } from "./log/receipt.ts"
import { add, type Charge, charged, empty, holding, subtract, type Tally, weight } from "./tally.ts"

/** An agent's account or a shared one, as this process last saw it in the store. */
export interface NamedAccount extends Balance {
  readonly name: string
  /** Grows whenever a hold on it ends, in any process. */
  readonly holdsEnded: number
}

export interface Account extends Balance {
  readonly parent: Account | undefined
  /** The named accounts that the session spends from, its ancestors' included, in the order of their names. */
  readonly named: ReadonlyArray<NamedAccount>
  /** The innermost agent, to whom reports ascribe the spend. */
  readonly agent: string | undefined
  tally: Tally
}

/** The named accounts that a session adds to those of its parent. */
export interface Names {
  readonly agent?: string | undefined
  readonly accounts?: ReadonlyArray<string> | undefined
}

export interface Place {
  readonly account: Account
  /** The hold of the step around this one. Its account is `account` or an ancestor. */
  readonly enclosing: Hold | undefined
}

/** What a step asks of its account and all that account's ancestors. */
export interface Claim extends Place {
  readonly worst: Amount
  /** The part of `worst` that starting uses up whatever happens next, so that nobody waits for it to come back. */
  readonly certain: Amount
}

/** What a claim on named accounts says beyond its size. Other processes change them between a quote and its claim. */
export interface ReserveOptions {
  readonly model?: string | undefined
  /** A money cap was known of when the claim was quoted. */
  readonly capped: boolean
  /** It was sized to the room, and can be sized again. */
  readonly provisional: boolean
  /** It can wait its turn. */
  readonly patient: boolean
  /** Written in the same commit as its hold. */
  readonly receipt?: DecisionDraft | undefined
}

/** The terms of a claim that says nothing more. */
export const defaultReserveOptions: ReserveOptions = { capped: true, provisional: false, patient: false }

export interface Hold {
  readonly claim: Claim
  /** Set if its receipt was written under another id than the one in its terms. */
  readonly receiptId?: string | undefined
  open: boolean
  own: Tally
  inner: Tally
}

export interface Settlement extends Verdict {
  /** What the step's own account gained: its cost, less what the steps inside it were already charged. */
  readonly added: Amount
}

/** Carries a change in one step's weight outward, telling each enclosing hold and account how much reaches it. */
const carry = (
  from: Place,
  change: Tally,
  atAccount: (account: Account, change: Tally) => void,
  atHold?: (hold: Hold, inner: Tally) => void
): void => {
  let hold = from.enclosing
  for (let account: Account | undefined = from.account; account; account = account.parent) {
    for (; hold?.claim.account === account; hold = hold.claim.enclosing) {
      const inner = add(hold.inner, change)
      change = subtract(weight(hold.own, inner), weight(hold.own, hold.inner))
      atHold?.(hold, inner)
    }
    atAccount(account, change)
  }
}

const post = (hold: Hold, own: Tally, posted?: (account: Account, change: Tally) => void): void => {
  const change = subtract(weight(own, hold.inner), weight(hold.own, hold.inner))
  hold.own = own
  carry(
    hold.claim,
    change,
    (account, reaching) => {
      account.tally = add(account.tally, reaching)
      posted?.(account, reaching)
    },
    (enclosing, inner) => (enclosing.inner = inner)
  )
}

export const openAccount = (
  limits: Amount,
  parent: Account | undefined,
  named = parent?.named ?? [],
  agent = parent?.agent
): Account => ({ limits, parent, named, agent, tally: empty })

/** The named accounts of a session: its parent's, and those that it adds, which are also given apart. */
export const namedFor = <Named extends NamedAccount>(
  parent: Account | undefined,
  { agent, accounts = [] }: Names,
  find: (name: string) => Named
) => {
  const inherited = (parent?.named ?? []) as ReadonlyArray<Named>
  const names = new Set(agent === undefined ? accounts : [agent, ...accounts])
  const added = Array.from(names, find).filter((account) => !inherited.includes(account))
  const named = added.length === 0 ? inherited : [...inherited, ...added].toSorted((a, b) => (a.name < b.name ? -1 : 1))
  return { named, added }
}

/** As in reports, a session that names only shared accounts is the first one's. */
export const agentOf = ({ agent, named }: Account): string | undefined => agent ?? named[0]?.name

export const shortfallOf = (claim: Claim): Shortfall | undefined => {
  let found: Shortfall | undefined
  carry(claim, holding(claim.worst, claim.worst), (account, change) => {
    found = graver(found, shortfallAt(account, change))
  })
  return found
}

export const roomFor = (from: Place): Room => {
  let room = boundless
  carry(from, probe, (account, reaching) => (room = narrow(room, account, reaching)))
  return room
}

/** Places a hold whether or not it fits. */
export const place = (claim: Claim): Hold => {
  const hold: Hold = { claim, open: true, own: empty, inner: empty }
  post(hold, holding(claim.worst, claim.certain))
  return hold
}

/** Ends a hold. Ending it again changes nothing. */
export const settle = (hold: Hold, charge: Charge): Settlement => {
  let verdict = withinLimits
  let added = nothing
  if (hold.open) {
    hold.open = false
    const { claim } = hold
    post(hold, charged(charge), (account, change) => {
      if (account === claim.account) added = plus(change.spent, claim.certain)
      verdict = judgeCharge(verdict, account, change.spent, charge.amount, claim.worst)
    })
  }
  return { overrun: verdict.overrun, atFault: verdict.atFault, added }
}

/** The money that a step stands for, the steps inside it included. */
export const chargedNanoUsd = (hold: Hold): number => weight(hold.own, hold.inner).spent.nanoUsd
