/**
 * How much room a request must leave for a process that has waited longer.
 *
 * A waiter that earlier holds keep out cannot use the free room yet, so later requests may borrow it. They must leave it
 * enough to fit once the earlier holds have ended. When only later holds are in its way, they must leave all that it needs.
 */
import { type Amount, minus, most, nothing, plus, returnable } from "../amount.ts"
import type { Balance } from "../balance.ts"
import { heldOf } from "../tally.ts"
import type { Cost, Waiter } from "./record.ts"
import { amountOfCost, costOf } from "./spend.ts"

/** A hold that was placed while others waited: the account's revision then, and what the hold added to what is held. */
export interface Passing extends Cost {
  readonly revision: number
}

/** The open holds that are older than the waiter, if they are enough to keep it out. */
const earlierHoldsInTheWay = ({ needs, later }: Waiter, { limits, tally }: Balance): Amount | undefined => {
  if (!later) return undefined
  const earlier = most(nothing, minus(heldOf(tally), amountOfCost(later)))
  const isInTheWay = returnable.some((each) => tally.spent[each] + earlier[each] + needs[each] > limits[each])
  return isInTheWay ? earlier : undefined
}

/** What must stay free beside the open holds. */
export const promisedTo = (waiters: ReadonlyArray<Waiter>, account: Balance): Amount =>
  waiters.reduce(
    (promised, waiter) =>
      most(promised, minus(amountOfCost(waiter.needs), earlierHoldsInTheWay(waiter, account) ?? nothing)),
    nothing
  )

const isPassedBy = ({ later }: Waiter, { revision }: Passing): boolean => revision > (later?.afterRevision ?? Infinity)

/** Counts a hold for each waiter that it passed, as it starts or ends. */
export const countPassing = (waiters: ReadonlyArray<Waiter>, hold: Passing, sign: 1 | -1): Array<Waiter> =>
  waiters.map((waiter) => {
    if (!waiter.later || !isPassedBy(waiter, hold)) return waiter
    const held = (sign > 0 ? plus : minus)(amountOfCost(waiter.later), amountOfCost(hold))
    return { ...waiter, later: { ...waiter.later, ...costOf(most(nothing, held)) } }
  })

/** Whether the end of this hold brings nobody closer. Counting it would keep a waiter from ever giving up on a stuck hold. */
export const helpsNoWaiter = (waiters: ReadonlyArray<Waiter>, hold: Passing, account: Balance): boolean =>
  waiters.length > 0 && waiters.every((waiter) => isPassedBy(waiter, hold) && earlierHoldsInTheWay(waiter, account))
