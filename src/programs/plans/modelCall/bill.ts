/** What a model call cost, from what its meter read. */
import * as Effect from "effect/Effect"
import { least, nothing } from "../../../domain/amount.ts"
import { costNanoUsd, lacksFee } from "../../../domain/price.ts"
import type { Bill, Quote } from "../../../domain/quote.ts"
import { isSound } from "../../../domain/usage.ts"
import { type CallCost, oneCall, worstAt } from "../../../domain/wire/callCost.ts"
import { hangingUpStops, PROMPT_ERROR_MILLIS, unseenTokens } from "../../../domain/wire/hangUp.ts"
import type { Meter } from "../../../domain/wire/meter.ts"
import type { Reading } from "../../../domain/wire/wireFormat.ts"
import { priceOf } from "../../budget/bill.ts"
import type { SessionState } from "../../state/SessionState.ts"
import type { MeteredCall, ModelQuote } from "./quote.ts"
import { keyOf, priceQueryOf } from "./request.ts"

/** A request that was never served still counts toward `modelCalls`, which is what ends a retry loop. */
export const notBilled = ({ fallback }: Quote): Bill => ({
  ...fallback,
  amount: oneCall,
  confirmed: true,
  unpriced: false
})

/** Keeps what a reply shows for the quotes of later calls. */
const learnFrom = (
  session: SessionState,
  { request, history, input }: MeteredCall,
  reading: Reading,
  tokens: number
) => {
  const { usages, tier, cut, stored = [] } = reading
  const { accountTier, answers, outputLimit } = request.bound
  if (accountTier) history.sawTier(tier === accountTier)
  const answerTokens = Math.ceil((usages[0]?.outputTokens ?? 0) / answers)
  // An answer that was cut wanted to be longer.
  if (outputLimit !== 0) history.sawAnswer(answerTokens + (cut ? 1 : 0))

  const sizes = stored.map(([id, size]) => [keyOf(request.url, id), size] as const)
  if (input?.digest) sizes.push([input.digest, { tokens, source: input.digest }])
  if (sizes.length === 0) return Effect.void
  // The reply is paid for, so a faulty memory must not lose it.
  return Effect.catchDefect(
    Effect.suspend(() => session.providerMemory.remember(sizes)),
    () => Effect.logWarning("ProviderMemory failed to remember a call, so the next one may reserve more.")
  )
}

/** The input's bound and so much output, unconfirmed and never above the hold. */
const estimate = (fallback: Bill, cost: CallCost, outputTokens: number): Bill => ({
  ...fallback,
  amount: least(fallback.amount, worstAt(cost, outputTokens))
})

/** For a call that was hung up on before its usage came. */
export const billHangUp = (
  { clock }: SessionState,
  { request }: MeteredCall,
  meter: Meter | undefined,
  { fallback, cost }: ModelQuote,
  sentAtMillis: number
): Effect.Effect<Bill> =>
  cost && hangingUpStops(request.url, request.json) && !meter?.isMalformed
    ? Effect.map(clock.monotonicMillis, (nowMillis) =>
        estimate(fallback, cost, (meter?.outputBytes ?? 0) + unseenTokens(nowMillis - sentAtMillis, cost.rates))
      )
    : Effect.succeed(fallback)

export const billReply = Effect.fnUntraced(function* (
  session: SessionState,
  call: MeteredCall,
  meter: Meter,
  quote: ModelQuote,
  sentAtMillis: number
): Effect.fn.Return<Bill> {
  const { request } = call
  const { reading } = meter
  const { tier, hiddenFees, trusted } = reading
  let { usages } = reading
  const isKnown = usages.every(isSound)

  // This is the least that is charged for a reply whose usage is not complete.
  let { fallback } = quote
  if (meter.failedBeforeOutput && quote.cost && !(trusted && isKnown)) {
    const elapsedMillis = (yield* session.clock.monotonicMillis) - sentAtMillis
    const isPrompt = elapsedMillis < PROMPT_ERROR_MILLIS
    fallback = estimate(fallback, quote.cost, isPrompt ? 0 : unseenTokens(elapsedMillis, quote.cost.rates))
    if (isPrompt && isKnown) {
      fallback = { ...fallback, amount: nothing }
      usages = usages.map((usage) => ({ ...usage, outputTokens: 0 }))
    }
  }
  const tokens = usages.reduce((sum, usage) => sum + (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0), 0)
  if (!isKnown) return fallback

  if (trusted) yield* learnFrom(session, call, reading, tokens)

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
