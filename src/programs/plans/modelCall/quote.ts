/** The worst case of a model call, and the output limit that makes one affordable. */
import * as Effect from "effect/Effect"
import { type Amount, nothing } from "../../../domain/amount.ts"
import type { Room } from "../../../domain/balance.ts"
import { dearest, type ModelPrice, worstNanoUsd, type WorstRates } from "../../../domain/price.ts"
import type { Quote } from "../../../domain/quote.ts"
import { type Reason, UnboundedCost, UnpricedModel } from "../../../domain/reasons.ts"
import { contextWindowOf, maxOutputTokensOf } from "../../../domain/wire/modelLimits.ts"
import { LOWEST_FLOOR_TOKENS, type OutputLimit, outputLimitFor } from "../../../domain/wire/outputLimit.ts"
import { priceOf } from "../../budget/bill.ts"
import type { QuoteContext } from "../../state/Plan.ts"
import { accountTiersOf, keyOf, type Memory } from "./memory.ts"
import { type ModelRequest, priceQueryOf } from "./request.ts"

export interface ModelQuote extends Quote {
  /** The output limit to write into the request, and which of the session's limits made it necessary. */
  readonly written?: (OutputLimit & { readonly by: "nanoUsd" | "tokens" }) | undefined
}

export const oneCall: Amount = { ...nothing, steps: 1, modelCalls: 1 }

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
    fallback: {
      amount: { ...oneCall, nanoUsd },
      confirmed: false,
      model: undefined,
      unpriced: context.session.allowanceNanoUsd === undefined
    }
  }))

/** The dearest rates for a request of this size: at the tier that it is likely to get, and at the dearest possible. */
const ratesFor = Effect.fnUntraced(function* (
  { session, capped }: QuoteContext,
  request: ModelRequest,
  memory: Memory,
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
  const isDearer =
    accountTier === undefined ? false : accountTiersOf(memory, session).get(keyOf(request.url, request.model))
  const dearer = isDearer === false ? undefined : yield* priceOf(session, { ...query, tier: accountTier })
  const possible = dearest(dearer ?? price ?? noPrice, kinds)
  return { price, inputTokens, possible, likely: dearer && !isDearer ? dearest(price ?? noPrice, kinds) : possible }
})

/** Bounds the input. What the request does not show is bounded by the context window, if that much is left. */
const boundInput = Effect.fnUntraced(function* (
  context: QuoteContext,
  request: ModelRequest,
  memory: Memory,
  room: Room
) {
  const { inputTokens, opaque, unbounded, outputLimit = LOWEST_FLOOR_TOKENS, answers } = request.bound
  const shown = yield* ratesFor(context, request, memory, inputTokens)
  const contextWindow = shown.price?.contextWindow ?? contextWindowOf(request.model)

  if (opaque && !unbounded && contextWindow) {
    const whole = yield* ratesFor(context, request, memory, Math.max(inputTokens, contextWindow))
    const outputTokens = outputLimit * answers
    const fits =
      worstNanoUsd(whole.possible, whole.inputTokens, outputTokens) < room.left.nanoUsd &&
      whole.inputTokens + outputTokens < room.left.tokens
    if (fits) return { ...whole, contextWindow, allowance: 0 }
  }
  const unknown = unbounded ?? (opaque && `${opaque}, whose size the request does not show`)
  return { ...shown, contextWindow, allowance: unknown ? yield* allowanceFor(context, unknown) : 0 }
})

type Input = Effect.Success<ReturnType<typeof boundInput>>

const amountAt = (
  { bound }: ModelRequest,
  { inputTokens, allowance }: Input,
  rates: WorstRates,
  answerTokens: number
): Amount => {
  const outputTokens = (answerTokens + (bound.extraOutputTokens ?? 0)) * bound.answers
  return {
    ...oneCall,
    nanoUsd: worstNanoUsd(rates, inputTokens, outputTokens) + allowance,
    tokens: inputTokens + outputTokens
  }
}

/** With room for fewer tokens than this at a tier that is only possible, the answer is sized at the likely one. */
const USEFUL_ANSWER_TOKENS = 1024

/** How long an answer to allow a request that sets no limit. */
const sizeAnswer = (request: ModelRequest, input: Input, room: Room) => {
  const affordableAt = (rates: WorstRates) => {
    const base = amountAt(request, input, rates, 0)
    return (spare: Amount) => {
      // A price per million tokens is a thousand times that many billionths per token. One billionth is kept for rounding.
      const byMoney = rates.output > 0 ? (spare.nanoUsd - base.nanoUsd - 1) / (rates.output * 1000) : Infinity
      const byTokens = spare.tokens - base.tokens
      return {
        tokens: Math.min(byMoney, byTokens) / request.bound.answers,
        by: byMoney <= byTokens ? "nanoUsd" : "tokens"
      } as const
    }
  }
  const atPossible = affordableAt(input.possible)
  const affordable = atPossible(room.left).tokens >= USEFUL_ANSWER_TOKENS ? atPossible : affordableAt(input.likely)
  const { tokens: left, by } = affordable(room.left)
  const limit = outputLimitFor({
    free: affordable(room.free).tokens,
    left,
    whole: affordable(room.whole).tokens,
    modelMax: input.price?.maxOutputTokens ?? maxOutputTokensOf(request.model),
    contextWindow: input.contextWindow,
    inputBound: request.bound.inputTokens
  })
  return { ...limit, by }
}

export const quoteRequest = Effect.fnUntraced(function* (
  context: QuoteContext,
  request: ModelRequest,
  memory: Memory
): Effect.fn.Return<ModelQuote, Reason> {
  if (request.model === "") return yield* quoteUnknown(context, "a model that the request does not name")
  const room = yield* context.room
  const input = yield* boundInput(context, request, memory, room)
  const { outputLimit } = request.bound
  const answer = outputLimit === undefined ? sizeAnswer(request, input, room) : undefined
  const at = (rates: WorstRates) => amountAt(request, input, rates, answer?.tokens ?? outputLimit ?? 0)

  // A call is not refused for a tier that is only possible. If just the likely one fits, it holds all that is left.
  const possible = at(input.possible)
  const worst = {
    ...possible,
    nanoUsd: Math.max(at(input.likely).nanoUsd, Math.min(possible.nanoUsd, room.left.nanoUsd))
  }
  const fallback = { amount: worst, confirmed: false, model: request.model, unpriced: !input.price }
  return { worst, certain: oneCall, fallback, elastic: true, written: answer?.write ? answer : undefined }
})
