/**
 * One process's holds on one named account, summed by bucket, agent and model.
 *
 * The store gets these sums and no single hold, so a commit costs the same for one step as for a thousand.
 */
import { nothing } from "../amount.ts"
import { add, empty, heldOf, holding, subtract, type Tally, weight } from "../tally.ts"
import { MAX_STORED_NAME_LENGTH } from "./options.ts"
import type { Entry } from "./record.ts"
import { isNoSpend, noSpend, spendOf, tallyOf } from "./spend.ts"

/** Where in the history a figure belongs. */
export type Slot = Pick<Entry, "bucket" | "agent" | "model">

/** One step's hold on one named account. */
export interface AccountHold {
  slot: Slot
  readonly enclosing: AccountHold | undefined
  own: Tally
  inner: Tally
}

/** A model's name can come from a provider. One that a store would refuse must not keep spend out of the books. */
export const storable = (model: string): string =>
  model.slice(0, MAX_STORED_NAME_LENGTH).replace(/[\p{Cc}\p{Cs}]/gu, "\uFFFD")

/** What a step stands for beyond the steps inside it. The shares of all legs add up to the whole. */
const shareOf = ({ own, inner }: AccountHold): Tally => (inner === empty ? own : subtract(weight(own, inner), inner))

/** How much of a new claim inside `leg` falls on the window. What the enclosing holds cover does not, if they are in it. */
export const netOfEnclosing = (hold: AccountHold | undefined, change: Tally, windowStartMillis: number): Tally => {
  if (!hold || hold.slot.bucket < windowStartMillis) return change
  const passedOn = subtract(weight(hold.own, add(hold.inner, change)), weight(hold.own, hold.inner))
  return netOfEnclosing(hold.enclosing, passedOn, windowStartMillis)
}

export class HoldTotals {
  /** In each slot, what is held, and what was spent since the last `takeSpent`. */
  private readonly slots = new Map<string, { readonly slot: Slot; tally: Tally }>()

  /** Gives a leg its new figure, and returns what that changes in the window. */
  post(hold: AccountHold, own: Tally, windowStartMillis: number, model = hold.slot.model): Tally {
    let inWindow = empty
    const book = (slot: Slot, change: Tally) => {
      this.book(slot, change)
      if (slot.bucket >= windowStartMillis) inWindow = add(inWindow, change)
    }

    let weighed = weight(hold.own, hold.inner)
    const before = shareOf(hold)
    hold.own = own
    if (model === hold.slot.model) {
      book(hold.slot, subtract(shareOf(hold), before))
    } else {
      book(hold.slot, subtract(empty, before))
      book((hold.slot = { ...hold.slot, model }), shareOf(hold))
    }

    for (let inside = hold, outer = hold.enclosing; outer; inside = outer, outer = outer.enclosing) {
      const change = subtract(weight(inside.own, inside.inner), weighed)
      const share = shareOf(outer)
      weighed = weight(outer.own, outer.inner)
      outer.inner = add(outer.inner, change)
      book(outer.slot, subtract(shareOf(outer), share))
    }
    return inWindow
  }

  tallySince(startMillis: number): Tally {
    let sum = empty
    for (const { slot, tally } of this.slots.values()) if (slot.bucket >= startMillis) sum = add(sum, tally)
    return sum
  }

  /** What is held, as it would be charged if nothing more were learnt. */
  holds(): Array<Entry> {
    return this.entries((tally) => spendOf(heldOf(tally), 0))
  }

  takeSpent(): Array<Entry> {
    const spent = this.entries((tally) => spendOf(tally.spent, tally.confirmedNanoUsd))
    for (const [key, each] of this.slots) {
      const held = heldOf(each.tally)
      if (isNoSpend(spendOf(held, 0))) this.slots.delete(key)
      else each.tally = holding(held, nothing)
    }
    return spent
  }

  /** Starts from what a lease holds. */
  restore(holds: ReadonlyArray<Entry>): void {
    for (const { bucket, agent, model, ...held } of holds) this.book({ bucket, agent, model }, tallyOf(noSpend, held))
  }

  /** Takes back what a commit failed to write. */
  restoreSpent(spent: ReadonlyArray<Entry>): void {
    for (const { bucket, agent, model, ...spend } of spent) this.book({ bucket, agent, model }, tallyOf(spend))
  }

  private book(slot: Slot, change: Tally): void {
    const key = `${slot.bucket}\n${slot.agent}\n${slot.model}`
    const found = this.slots.get(key)
    if (found) found.tally = add(found.tally, change)
    else this.slots.set(key, { slot, tally: change })
  }

  private entries(figuresOf: (tally: Tally) => ReturnType<typeof spendOf>): Array<Entry> {
    return [...this.slots.values()]
      .map(({ slot, tally }) => ({ ...figuresOf(tally), ...slot, model: storable(slot.model) }))
      .filter((entry) => !isNoSpend(entry))
  }
}
