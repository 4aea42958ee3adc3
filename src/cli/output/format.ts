const SMALLEST_USD = 0.0001

export const count = (value: number): string => value.toLocaleString("en-US")

export const plural = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? "" : "s"}`

/**
 * Returns a formatter for one column of dollars. It shows two decimals, or four if any amount needs more than two. A
 * cost above zero never shows as zero.
 */
export const dollarsFor = (amounts: ReadonlyArray<number>) => {
  const digits = amounts.every((usd) => Number(usd.toFixed(2)) === usd) ? 2 : 4
  const format = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD", minimumFractionDigits: digits })
  return (usd: number): string =>
    usd > 0 && usd < SMALLEST_USD ? `<${format.format(SMALLEST_USD)}` : format.format(usd)
}

/** Formats an ISO 8601 time to the second. */
export const time = (iso: string): string => `${iso.slice(0, 10)} ${iso.slice(11, 19)} UTC`
