import type { DefaultBudget } from "../../domain/fleet/defaults.ts"
import { describeLimits } from "../../domain/fleet/limitsInUse.ts"
import { timeUnits } from "../../domain/util/timeUnits.ts"

export { visible } from "../../domain/util/text.ts"

const inDollars = (digits: number, maximumFractionDigits = digits) =>
  new Intl.NumberFormat("en-US", {
    style: "currency",
    currency: "USD",
    minimumFractionDigits: digits,
    maximumFractionDigits
  })
const [cents, fine, exactDollars] = [inDollars(2), inDollars(4), inDollars(2, 9)]

/** A cost above zero never shows as zero. */
export const dollars = (usd: number): string =>
  usd > 0 && usd < 0.0001 ? "<$0.0001" : (usd !== 0 && Math.abs(usd) < 0.01 ? fine : cents).format(usd)

export const count = (figure: number): string => figure.toLocaleString("en-US")

let clockOffsetMillis = 0

/** Times are by the store's clock, since a browser's may be wrong. */
export const now = (): number => Date.now() + clockOffsetMillis

export const setClock = (storeMillis: number): void => void (clockOffsetMillis = storeMillis - Date.now())

const relative = new Intl.RelativeTimeFormat("en", { style: "short" })

export const fromNow = (iso: string): string => {
  const seconds = (Date.parse(iso) - now()) / 1000
  const [unit, length] = timeUnits.find(([, length]) => Math.abs(seconds) >= length) ?? timeUnits[3]
  return Math.abs(seconds) < 5 ? "just now" : relative.format(Math.round(seconds / length), unit)
}

const dated = new Intl.DateTimeFormat(undefined, {
  year: "numeric",
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  hourCycle: "h23",
  timeZoneName: "short"
})

export const formatTime = (iso: string): string => dated.format(Date.parse(iso) || 0)

/** The limits of one window, such as `$5.00, 100 calls / day`. It is empty if there are none. */
export const limitsOf = (window: Parameters<typeof describeLimits>[0][number]): string =>
  describeLimits([window], (limit, max) =>
    limit === "usd" ? exactDollars.format(max) : `${count(max)} ${limit === "tokens" ? "tokens" : "calls"}`
  )
    .join()
    .replace(" per ", " / ")

export const budgetOf = (budget: DefaultBudget["budget"]): string =>
  [budget, ...budget.also].map(limitsOf).filter(Boolean).join(" + ") || "No budget"
