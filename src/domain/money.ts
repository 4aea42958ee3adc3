/** The books count billionths of a dollar, because twenty floating-point additions of 0.05 exceed 1. */
const NANO_PER_USD = 1e9

/** The most that one step may declare or report. Sums stay exact up to nine times this. */
export const MAX_STEP_USD = 1_000_000

/** Rounds to the nearest billionth, but never turns a cost into nothing. */
export const toNanoUsd = (usd: number): number =>
  usd === 0 ? 0 : Math.sign(usd) * Math.max(1, Math.round(Math.abs(usd) * NANO_PER_USD))

export const toUsd = (nanoUsd: number): number => nanoUsd / NANO_PER_USD

/** Whole cents, and as many further digits as the amount has. */
export const formatUsd = (usd: number): string => `$${usd.toFixed(9).replace(/0{1,7}$/, "")}`
