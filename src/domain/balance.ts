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

/**
 * Where one account stood when it was read. A session's has an `id` and no `name`, and an agent's or a shared one has a
 * `name` and no `id`. The fields after `tally` are for named accounts, and a Budget may leave them out.
 */
export interface Balance {
  readonly id?: string | undefined
  readonly name?: string | undefined
  /** `Infinity` is no limit. */
  readonly limits: Amount
  /** For a budget in shadow mode, the limits that it would enforce. Its `limits` are then all `Infinity`. */
  readonly shadowLimits?: Amount | undefined
  readonly tally: Tally
  /** A step was refused for what is spent, and none has fitted since. It blocks the steps that set `stopWhenSpent`. */
  readonly refused?: boolean | undefined
  /** When its window turns. */
  readonly renewsAtMillis?: number | undefined
  /** The window of a budget's further limit, such as `day` or `5 minutes`. */
  readonly per?: string | undefined
  /** With further limits, each dimension has the figures of its tightest window. `renewsAtMillis` is the first of theirs. */
  readonly windows?: Readonly<Record<Returnable, Pick<Balance, "per" | "renewsAtMillis">>> | undefined
  /** Grows when a hold on it ends in any process, unless it only overtook. That tells a waiting step that its queue is moving. */
  readonly holdsEnded?: number | undefined
}

/** A plain copy, which does not change when the account does. */
export const balanceOf = (account: Balance, tally = account.tally): Balance => {
  const { id, name, limits, shadowLimits, refused, renewsAtMillis, per, windows, holdsEnded } = account
  return { id, name, limits, shadowLimits, tally, refused, renewsAtMillis, per, windows, holdsEnded }
}

export const hasMoneyCap = (balances: ReadonlyArray<Balance>): boolean =>
  balances.some(({ limits }) => limits.nanoUsd !== Infinity)

/** The limit that a request or a charge passes: `StepLimitExceeded` for `steps`, and `BudgetExceeded` for the others. */
export type LimitReason = BudgetExceeded | StepLimitExceeded

/** The request does not fit beside what is spent, so waiting cannot help. */
export interface Exceeded {
  readonly _tag: "Exceeded"
  /**
   * For the innermost account that is short. Its figures are in the limit's own unit, so money is in dollars. `spent`
   * leaves out open holds, `needed` is what the request would add, and `account` is the name of a named account.
   */
  readonly reason: LimitReason
}

/** The request would fit if some open holds ended at no cost. The interpreter queues it, and asks again. */
export interface Contended {
  readonly _tag: "Contended"
  /** The innermost account that is short, without the request. Its `id` or `name` says which queue to wait in. */
  readonly account: Balance
  readonly dimension: Exclude<Dimension, "steps">
  /** What the request would add to that account's `committed`: its worst case, less what the holds around it cover. */
  readonly needed: Amount
}

/**
 * Why a request does not fit: because of what is spent, or only while other holds are open. The first outranks the second,
 * except that a Budget need not ask the named accounts about a request that the sessions' accounts refuse.
 */
export type Shortfall = Exceeded | Contended

/** The largest worst cases that would fit on all of a spender's accounts. With no limit, a figure is `Infinity`. */
export interface Room {
  /** Now, beside the open holds. */
  readonly free: Amount
  /** If the open holds ended at no cost. */
  readonly left: Amount
  /** If nothing had been spent, which makes it the lowest of the limits. */
  readonly whole: Amount
}

/** Whether a charge kept within the limits. */
export interface ChargeVerdict {
  /**
   * Set if the charge took an account's `spent` past a limit. If the account was already past it, this is set only for
   * a charge that is at fault. In the reason, `spent` is the figure before the charge, and `needed` is what it added.
   */
  readonly overrun: LimitReason | undefined
  /**
   * True if there is an overrun, and the charge is more than its hold's worst case in that dimension. The step then fails
   * with `StepOverran`. An overrun that is not at fault comes of an earlier step's, and is only logged.
   */
  readonly atFault: boolean
}

export const withinLimits: ChargeVerdict = { overrun: undefined, atFault: false }

/** The fields of a reason that say whose limit it is. */
export const ownerOf = (balance: Balance, dimension: Returnable) => {
  if (balance.name === undefined) return {}
  const { per, renewsAtMillis } = balance.windows?.[dimension] ?? balance
  return {
    account: balance.name,
    ...(per !== undefined && { per }),
    ...(renewsAtMillis !== undefined && { renewsAtMillis })
  }
}

export const limitReason = (balance: Balance, dimension: Dimension, spent: Amount, needed: Amount): LimitReason =>
  dimension === "steps"
    ? new StepLimitExceeded({ max: balance.limits.steps })
    : new BudgetExceeded({
        limit: limitName(dimension),
        max: figureOf(balance.limits, dimension),
        spent: figureOf(spent, dimension),
        needed: figureOf(needed, dimension),
        ...ownerOf(balance, dimension)
      })

export const contendedReason = ({ account, dimension, needed }: Contended, stalledMillis?: number) =>
  new BudgetContended({
    limit: limitName(dimension),
    max: figureOf(account.limits, dimension),
    spent: figureOf(account.tally.spent, dimension),
    held: figureOf(heldOf(account.tally), dimension),
    needed: figureOf(needed, dimension),
    stalledMillis,
    ...ownerOf(account, dimension)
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

/** `promised` is kept free for requests that came earlier. */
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
  return dimension && { _tag: "Contended", account: balanceOf(account), dimension, needed: change.committed }
}

/** An exceeded limit outranks a contended one. Otherwise the first shortfall is kept. */
export const graver = (first: Shortfall | undefined, next: Shortfall | undefined): Shortfall | undefined =>
  first && (first._tag === "Exceeded" || next?._tag !== "Exceeded") ? first : next

/** Judges a charge that one more account has just taken. The verdict keeps the first limit at which the step is at fault. */
export const judgeCharge = (
  verdict: ChargeVerdict,
  account: Balance,
  added: Amount,
  cost: Amount,
  worst: Amount
): ChargeVerdict => {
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

/** An enormous request. What the enclosing holds absorb of it is what they have to spare. */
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

/** An account in shadow mode, as it would be with its limits in force. */
export const asEnforced = (balance: Balance): Balance => ({
  ...balance,
  limits: balance.shadowLimits ?? balance.limits
})

/** The room that some accounts would have if their open holds ended at no cost. */
export const roomWithin = (balances: ReadonlyArray<Balance>): Room => {
  const { left, whole } = balances.reduce((room, balance) => narrow(room, balance, probe), boundless)
  return { free: left, left, whole }
}
