/** Judges a change against limits. Sessions' accounts and named ones are judged alike. */
import {
  type Amount,
  type Dimension,
  dimensions,
  figureOf,
  fits,
  least,
  limitName,
  minus,
  nothing,
  plus,
  type Returnable,
  returnable,
  unlimited
} from "./amount.ts"
import { BudgetContended, BudgetExceeded, StepLimitExceeded } from "./reasons.ts"
import { heldOf, holding, type Tally } from "./tally.ts"

export interface Balance {
  readonly limits: Amount
  readonly tally: Tally
  /** Set for an agent or a shared account. */
  readonly name?: string
  /** A step was refused for what is spent, and none has fitted since. */
  readonly refused?: boolean
  /** When its window turns. */
  readonly renewsAtMillis?: number | undefined
}

export type LimitReason = BudgetExceeded | StepLimitExceeded

export interface Contended {
  readonly _tag: "Contended"
  readonly account: Balance
  readonly dimension: Returnable
  readonly needed: Amount
}

/** Why a claim does not fit: for good, or only while other holds are open. */
export type Shortfall = { readonly _tag: "Exceeded"; readonly reason: LimitReason } | Contended

/** The largest worst case that fits: beside the open holds, once they have ended at no cost, and with nothing spent. */
export interface Room {
  readonly free: Amount
  readonly left: Amount
  readonly whole: Amount
}

export interface Verdict {
  /** The limit that a charge crossed, or that it went further past by more than the step's worst case. */
  readonly overrun: LimitReason | undefined
  /** False if the step kept to its worst case, and crossed the limit only because an earlier step did not. */
  readonly atFault: boolean
}

export const withinLimits: Verdict = { overrun: undefined, atFault: false }

/** The fields of a reason that say whose limit it is. */
export const ownerOf = ({ name, renewsAtMillis }: Balance) =>
  name === undefined ? {} : { account: name, ...(renewsAtMillis !== undefined && { renewsAtMillis }) }

export const limitReason = (balance: Balance, dimension: Dimension, spent: Amount, needed: Amount): LimitReason =>
  dimension === "steps"
    ? new StepLimitExceeded({ max: balance.limits.steps })
    : new BudgetExceeded({
        limit: limitName(dimension),
        max: figureOf(balance.limits, dimension),
        spent: figureOf(spent, dimension),
        needed: figureOf(needed, dimension),
        ...ownerOf(balance)
      })

export const contendedReason = ({ account, dimension, needed }: Contended, tally: Tally, stalledMillis?: number) =>
  new BudgetContended({
    limit: limitName(dimension),
    max: figureOf(account.limits, dimension),
    spent: figureOf(tally.spent, dimension),
    held: figureOf(heldOf(tally), dimension),
    needed: figureOf(needed, dimension),
    stalledMillis,
    ...ownerOf(account)
  })

/** Set if the dollars are used up, another limit is passed, or the account is exhausted by a refusal. */
export const spentReason = (balance: Balance): LimitReason | undefined => {
  const {
    limits,
    tally: { spent },
    refused
  } = balance
  const limited = returnable.filter((dimension) => limits[dimension] !== Infinity)
  const shareOf = (dimension: Returnable) => spent[dimension] / limits[dimension] || Number(limits[dimension] === 0)
  const [tightest] = limited.toSorted((a, b) => shareOf(b) - shareOf(a))
  const isSpent =
    refused || spent.nanoUsd >= limits.nanoUsd || limited.some((dimension) => spent[dimension] > limits[dimension])
  return isSpent && tightest ? limitReason(balance, tightest, spent, nothing) : undefined
}

const passes = (limits: Amount, before: Amount, change: Amount) => (dimension: Dimension) =>
  change[dimension] > 0 && before[dimension] + change[dimension] > limits[dimension]

/** Whether a worst case takes anything that is limited here and that others could be waiting for. */
export const competes = (worst: Amount, { limits }: Balance): boolean =>
  returnable.some((dimension) => worst[dimension] > 0 && limits[dimension] !== Infinity)

/** `promised` is kept free for claims that came earlier. */
export const shortfallAt = (account: Balance, change: Tally, promised = nothing): Shortfall | undefined => {
  const { limits, tally } = account
  if (
    promised === nothing &&
    fits(tally.spent, change.spent, limits) &&
    fits(tally.committed, change.committed, limits)
  )
    return undefined
  const exceeded = dimensions.find(passes(limits, tally.spent, change.spent))
  if (exceeded) return { _tag: "Exceeded", reason: limitReason(account, exceeded, tally.spent, change.spent) }
  const dimension = returnable.find(passes(limits, plus(tally.committed, promised), change.committed))
  return dimension && { _tag: "Contended", account, dimension, needed: change.committed }
}

/** A limit that is passed for good outranks a contended one. Otherwise the first stands. */
export const graver = (first: Shortfall | undefined, next: Shortfall | undefined): Shortfall | undefined =>
  first && (first._tag === "Exceeded" || next?._tag !== "Exceeded") ? first : next

/** Adds one account's view of a charge that it has just taken. The first limit at which the step is at fault stands. */
export const judgeCharge = (
  verdict: Verdict,
  account: Balance,
  added: Amount,
  cost: Amount,
  worst: Amount
): Verdict => {
  const { limits, tally } = account
  if (fits(tally.spent, nothing, limits)) return verdict
  const before = minus(tally.spent, added)
  for (const dimension of dimensions.filter(passes(limits, before, added))) {
    const atFault = cost[dimension] > worst[dimension]
    if (verdict.atFault || !(atFault || before[dimension] <= limits[dimension])) continue
    verdict = { overrun: limitReason(account, dimension, before, added), atFault }
  }
  return verdict
}

export const boundless: Room = { free: unlimited, left: unlimited, whole: unlimited }

/** More than any hold, and small enough to stay exact. */
const plenty: Amount = { steps: 0, nanoUsd: 2 ** 51, tokens: 2 ** 51, modelCalls: 2 ** 51 }

/** What the enclosing holds take out of this enormous claim is what they have to spare. */
export const probe: Tally = holding(plenty, plenty)

/** Narrows the room by one account, given how much of `probe` reaches it. */
export const narrow = (room: Room, { limits, tally }: Balance, reaching: Tally): Room => {
  const within = (side: "committed" | "spent") => plus(minus(limits, tally[side]), minus(plenty, reaching[side]))
  return {
    free: least(room.free, within("committed")),
    left: least(room.left, within("spent")),
    whole: least(room.whole, limits)
  }
}
