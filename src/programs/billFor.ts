import * as Effect from "effect/Effect"
import { toNanoUsd } from "../domain/money.ts"
import { costNanoUsd, lacksFee } from "../domain/price.ts"
import type { Bill } from "../domain/quote.ts"
import { hasTokens, type Usage } from "../domain/usage.ts"
import { priceOf, type Pricer } from "./state.ts"

const billAt = (nanoUsd: number | undefined, usage: Usage, fallback: Bill): Bill => {
  const model = usage.model ?? fallback.model
  const counted = hasTokens(usage)
  const uncountedTokens = nanoUsd === 0 ? 0 : fallback.amount.tokens
  return {
    amount: {
      steps: fallback.amount.steps,
      nanoUsd: nanoUsd ?? fallback.amount.nanoUsd,
      tokens: counted ? (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0) : uncountedTokens,
      modelCalls: counted || model !== undefined ? 1 : fallback.amount.modelCalls
    },
    confirmed: nanoUsd !== undefined,
    model,
    unpriced: nanoUsd === undefined && (counted ? model !== undefined : fallback.unpriced)
  }
}

/** Prices a usage report. Whatever it leaves unsaid is taken from `fallback`. */
export const billFor = (usage: Usage, fallback: Bill, pricer: Pricer): Effect.Effect<Bill> => {
  if (usage.usd !== undefined) return Effect.succeed(billAt(toNanoUsd(usage.usd), usage, fallback))
  const model = usage.model ?? fallback.model
  if (model === undefined || !hasTokens(usage)) return Effect.succeed(billAt(undefined, usage, fallback))
  return Effect.map(priceOf(pricer, { model, inputTokens: usage.inputTokens ?? 0 }), (price) =>
    billAt(price && !lacksFee(price, usage) ? costNanoUsd(price, usage) : undefined, usage, fallback)
  )
}
