/** The options of named accounts, and their validation. */
import * as DateTime from "effect/DateTime"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Check from "../options/validation.ts"
import { type Period, periods } from "./window.ts"

export const budgetModes = ["enforce", "shadow"] as const

export type BudgetMode = (typeof budgetModes)[number]

/** A further limit of a budget, in a window of its own. Give either `per` or `rolling`. */
export interface LimitOptions {
  readonly usd?: number | undefined
  readonly tokens?: number | undefined
  readonly modelCalls?: number | undefined
  readonly per?: Period | undefined
  /**
   * The length of a window that always ends now, from "1 minute" to "31 days". It counts every open hold, and counts a
   * cost for up to 5% longer than the window. A new rolling limit starts with the spend of the quarter hours that began
   * inside it. It raises no alert until it is exhausted.
   */
  readonly rolling?: Check.TimeSpan | undefined
}

/** What an agent or a shared account may use in one window. Zero blocks, and `Infinity` is no limit. */
export interface BudgetOptions {
  readonly usd?: number | undefined
  /** Input plus output. */
  readonly tokens?: number | undefined
  readonly modelCalls?: number | undefined
  /**
   * By default `"life"`. A week starts on Monday. After a change of period, all that was spent in the new window counts,
   * even what a reset had forgiven.
   */
  readonly per?: Period | undefined
  /** An IANA name such as `"Europe/Paris"`. By default UTC. An hour that comes twice is two windows. */
  readonly timeZone?: string | undefined
  /** The day on which a month starts, or the last day of a shorter month. By default 1. */
  readonly billingDay?: number | undefined
  /**
   * Further limits, such as `[{ usd: 5, per: "day" }, { usd: 1, rolling: "1 minute" }]`. A step must fit them all. They
   * share the budget's calendar, `alertAt` and `mode`.
   */
  readonly also?: ReadonlyArray<LimitOptions> | undefined
  /** The shares of each limit at which `onAlert` is called. By default 0.8. A new limit or a refund arms one again. */
  readonly alertAt?: number | ReadonlyArray<number> | undefined
  /**
   * By default `"enforce"`. In `"shadow"` the budget meters and alerts, and stops nothing. A kill still kills. A program
   * cannot put an operator's enforced limit in shadow mode.
   */
  readonly mode?: BudgetMode | undefined
}

/** A correction in dollars, which may be negative. */
export interface Adjustment {
  /** Added to what is spent in this window. A refund comes out of unconfirmed spend first. */
  readonly spentUsd?: number | undefined
  /** Added to the dollar limit. */
  readonly limitUsd?: number | undefined
}

/** Three names fit in a PostgreSQL index entry, in any script. */
export const MAX_STORED_NAME_LENGTH = 200
export const MAX_SHARED_ACCOUNTS = 16
export const MAX_FURTHER_LIMITS = 8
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

const limitFields = {
  usd: Check.numberOption(
    `a number of dollars from 0 to ${MAX_BUDGET_USD}`,
    (n) => n >= 0 && (n <= MAX_BUDGET_USD || n === Infinity)
  ),
  tokens: Check.countLimit,
  modelCalls: Check.countLimit,
  per: Check.option(`one of ${periods.join(", ")}`, (value) => periods.includes(value as Period))
}

const problemInLimit = Check.problemFinder({ ...limitFields, rolling: Check.timeSpanBetween("1 minute", "31 days") })

const checkFurtherLimit = (limit: LimitOptions, index: number): void => {
  const refuse = (message: string, path: ReadonlyArray<string> = []) =>
    Check.invalid("budget", Check.explain({ path: ["also", String(index), ...path], message }))
  const problem = problemInLimit(limit)
  if (problem) throw refuse(problem.message, problem.path)
  if ((limit.per === undefined) === (limit.rolling === undefined)) throw refuse("needs either per or rolling")
  if (![limit.usd, limit.tokens, limit.modelCalls].some(Number.isFinite))
    throw refuse("needs usd, tokens or modelCalls")
}

const checkBudgetFields = Check.validator("budget", {
  ...limitFields,
  also: Check.option(`a list of at most ${MAX_FURTHER_LIMITS} limits`, (value) =>
    isListOf(value, MAX_FURTHER_LIMITS, Check.isPlain)
  ),
  timeZone,
  billingDay: Check.wholeNumber(1, 31),
  mode: Check.option('"enforce" or "shadow"', (value) => budgetModes.includes(value as BudgetMode)),
  alertAt: Check.option(`a number above 0 and at most 1, or a list of at most ${MAX_THRESHOLDS}`, (value) =>
    isListOf([value].flat(), MAX_THRESHOLDS, (share) => Predicate.isNumber(share) && share > 0 && share <= 1)
  )
})

export const checkBudget = (budget: BudgetOptions): void => {
  checkBudgetFields(budget)
  budget.also?.forEach(checkFurtherLimit)
}

export const checkPattern = (pattern: string): void => {
  if (!isName(pattern) || pattern.indexOf("*") !== pattern.length - 1)
    throw Check.invalid("pattern", 'it must be the start of a name and then one *, such as "customer:*"')
}

const signedDollars = Check.numberOption(
  `a number of dollars from -${MAX_BUDGET_USD} to ${MAX_BUDGET_USD}`,
  (n) => Math.abs(n) <= MAX_BUDGET_USD
)

export const checkAdjustment = Check.validator("adjustment", { spentUsd: signedDollars, limitUsd: signedDollars })
