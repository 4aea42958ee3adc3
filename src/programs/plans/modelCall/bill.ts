/** What a model call cost, from what its meter read. */
import * as Effect from "effect/Effect"
import { costNanoUsd, lacksFee } from "../../../domain/price.ts"
import type { Bill, Quote } from "../../../domain/quote.ts"
import { isSound } from "../../../domain/usage.ts"
import type { Meter } from "../../../domain/wire/meter.ts"
import { priceOf } from "../../budget/bill.ts"
import type { SessionState } from "../../state/SessionState.ts"
import { accountTiersOf, keyOf, type Memory } from "./memory.ts"
import { oneCall } from "./quote.ts"
import { type ModelRequest, priceQueryOf } from "./request.ts"

/** A request that was never served still counts toward `modelCalls`, which is what ends a retry loop. */
export const notBilled = ({ fallback }: Quote): Bill => ({
  ...fallback,
  amount: oneCall,
  confirmed: true,
  unpriced: false
})

export const billReply = Effect.fnUntraced(function* (
  session: SessionState,
  request: ModelRequest,
  meter: Meter,
  { fallback }: Quote,
  memory: Memory
): Effect.fn.Return<Bill> {
  const { usages, tier, hiddenFees, stored = [], trusted } = meter.reading
  const tokens = usages.reduce((sum, usage) => sum + (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0), 0)
  if (!usages.every(isSound)) return fallback

  if (trusted) {
    for (const [id, size] of stored) memory.stored.set(keyOf(request.url, id), size)
    const [tiers, key] = [accountTiersOf(memory, session), keyOf(request.url, request.model)]
    if (request.bound.accountTier) tiers.set(key, tiers.get(key) === true || tier === request.bound.accountTier)
  }

  let [nanoUsd, allPriced, allFees] = [0, true, !hiddenFees]
  for (const usage of usages) {
    const model = usage.model ?? request.model
    // An advisor is a model of its own, and must not be priced as the one that was asked for.
    const requestedAs = usage.model === usages[0]?.model ? request.model : undefined
    const query = { ...priceQueryOf(request), model, requestedAs, inputTokens: usage.inputTokens ?? 0 }
    const exact = yield* priceOf(session, { ...query, tier })
    const price = exact ?? (yield* priceOf(session, query))
    if (price) nanoUsd += costNanoUsd(price, usage)
    allPriced &&= exact !== undefined
    allFees &&= !price || !lacksFee(price, usage)
  }

  // The allowance stands in for a fee that is not shown, and the hold for anything else that is not known.
  if (!allFees) nanoUsd += session.allowanceNanoUsd ?? 0
  return {
    amount: {
      ...oneCall,
      nanoUsd: trusted && allPriced ? nanoUsd : Math.max(nanoUsd, fallback.amount.nanoUsd),
      tokens: trusted ? tokens : Math.max(tokens, fallback.amount.tokens)
    },
    confirmed: trusted && allPriced && allFees,
    model: request.model || undefined,
    unpriced: !allPriced
  }
})
