import { describeLimits } from "../../domain/fleet/limitsInUse.ts"
import type { AgentStatus } from "../../domain/fleet/status.ts"

export { nearestLimitOf as sharesOf } from "../../domain/fleet/limitsInUse.ts"
export { visible } from "../../domain/util/text.ts"

const inDollars = (digits: number) =>
  new Intl.NumberFormat("en-US", { style: "currency", currency: "USD", minimumFractionDigits: digits })
const [cents, fine] = [inDollars(2), inDollars(4)]

/** A cost above zero never shows as zero. */
export const dollars = (usd: number): string =>
  usd > 0 && usd < 0.0001 ? "<$0.0001" : (usd !== 0 && Math.abs(usd) < 0.01 ? fine : cents).format(usd)

export const count = (figure: number): string => figure.toLocaleString("en-US")

const relative = new Intl.RelativeTimeFormat("en", { style: "short" })
const units = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1]
] as const

export const fromNow = (iso: string): string => {
  const seconds = (Date.parse(iso) - Date.now()) / 1000
  const [unit, length] = units.find(([, length]) => Math.abs(seconds) >= length) ?? units[3]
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

export const budgetOf = ({ budget }: AgentStatus): string =>
  describeLimits([budget, ...budget.also], (limit, max) =>
    limit === "usd" ? dollars(max) : `${count(max)} ${limit === "tokens" ? "tokens" : "calls"}`
  )
    .join(" + ")
    .replaceAll(" per ", " / ") || "No budget"
