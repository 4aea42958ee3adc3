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
import type { Passing } from "./waiters.ts"

/** Where in the history a figure belongs. */
export type Slot = Pick<Entry, "bucket" | "agent" | "model">

/** One step's hold on one named account. `own` is the step's figure, and `inner` the sum of the steps inside it. */
export interface AccountHold {
  slot: Slot
  readonly enclosing: AccountHold | undefined
  own: Tally
  inner: Tally
  passing?: Passing | undefined
}

/** A name can come from a provider or a client. It is cleaned, so that a store never refuses a write because of it. */
export const storable = (model: string): string =>
  model.slice(0, MAX_STORED_NAME_LENGTH).replace(/[\p{Cc}\p{Cs}]/gu, "\uFFFD")

/** What a step adds beyond the steps inside it. The shares of all holds add up to the account's total. */
const shareOf = ({ own, inner }: AccountHold): Tally => (inner === empty ? own : subtract(weight(own, inner), inner))

/**
 * How much of a change inside `hold` counts against the window. The part that enclosing holds in this window already
 * cover does not.
 */
export const netOfEnclosing = (hold: AccountHold | undefined, change: Tally, windowStartMillis: number): Tally => {
  if (!hold || hold.slot.bucket < windowStartMillis) return change
  const passedOn = subtract(weight(hold.own, add(hold.inner, change)), weight(hold.own, hold.inner))
  return netOfEnclosing(hold.enclosing, passedOn, windowStartMillis)
}

interface BucketChange {
  readonly bucket: number
  readonly change: Tally
}

export const sumSince = (changes: ReadonlyArray<BucketChange>, startMillis: number): Tally =>
  changes.reduce((sum, { bucket, change }) => (bucket >= startMillis ? add(sum, change) : sum), empty)

export class HoldTotals {
  /** In each slot, what is held, and what was spent since the last `takeSpent`. */
  private readonly slots = new Map<string, { readonly slot: Slot; tally: Tally }>()

  /** Sets a hold's figure, and returns the changes that this makes, each with the bucket that it counts in. */
  post(hold: AccountHold, own: Tally, model = hold.slot.model): Array<BucketChange> {
    const changes: Array<BucketChange> = []
    const addTo = (slot: Slot, change: Tally) => {
      this.addTo(slot, change)
      changes.push({ bucket: slot.bucket, change })
    }

    let weighed = weight(hold.own, hold.inner)
    const before = shareOf(hold)
    hold.own = own
    if (model === hold.slot.model) {
      addTo(hold.slot, subtract(shareOf(hold), before))
    } else {
      addTo(hold.slot, subtract(empty, before))
      addTo((hold.slot = { ...hold.slot, model }), shareOf(hold))
    }

    for (let inside = hold, outer = hold.enclosing; outer; inside = outer, outer = outer.enclosing) {
      const change = subtract(weight(inside.own, inside.inner), weighed)
      const share = shareOf(outer)
      weighed = weight(outer.own, outer.inner)
      outer.inner = add(outer.inner, change)
      addTo(outer.slot, subtract(shareOf(outer), share))
    }
    return changes
  }

  tallySince(startMillis: number): Tally {
    let sum = empty
    for (const { slot, tally } of this.slots.values()) if (slot.bucket >= startMillis) sum = add(sum, tally)
    return sum
  }

  /** The open holds, as they would be charged if their real cost were never learnt. */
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

  /** Starts from the holds of a stored lease. */
  restore(holds: ReadonlyArray<Entry>): void {
    for (const { bucket, agent, model, ...held } of holds) this.addTo({ bucket, agent, model }, tallyOf(noSpend, held))
  }

  /** Adds back the spend that a failed commit had taken. */
  restoreSpent(spent: ReadonlyArray<Entry>): void {
    for (const { bucket, agent, model, ...spend } of spent) this.addTo({ bucket, agent, model }, tallyOf(spend))
  }

  private addTo(slot: Slot, change: Tally): void {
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
