/** The flags that give a budget. */
import * as Flag from "effect/cli/Flag"
import * as Option from "effect/Option"
import { budgetModes, type LimitOptions, MAX_FURTHER_LIMITS } from "../domain/fleet/options.ts"
import { type Period, periods } from "../domain/fleet/window.ts"
import type { TimeSpan } from "../domain/options/validation.ts"
import { decimal, optional, timeZoneFlag } from "./flags.ts"

const isNone = (text: string): boolean => text.toLowerCase() === "none"

const limit = (name: string) =>
  Flag.filterMap(
    Flag.String(name),
    (text) => (isNone(text) ? Option.some(Infinity) : decimal(text)),
    () => 'a number such as 1500 or 2.50, or "none"'
  )

const shares = Flag.filterMap(
  Flag.String("alert-at"),
  (text) =>
    Option.all(
      isNone(text) ? [] : text.split(",").map((share) => Option.filter(decimal(share.trim()), (n) => n > 0 && n <= 1))
    ),
  () => 'shares of up to 1, such as 0.5,0.8, or "none"'
)

const FURTHER_LIMIT =
  /^(\S+?) ?(usd|dollar|token|(?:model )?call)?s?(?: per |\/)(life|minute|hour|day|week|month|\d+ \w+)$/

/** A minute has no calendar window, so "per minute" is a rolling one. */
const windowIn = (text: string): LimitOptions =>
  periods.includes(text as Period) ? { per: text as Period } : { rolling: text.replace(/^minute$/, "1 $&") as TimeSpan }

const furtherLimitIn = (text: string): Option.Option<ReadonlyArray<LimitOptions>> => {
  if (isNone(text)) return Option.some([])
  const [, figure = "", unit = "", window = ""] =
    FURTHER_LIMIT.exec(text.trim().toLowerCase().replace(/\s+/g, " ")) ?? []
  const name = unit === "token" ? "tokens" : unit.endsWith("call") ? "modelCalls" : "usd"
  return Option.map(decimal(figure), (max) => [{ [name]: max, ...windowIn(window) }])
}

const also = Flag.filterMap(
  Flag.String("also"),
  furtherLimitIn,
  () => 'a limit such as "5 usd per day", "1 usd per 10 minutes" or "60 calls per minute", or "none"'
).pipe(
  Flag.withMetavar("LIMIT"),
  Flag.withDescription(
    'A further limit, such as "5 usd per day" or, rolling, "1 usd per 10 minutes". Repeat it for more. They replace the earlier ones, and "none" lifts them'
  ),
  Flag.atMost(MAX_FURTHER_LIMITS),
  Flag.map((given) => (given.length > 0 ? given.flat() : undefined))
)

export const budgetFlags = {
  usd: optional(limit("usd"), "N", 'The limit in dollars, or "none"'),
  tokens: optional(limit("tokens"), "N", 'The limit in tokens, or "none"'),
  modelCalls: optional(limit("model-calls"), "N", 'The limit in model calls, or "none"'),
  per: optional(Flag.Literals("per", periods), "PERIOD", "The window. A new budget's is life"),
  also,
  timeZone: optional(timeZoneFlag, "ZONE", "Whose calendar the window follows. A new budget's is UTC"),
  billingDay: optional(Flag.Int("billing-day"), "DAY", "The day on which a month starts. A new budget's is 1"),
  alertAt: optional(shares, "SHARES", 'The shares of each limit that raise an alert, such as 0.5,0.8, or "none"'),
  mode: optional(
    Flag.Literals("mode", budgetModes),
    "MODE",
    "In shadow it meters and alerts, and stops nothing. A new budget's is enforce"
  )
}
