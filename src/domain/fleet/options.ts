/** The options of named accounts, and their validation. */
import * as DateTime from "effect/DateTime"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Check from "../options/validation.ts"
import { type Period, periods } from "./window.ts"

export const budgetModes = ["enforce", "shadow"] as const

export type BudgetMode = (typeof budgetModes)[number]

/** What an agent or a shared account may use in one window. Zero blocks, and `Infinity` is no limit. */
export interface BudgetOptions {
  readonly usd?: number | undefined
  /** Input plus output. */
  readonly tokens?: number | undefined
  readonly modelCalls?: number | undefined
  /** By default `"life"`. A week starts on Monday. */
  readonly per?: Period | undefined
  /** An IANA name such as `"Europe/Paris"`. By default UTC. */
  readonly timeZone?: string | undefined
  /** The shares of each limit at which `onAlert` is called. By default 0.8. */
  readonly alertAt?: number | ReadonlyArray<number> | undefined
  /** By default `"enforce"`. In `"shadow"` the budget meters and alerts, and stops nothing. A kill still kills. */
  readonly mode?: BudgetMode | undefined
}

/** A correction in dollars, which may be negative. */
export interface Adjustment {
  /** Added to what is spent in this window. */
  readonly spentUsd?: number | undefined
  /** Added to the dollar limit. */
  readonly limitUsd?: number | undefined
}

/** Three names fit in a PostgreSQL index entry, in any script. */
export const MAX_STORED_NAME_LENGTH = 200
export const MAX_SHARED_ACCOUNTS = 16
const MAX_THRESHOLDS = 20
export const MAX_REASON_LENGTH = 1000
/** Up to this amount, a number holds billionths of a dollar exactly. */
const MAX_BUDGET_USD = 9_000_000

const nameRule = `1 to ${MAX_STORED_NAME_LENGTH} characters, with no control characters and no space at either end`

export const isName = (value: unknown): boolean =>
  Predicate.isString(value) &&
  value.length > 0 &&
  value.length <= MAX_STORED_NAME_LENGTH &&
  !/^\s|\s$|[\p{Cc}\p{Cs}]/u.test(value)

const isListOf = (value: unknown, max: number, test: (item: unknown) => boolean): boolean =>
  Array.isArray(value) && value.length <= max && Array.from(value).every(test)

export const agentName = Check.option<string>(`a name of ${nameRule}`, isName)

export const accountNames = Check.option(
  `a list of at most ${MAX_SHARED_ACCOUNTS} names, each of ${nameRule}`,
  (value) => isListOf(value, MAX_SHARED_ACCOUNTS, isName)
)

const checkArguments = Check.validator("arguments", {
  agent: agentName,
  reason: Check.option("a text", Predicate.isString)
})

export const checkAgent = (agent: string): void => checkArguments({ agent: agent ?? null })

export const checkReason = (reason: string | undefined): void => checkArguments({ reason })

/** An offset is refused, since spend is kept by the quarter hour and an offset might not line up with that. */
export const isTimeZone = (value: unknown): boolean =>
  Predicate.isString(value) && /^[a-z]/i.test(value) && Option.isSome(DateTime.zoneMakeNamed(value))

export const timeZone = Check.option('an IANA time zone such as "Europe/Paris"', isTimeZone)

export const checkBudget = Check.validator("budget", {
  usd: Check.numberOption(
    `a number of dollars from 0 to ${MAX_BUDGET_USD}`,
    (n) => n >= 0 && (n <= MAX_BUDGET_USD || n === Infinity)
  ),
  tokens: Check.countLimit,
  modelCalls: Check.countLimit,
  per: Check.option(`one of ${periods.join(", ")}`, (value) => periods.includes(value as Period)),
  timeZone,
  mode: Check.option('"enforce" or "shadow"', (value) => budgetModes.includes(value as BudgetMode)),
  alertAt: Check.option(`a number above 0 and at most 1, or a list of at most ${MAX_THRESHOLDS}`, (value) =>
    isListOf([value].flat(), MAX_THRESHOLDS, (share) => Predicate.isNumber(share) && share > 0 && share <= 1)
  )
})

const signedDollars = Check.numberOption(
  `a number of dollars from -${MAX_BUDGET_USD} to ${MAX_BUDGET_USD}`,
  (n) => Math.abs(n) <= MAX_BUDGET_USD
)

export const checkAdjustment = Check.validator("adjustment", { spentUsd: signedDollars, limitUsd: signedDollars })
