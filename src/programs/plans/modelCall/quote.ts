/** The worst case of a model call, and the output limit that makes it affordable. */
import * as Effect from "effect/Effect"
import { hasDeployments, type Host } from "../../../domain/hosts/host.ts"
import type { Reason } from "../../../domain/reasons.ts"
import { allowanceParts, oneCall, outputRoomOf, partsAt, worstAt } from "../../../domain/wire/bounds/callCost.ts"
import { listedOutputTokensOf, maxOutputTokensOf } from "../../../domain/wire/bounds/modelLimits.ts"
import { ampleLimit, outputLimitFor, type OutputNeeds } from "../../../domain/wire/bounds/outputLimit.ts"
import { bestCount } from "../../../domain/wire/bounds/tokenCount.ts"
import type { InputSize } from "../../../domain/wire/wireFormat.ts"
import type { QuoteContext } from "../../state/Plan.ts"
import { type Cost, costOf, limitsWithoutAllowance, requireAllowance } from "./cost.ts"
import { recallInput, tighter } from "./inputSize.ts"
import type { MeteredCall, ModelQuote } from "./meteredCall.ts"
import { deploymentIn, type ModelRequest } from "./request.ts"

/** For a call of which nothing can be bounded. Only the session's allowance is reserved. */
export const quoteUnknown = Effect.fnUntraced(function* (
  context: QuoteContext,
  host: Host,
  what: string
): Effect.fn.Return<ModelQuote, Reason> {
  yield* requireAllowance({ what, limits: limitsWithoutAllowance(context, yield* context.room, host.free) })
  const { allowanceNanoUsd, allowanceTokens: tokens = 0 } = context.session
  const nanoUsd = host.free ? 0 : (allowanceNanoUsd ?? 0)
  const unpriced = allowanceNanoUsd === undefined && !host.free
  return {
    worst: { ...oneCall, nanoUsd, tokens: Math.max(1, tokens) },
    certain: oneCall,
    parts: () => ({ parts: allowanceParts(nanoUsd, tokens) }),
    fallback: { amount: { ...oneCall, nanoUsd, tokens }, confirmed: false, model: undefined, unpriced }
  }
})

const needsOf = ({ session }: QuoteContext, call: MeteredCall, cost: Cost): OutputNeeds => {
  const { request, route } = call
  const { bound, host, isSigned } = request
  // Until a deployment has answered, its name only hints at the model behind it.
  const isHint = hasDeployments(host) && !route.prices
  const model = (isHint ? deploymentIn(request.url) : host.pricesVary && route.prices?.models.at(-1)) || request.model
  const familyMax = maxOutputTokensOf(model)
  return {
    callerLimit: bound.outputLimit,
    keep: isSigned || (session.keepOutputLimit && bound.outputLimit !== undefined),
    lowestValid: bound.lowestOutputLimit,
    modelMax: cost.price?.maxOutputTokens ?? (isHint ? undefined : familyMax),
    listedMax:
      route.acceptedLimit?.tokens ?? familyMax ?? cost.price?.listedOutputTokens ?? listedOutputTokensOf(model),
    contextWindow: cost.contextWindow,
    inputBound: bound.input.tokens,
    answersSeen: call.history.answersSeen,
    alone: call.isRelayed || (call.history.isAlone && !call.expectsOthers)
  }
}

/** Sizes the call to the room that the budget has now. */
const fit = Effect.fnUntraced(function* (context: QuoteContext, call: MeteredCall, size: InputSize) {
  const room = yield* context.room
  const cost = yield* costOf(context, call, size, room)
  const outputRoom = outputRoomOf(cost, room)
  const needs = needsOf(context, call, cost)
  return { room, cost, needs, limit: { ...outputRoom, ...outputLimitFor(outputRoom, needs) } }
})

type Fitted = Effect.Success<ReturnType<typeof fit>>

const dependsOnOthers = ({ needs, limit }: Fitted): boolean =>
  outputLimitFor(limit, { ...needs, alone: !needs.alone }).tokens !== limit.tokens

/** Whether a loose bound on the input is why the call does not fit. */
const needsCount = Effect.fnUntraced(function* (
  context: QuoteContext,
  call: MeteredCall,
  { room, cost, limit }: Fitted,
  isFirstTry: boolean
) {
  const { bound, host } = call.request
  const isUnknown =
    Boolean(cost.unknown && cost.input.opaque) && ((context.capped && !host.free) || room.whole.tokens !== Infinity)
  // Only a call that has just arrived counts to get past open holds. In the queue it would hold up those behind it.
  const isShort = (isFirstTry ? limit.free : limit.left) < limit.floor
  const best = (isUnknown || isShort) && (!bound.unbounded || bound.searches) && bestCount(call.input!.size)
  if (!best) return false
  const counted = (yield* fit(context, call, best)).limit
  return isUnknown || (limit.left < limit.floor ? counted.left >= counted.least : counted.free >= counted.floor)
})

const nameOfLimit = ({ bound, isSigned }: ModelRequest, tokens: number) => {
  if (tokens === bound.outputLimit) return "outputLimit"
  return isSigned ? "longestAnswer" : "shortestAnswer"
}

export const quoteRequest = Effect.fnUntraced(function* (
  context: QuoteContext,
  call: MeteredCall
): Effect.fn.Return<ModelQuote, Reason> {
  const { request } = call
  if (request.model === "") return yield* quoteUnknown(context, request.host, "a model that the request does not name")
  const isFirstTry = !call.input
  call.input ??= yield* recallInput(request, context.session.providerMemory)
  let fitted = yield* fit(context, call, call.input.size)

  // The first call of a burst looks alone. Before it takes the larger share, the rest of this tick's calls may arrive.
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

  const { room, cost, limit } = fitted
  if (cost.unknown) {
    yield* requireAllowance({
      what: cost.unknown,
      limits: limitsWithoutAllowance(context, room, request.host.free),
      rates: cost.price && cost.likelyRates,
      unknown: { names: request.bound.unknown ?? [], address: request.url.host }
    })
  }
  const worst = worstAt(cost, limit.tokens)
  return {
    cost,
    worst,
    certain: oneCall,
    fallback: { amount: worst, confirmed: false, model: request.model, unpriced: !cost.price },
    parts: () => ({
      parts: partsAt(cost, limit.tokens, nameOfLimit(request, limit.tokens)),
      ...(cost.possibleTier && { possibleTier: cost.possibleTier })
    }),
    elastic: true,
    wanted: limit.left < ampleLimit(limit) && limit.write ? worstAt(cost, ampleLimit(limit)) : undefined,
    written: limit.write && !request.host.refusesOutputLimit ? limit : undefined
  }
})
