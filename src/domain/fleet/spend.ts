/** Converts between the stored figures and the ledger's. */
import type { Amount } from "../amount.ts"
import type { Tally } from "../tally.ts"
import type { Cost, Spend } from "./record.ts"

export const noSpend: Spend = { nanoUsd: 0, tokens: 0, modelCalls: 0, unconfirmedNanoUsd: 0 }

export const addSpend = (a: Spend, b: Spend, sign: 1 | -1 = 1): Spend => ({
  nanoUsd: a.nanoUsd + sign * b.nanoUsd,
  tokens: a.tokens + sign * b.tokens,
  modelCalls: a.modelCalls + sign * b.modelCalls,
  unconfirmedNanoUsd: a.unconfirmedNanoUsd + sign * b.unconfirmedNanoUsd
})

export const sumOf = (spends: ReadonlyArray<Spend>): Spend => spends.reduce((a, b) => addSpend(a, b), noSpend)

export const isNoSpend = (spend: Spend): boolean =>
  spend.nanoUsd === 0 && spend.tokens === 0 && spend.modelCalls === 0 && spend.unconfirmedNanoUsd === 0

/** A refund can land in a window that was never charged for it. It must not make the spend negative. */
export const withoutCredit = (spend: Spend): Spend => ({
  nanoUsd: Math.max(0, spend.nanoUsd),
  tokens: Math.max(0, spend.tokens),
  modelCalls: Math.max(0, spend.modelCalls),
  unconfirmedNanoUsd: Math.max(0, Math.min(spend.unconfirmedNanoUsd, spend.nanoUsd))
})

export const costOf = ({ nanoUsd, tokens, modelCalls }: Cost): Cost => ({ nanoUsd, tokens, modelCalls })

export const amountOfCost = ({ nanoUsd, tokens, modelCalls }: Cost): Amount => ({
  steps: 0,
  nanoUsd,
  tokens,
  modelCalls
})

export const spendOf = (cost: Cost, confirmedNanoUsd: number): Spend => ({
  ...costOf(cost),
  unconfirmedNanoUsd: cost.nanoUsd - confirmedNanoUsd
})

export const tallyOf = (spent: Spend, held = noSpend): Tally => ({
  committed: amountOfCost(addSpend(spent, held)),
  spent: amountOfCost(spent),
  confirmedNanoUsd: spent.nanoUsd - spent.unconfirmedNanoUsd
})
