/** Converts between the ledger's amounts (nano-dollars, `Infinity`) and the API's (dollars, `null`). */
import type { Amount } from "../domain/amount.ts"
import type { BudgetOptions, LimitOptions } from "../domain/fleet/options.ts"
import { toNanoUsd, toUsd } from "../domain/money.ts"
import { type TimeSpan, toMillis } from "../domain/options/validation.ts"
import type { Budget, Cost, Limits } from "./messages.ts"

export const toCost = ({ nanoUsd, tokens, modelCalls }: Amount): typeof Cost.Type => ({
  usd: toUsd(nanoUsd),
  tokens,
  modelCalls
})

export const fromCost = ({ usd, tokens, modelCalls }: typeof Cost.Type): Amount => ({
  steps: 0,
  nanoUsd: toNanoUsd(usd),
  tokens,
  modelCalls
})

const infinityToNull = <Value>(value: Value) => (value === Infinity ? null : value)
const nullToInfinity = <Value>(limit: Value | null) => (limit === null ? Infinity : limit)

export const toLimits = ({ nanoUsd, tokens, modelCalls }: Amount): typeof Limits.Type => ({
  usd: infinityToNull(toUsd(nanoUsd)),
  tokens: infinityToNull(tokens),
  modelCalls: infinityToNull(modelCalls)
})

export const fromLimits = ({ usd, tokens, modelCalls }: typeof Limits.Type): Amount => ({
  steps: Infinity,
  nanoUsd: toNanoUsd(nullToInfinity(usd)),
  tokens: nullToInfinity(tokens),
  modelCalls: nullToInfinity(modelCalls)
})

const limitsTo = ({ usd, tokens, modelCalls }: LimitOptions) => ({
  usd: infinityToNull(usd),
  tokens: infinityToNull(tokens),
  modelCalls: infinityToNull(modelCalls)
})

const limitsFrom = ({ usd, tokens, modelCalls }: typeof Budget.Type) => ({
  usd: nullToInfinity(usd),
  tokens: nullToInfinity(tokens),
  modelCalls: nullToInfinity(modelCalls)
})

export const toBudget = ({ alertAt, also, ...budget }: BudgetOptions): typeof Budget.Type => ({
  ...budget,
  ...limitsTo(budget),
  alertAt: alertAt === undefined ? undefined : [alertAt].flat(),
  also: also?.map(({ rolling, ...limit }) => ({
    ...limit,
    ...limitsTo(limit),
    rolling: rolling === undefined ? undefined : `${toMillis(rolling)} millis`
  }))
})

/** The result is still to be checked. */
export const fromBudget = ({ also, ...budget }: typeof Budget.Type): BudgetOptions => ({
  ...budget,
  ...limitsFrom(budget),
  also: also?.map((limit) => ({ ...limit, ...limitsFrom(limit), rolling: limit.rolling as TimeSpan | undefined }))
})
