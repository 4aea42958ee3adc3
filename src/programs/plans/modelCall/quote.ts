/** The worst case of a model call, and the output limit that makes it affordable. */
import * as Effect from "effect/Effect"
import type { Room } from "../../../domain/balance.ts"
import { toUsd } from "../../../domain/money.ts"
import { dearest, type ModelPrice } from "../../../domain/price.ts"
import type { Quote } from "../../../domain/quote.ts"
import { type Reason, UnboundedCost, UnpricedModel } from "../../../domain/reasons.ts"
import { type CallCost, oneCall, outputRoomOf, partsAt, worstAt } from "../../../domain/wire/callCost.ts"
import { contextWindowOf, listedOutputTokensOf, maxOutputTokensOf } from "../../../domain/wire/modelLimits.ts"
import { LOWEST_FLOOR_TOKENS, type OutputLimit, outputLimitFor } from "../../../domain/wire/outputLimit.ts"
import { bestCount } from "../../../domain/wire/tokenCount.ts"
import type { InputSize } from "../../../domain/wire/wireFormat.ts"
import { priceOf } from "../../budget/bill.ts"
import type { QuoteContext } from "../../state/Plan.ts"
import type { CallHistory } from "./history.ts"
import { type RecalledInput, recallInput, tighter } from "./inputSize.ts"
import { type ModelRequest, priceQueryOf } from "./request.ts"

export interface ModelQuote extends Quote {
  /** Absent if the request names no model. */
  readonly cost?: CallCost
  /** The output limit to write into the request, and which of the session's limits made it necessary. */
  readonly written?: (OutputLimit & { readonly by: "nanoUsd" | "tokens" }) | undefined
}

/** A call in a known format, with what its quotes have learnt so far. */
export interface MeteredCall {
  readonly request: ModelRequest
  readonly history: CallHistory
  /** The request's signature covers its body, so the caller's limit cannot be changed. */
  readonly isSigned: () => boolean
  /** It is the same request as the step around it, through a second guarded fetch. */
  readonly isRelayed: boolean
  /** Asks the provider for the size of the input. It is unset once it has been used. */
  count: Effect.Effect<InputSize | undefined> | undefined
  input?: RecalledInput
}

const noPrice: ModelPrice = { inputPerMillion: 0, outputPerMillion: 0 }

/** What to reserve for the part of a call that nothing bounds. */
const allowanceFor = ({ session, capped }: QuoteContext, what: string): Effect.Effect<number, UnboundedCost> => {
  if (session.allowanceNanoUsd !== undefined || !capped) return Effect.succeed(session.allowanceNanoUsd ?? 0)
  const detail = `It uses ${what}. To let such calls through, give the session what to reserve for each, such as allowanceUsd: 0.25.`
  return Effect.fail(new UnboundedCost({ detail }))
}

export const quoteUnknown = (context: QuoteContext, what: string): Effect.Effect<ModelQuote, Reason> =>
  Effect.map(allowanceFor(context, what), (nanoUsd) => ({
    worst: { ...oneCall, nanoUsd, tokens: 1 },
    certain: oneCall,
    parts: () => ({ parts: [{ name: "allowanceUsd", usd: toUsd(nanoUsd), tokens: 0 }] }),
    fallback: {
      amount: { ...oneCall, nanoUsd },
      confirmed: false,
      model: undefined,
      unpriced: context.session.allowanceNanoUsd === undefined
    }
  }))

/** The dearest rates for an input of this size. */
const ratesFor = Effect.fnUntraced(function* (
  { session, capped }: QuoteContext,
  { request, history }: MeteredCall,
  inputTokens: number
) {
  const { tier, accountTier, kinds } = request.bound
  const query = { ...priceQueryOf(request), inputTokens }
  const price = yield* priceOf(session, { ...query, tier })
  if (!price && capped) {
    const isKnown = tier !== undefined && (yield* priceOf(session, query)) !== undefined
    return yield* new UnpricedModel({ model: isKnown ? `${request.model}:${tier}` : request.model })
  }
  // Until a reply shows otherwise, the account may have chosen the dearer tier.
  const isDearer = accountTier === undefined ? false : history.usesAccountTier
  const dearer = isDearer === false ? undefined : yield* priceOf(session, { ...query, tier: accountTier })
  const rates = dearest(dearer ?? price ?? noPrice, kinds)
  const likelyRates = dearer && !isDearer ? dearest(price ?? noPrice, kinds) : rates
  return { price, rates, likelyRates, possibleTier: dearer && accountTier }
})

