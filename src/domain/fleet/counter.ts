/**
 * Counts spend for each further limit of a budget.
 *
 * A counter is a short list of slices, each with the time at which its spend stops counting. A calendar window has one
 * slice. A rolling window has at most 21, so spend counts for up to a twentieth longer than the window, and never shorter.
 */
import { type Amount, fits, least, minus, most, nothing, plus } from "../amount.ts"
import { type TimeSpan, toMillis } from "../options/validation.ts"
import type { Cost, Counter, Entry, FurtherLimit, Slice } from "./record.ts"
import { amountOfCost } from "./spend.ts"
import { type Calendar, windowAt } from "./window.ts"

const SLICES = 20
const NEVER = Number.MAX_SAFE_INTEGER

export const rollingMillisOf = ({ rolling }: FurtherLimit): number => (rolling ? toMillis(rolling as TimeSpan) : 0)

export const newCounter = ({ per }: FurtherLimit, calendar: Calendar, nowMillis: number): Counter => ({
  ...windowAt(nowMillis, per ?? "life", calendar),
  slices: []
})

const amountIn = ([, nanoUsd, tokens, modelCalls]: Slice): Amount => ({ steps: 0, nanoUsd, tokens, modelCalls })

const sliceOf = (untilMillis: number, { nanoUsd, tokens, modelCalls }: Cost): Slice => [
  untilMillis,
  nanoUsd,
  tokens,
  modelCalls
]

export const totalOf = ({ slices }: Counter): Amount => slices.map(amountIn).reduce(plus, nothing)

const untilFor = (limit: FurtherLimit, { endMillis }: Counter, atMillis: number): number => {
  const lengthMillis = rollingMillisOf(limit)
  if (lengthMillis === 0) return endMillis ?? NEVER
  const sliceMillis = lengthMillis / SLICES
  return (Math.floor(atMillis / sliceMillis) + 1) * sliceMillis + lengthMillis
}

/** A calendar window counts spend by when its hold was placed, and a rolling one by when it was charged. */
export const count = (
  limit: FurtherLimit,
  counter: Counter,
  entry: Cost & Pick<Entry, "bucket">,
  atMillis: number
): Counter => {
  if (entry.bucket < counter.startMillis) return counter
  const untilMillis = untilFor(limit, counter, atMillis)
  const amounts = new Map(counter.slices.map((slice) => [slice[0], amountIn(slice)]))
  const change = amountOfCost(entry)
  amounts.set(untilMillis, plus(amounts.get(untilMillis) ?? nothing, most(nothing, change)))

  // A refund comes out of the latest spend before it. No slice goes below zero, or it would hide later spend.
  let refund = most(nothing, minus(nothing, change))
  const slices: Array<Slice> = []
  for (const [until, amount] of [...amounts].toSorted(([a], [b]) => b - a)) {
    const taken = until > untilMillis ? nothing : least(refund, amount)
    refund = minus(refund, taken)
    if (!fits(amount, nothing, taken)) slices.unshift(sliceOf(until, minus(amount, taken)))
  }
  return { ...counter, slices }
}

/** Drops what no longer counts. If that is nothing, it gives the same counter. */
export const renewed = (limit: FurtherLimit, counter: Counter, calendar: Calendar, nowMillis: number): Counter => {
  if (nowMillis >= (counter.endMillis ?? Infinity)) return newCounter(limit, calendar, nowMillis)
  const slices = counter.slices.filter(([untilMillis]) => untilMillis > nowMillis)
  return slices.length === counter.slices.length ? counter : { ...counter, slices }
}

/** When some of its spend next stops counting, so far that `needed` fits `limits`. */
export const renewalOf = (counter: Counter, limits: Amount, needed = nothing): number | undefined => {
  if (counter.endMillis !== null) return counter.endMillis
  let left = totalOf(counter)
  const [untilMillis] =
    counter.slices.find((slice) => fits((left = minus(left, amountIn(slice))), needed, limits)) ?? []
  return untilMillis === NEVER ? undefined : untilMillis
}
