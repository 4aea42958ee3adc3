/** What a model call cost, from what its meter read. */
import * as Effect from "effect/Effect"
import { least, nothing } from "../../../domain/amount.ts"
import { passedOnUsd, reportedUsd } from "../../../domain/hosts/reportedCost.ts"
import { toNanoUsd } from "../../../domain/money.ts"
import { costNanoUsd, lacksFee } from "../../../domain/price.ts"
import type { Bill, Quote } from "../../../domain/quote.ts"
import { isSound } from "../../../domain/usage.ts"
import { type CallCost, oneCall, worstAt } from "../../../domain/wire/bounds/callCost.ts"
import { hangingUpStops, PROMPT_ERROR_MILLIS, unseenTokens } from "../../../domain/wire/hangUp.ts"
import type { Meter } from "../../../domain/wire/meter.ts"
import type { Reading } from "../../../domain/wire/wireFormat.ts"
import type { SessionState } from "../../state/SessionState.ts"
import { learnModel, learnPrice, learnSizes } from "./learn.ts"
import type { MeteredCall, ModelQuote } from "./meteredCall.ts"
import { priceAtHost } from "./rates.ts"
import type { ModelRequest } from "./request.ts"

/** A request that was never served still counts toward `modelCalls`, which is what ends a retry loop. */
export const notBilled = ({ fallback }: Quote): Bill => ({
  ...fallback,
  amount: oneCall,
  confirmed: true,
  unpriced: false
})

/** The input's bound and so much output, unconfirmed and never above the hold. */
const estimate = (fallback: Bill, cost: CallCost, outputTokens: number): Bill => ({
  ...fallback,
  amount: least(fallback.amount, worstAt({ ...cost, unlimitedOutputTokens: 0 }, outputTokens))
})

/** For a call that has stopped generating, with the output that was seen and what it can have made unseen. */
export const billStopped = (
  { clock }: SessionState,
  { fallback, cost }: ModelQuote,
  sentAtMillis: number,
  seenTokens = 0
): Effect.Effect<Bill> =>
  Effect.map(clock.monotonicMillis, (nowMillis) =>
    cost ? estimate(fallback, cost, seenTokens + unseenTokens(nowMillis - sentAtMillis, cost.rates)) : fallback
  )

/** For a call that was hung up on before its usage came. */
export const billHangUp = (
  session: SessionState,
  call: MeteredCall,
  meter: Meter | undefined,
  quote: ModelQuote,
  sentAtMillis: number
): Effect.Effect<Bill> => {
  const { host, json } = call.request
  learnModel(call, quote, meter?.reading.usages[0]?.model)
  return hangingUpStops(host, json) && !meter?.isMalformed
    ? billStopped(session, quote, sentAtMillis, meter?.outputBytes)
    : Effect.succeed(quote.fallback)
}

/** What the usage comes to at the known prices. */
const listedCost = Effect.fnUntraced(function* (session: SessionState, request: ModelRequest, reading: Reading) {
  const { usages, hiddenFees } = reading
  const tier = request.format.omitsTier ? request.bound.tier : reading.tier
  let [nanoUsd, allPriced, allFees] = [0, true, !hiddenFees || request.host.free === true]
  for (const usage of usages) {
    // An advisor is a model of its own, and must not be priced as the one that was asked for.
    const requestedAs = usage.model === usages[0]?.model ? request.model : undefined
    const query = { model: usage.model ?? request.model, requestedAs, inputTokens: usage.inputTokens ?? 0 }
    const exact = yield* priceAtHost(session, request, { ...query, tier })
    const price = exact ?? (yield* priceAtHost(session, request, query))
    if (price) nanoUsd += costNanoUsd(price, usage)
    allPriced &&= exact !== undefined
    allFees &&= !price || !lacksFee(price, usage)
  }
  return { nanoUsd, allPriced, allFees }
})

export const billReply = Effect.fnUntraced(function* (
  session: SessionState,
  call: MeteredCall,
  meter: Meter,
  quote: ModelQuote,
  sentAtMillis: number
): Effect.fn.Return<Bill> {
  const { request } = call
  const { reading, reply } = meter
  const { trusted } = reading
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

  const reported = reportedUsd(request.host, reply)
  const shownUsd = request.host.free ? undefined : (reported ?? passedOnUsd(reply))
  const listed = isKnown ? yield* listedCost(session, request, { ...reading, usages }) : undefined
  const used = usages.reduce((sum, usage) => sum + (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0), 0)
  const isComplete = trusted && listed !== undefined

  if (isComplete) yield* learnSizes(session, call, reading, used)
  if (!meter.failedBeforeOutput) {
    const cost = isComplete && shownUsd !== undefined ? { usd: shownUsd, usage: usages[0]!, listed } : undefined
    if (trusted) learnPrice(call, quote, { model: usages[0]?.model, cost })
    else learnModel(call, quote, usages[0]?.model)
  }

  const tokens = isComplete ? used : Math.max(listed ? used : 0, fallback.amount.tokens)
  const model = request.model || undefined
  const billOf = (nanoUsd: number, confirmed: boolean, unpriced: boolean): Bill => ({
    amount: { ...oneCall, nanoUsd, tokens },
    confirmed,
    model,
    unpriced
  })
  const shownNanoUsd = toNanoUsd(shownUsd ?? 0)
  if (trusted && reported !== undefined) return billOf(shownNanoUsd, true, false)
  if (!listed) return billOf(Math.max(shownNanoUsd, fallback.amount.nanoUsd), false, fallback.unpriced)

  // What was reserved for fees stands in for one that is not shown, and the hold for anything else that is not known.
  const { allPriced, allFees } = listed
  const fees = allFees ? 0 : (quote.cost?.searches?.nanoUsd ?? session.allowanceNanoUsd ?? 0)
  const nanoUsd = Math.max(listed.nanoUsd + fees, shownNanoUsd, trusted && allPriced ? 0 : fallback.amount.nanoUsd)
  return billOf(nanoUsd, trusted && allPriced && allFees, !allPriced)
})