/** Prices an input of some size. No input is larger than the model takes, and one that does not show may be that large. */
const costOf = Effect.fnUntraced(function* (context: QuoteContext, call: MeteredCall, size: InputSize, room: Room) {
  const { bound, model, format } = call.request
  const shown = yield* ratesFor(context, call, size.tokens)
  const contextWindow = shown.price?.contextWindow ?? contextWindowOf(model)
  const cost = { ...shown, bound, input: size, contextWindow, allowanceNanoUsd: 0 }

  // A batch of embeddings, or a call that runs a hosted tool, can fill the window many times.
  const isOnePrompt = format.messagesField !== undefined && !bound.unbounded
  const mostTokens = (isOnePrompt && (shown.price?.maxInputTokens ?? contextWindow)) || Infinity
  if (mostTokens !== Infinity && (size.opaque || size.tokens > mostTokens)) {
    const input = { tokens: mostTokens, measuredTokens: 0 }
    const full = { ...cost, ...(yield* ratesFor(context, call, mostTokens)), input }
    const answerTokens = Math.min(bound.outputLimit ?? Infinity, LOWEST_FLOOR_TOKENS)
    if (!size.opaque || outputRoomOf(full, room).left >= answerTokens) return { ...full, unknown: undefined }
  }
  const unknown = bound.unbounded ?? (size.opaque && `${size.opaque}, whose size the request does not show`)
  return { ...cost, allowanceNanoUsd: (unknown && context.session.allowanceNanoUsd) || 0, unknown }
})

type Cost = CallCost & Effect.Success<ReturnType<typeof costOf>>

const limitFor = ({ session }: QuoteContext, call: MeteredCall, cost: Cost, room: Room, alone: boolean) => {
  const { bound, model } = call.request
  const outputRoom = outputRoomOf(cost, room)
  const needs = {
    callerLimit: bound.outputLimit,
    keep: session.keepOutputLimit,
    lowestValid: bound.lowestOutputLimit,
    modelMax: cost.price?.maxOutputTokens ?? maxOutputTokensOf(model),
    listedMax: cost.price?.listedOutputTokens ?? listedOutputTokensOf(model),
    contextWindow: cost.contextWindow,
    inputBound: bound.input.tokens,
    answersSeen: call.history.answersSeen,
    alone
  }
  const limit = outputLimitFor(outputRoom, needs)
  return {
    ...(limit.write && call.isSigned() ? outputLimitFor(outputRoom, { ...needs, keep: true }) : limit),
    ...outputRoom
  }
}

/** Sizes the call to the room that the budget has now. */
const fit = Effect.fnUntraced(function* (context: QuoteContext, call: MeteredCall, size: InputSize) {
  const room = yield* context.room
  const cost = yield* costOf(context, call, size, room)
  return { room, cost, limit: limitFor(context, call, cost, room, call.isRelayed || call.history.isAlone) }
})

type Fitted = Effect.Success<ReturnType<typeof fit>>

/** Whether a loose bound on the input is why the call does not fit. */
const needsCount = Effect.fnUntraced(function* (
  context: QuoteContext,
  call: MeteredCall,
  { cost, limit }: Fitted,
  isFirstTry: boolean
) {
  const isUnknown = cost.unknown !== undefined && context.capped
  // Only a call that has just arrived counts to get past open holds. In the queue it would hold up those behind it.
  const isShort = (isFirstTry ? limit.free : limit.left) < limit.floor
  const best = (isUnknown || isShort) && !call.request.bound.unbounded && bestCount(call.input!.size)
  if (!best) return false
  const counted = (yield* fit(context, call, best)).limit
  return isUnknown || (limit.left < limit.floor ? counted.left >= counted.least : counted.free >= counted.floor)
})

export const quoteRequest = Effect.fnUntraced(function* (
  context: QuoteContext,
  call: MeteredCall
): Effect.fn.Return<ModelQuote, Reason> {
  const { request } = call
  if (request.model === "") return yield* quoteUnknown(context, "a model that the request does not name")
  const isFirstTry = !call.input
  call.input ??= yield* recallInput(request, context.session.providerMemory)
  let fitted = yield* fit(context, call, call.input.size)

  // The first call of a burst looks alone. Before it takes the larger share, the rest of this tick's calls may arrive.
  const dependsOnOthers = ({ cost, room }: Fitted) =>
    limitFor(context, call, cost, room, true).tokens !== limitFor(context, call, cost, room, false).tokens
  if (isFirstTry && dependsOnOthers(fitted)) {
    yield* Effect.yieldNow
    fitted = yield* fit(context, call, call.input.size)
  }

  const { count } = call
  if (count && (yield* needsCount(context, call, fitted, isFirstTry))) {
    call.count = undefined
    call.input = { ...call.input, size: tighter(call.input.size, yield* count) }
    fitted = yield* fit(context, call, call.input.size)
  }

  const { cost, limit } = fitted
  if (cost.unknown) yield* allowanceFor(context, cost.unknown)
  const worst = worstAt(cost, limit.tokens)
  return {
    cost,
    worst,
    certain: oneCall,
    fallback: { amount: worst, confirmed: false, model: request.model, unpriced: !cost.price },
    parts: () => ({
      parts: partsAt(cost, limit.tokens, limit.tokens === request.bound.outputLimit ? "outputLimit" : "shortestAnswer"),
      ...(cost.possibleTier && { possibleTier: cost.possibleTier })
    }),
    elastic: true,
    written: limit.write ? limit : undefined
  }
})
