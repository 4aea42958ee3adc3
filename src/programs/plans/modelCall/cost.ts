/** The most that a model call can use apart from its answer, and the allowance for whatever has no bound. */
import * as Effect from "effect/Effect"
import type { Room } from "../../../domain/balance.ts"
import { exceedsOutputLimit } from "../../../domain/hosts/host.ts"
import { UnboundedCost } from "../../../domain/reasons.ts"
import { type Unbounded, unboundedDetail } from "../../../domain/wire/bounds/allowance.ts"
import { type CallCost, outputRoomOf } from "../../../domain/wire/bounds/callCost.ts"
import { contextWindowOf } from "../../../domain/wire/bounds/modelLimits.ts"
import { LOWEST_FLOOR_TOKENS } from "../../../domain/wire/bounds/outputLimit.ts"
import { DEFAULT_SEARCHES, searchesOf, searchInputTokens } from "../../../domain/wire/bounds/webSearch.ts"
import type { InputSize } from "../../../domain/wire/wireFormat.ts"
import type { QuoteContext } from "../../state/Plan.ts"
import type { MeteredCall } from "./meteredCall.ts"
import { type Rates, ratesFor } from "./rates.ts"

export interface Cost extends CallCost, Rates {
  readonly contextWindow: number | undefined
  /** Names what has no bound, and so needs an allowance. */
  readonly unknown?: string | undefined
}

/** The session's limits that apply to the call, and for which it has no allowance. */
export const limitsWithoutAllowance = ({ session, capped }: QuoteContext, room: Room, isFree = false) => [
  ...(capped && !isFree && session.allowanceNanoUsd === undefined ? (["usd"] as const) : []),
  ...(room.whole.tokens !== Infinity && session.allowanceTokens === undefined ? (["tokens"] as const) : [])
]

export const requireAllowance = (unbounded: Unbounded): Effect.Effect<void, UnboundedCost> => {
  const [limit] = unbounded.limits
  if (!limit) return Effect.void
  return Effect.fail(new UnboundedCost({ detail: unboundedDetail(unbounded), ...(limit === "tokens" && { limit }) }))
}

const affordsAnswer = (cost: CallCost, room: Room): boolean =>
  outputRoomOf(cost, room).left >= Math.min(cost.bound.outputLimit ?? Infinity, LOWEST_FLOOR_TOKENS)

const withInput = (context: QuoteContext, call: MeteredCall, input: InputSize) =>
  Effect.map(ratesFor(context, call, input.tokens), (rates): Cost => {
    const { bound, model } = call.request
    const contextWindow = rates.price?.contextWindow ?? contextWindowOf(model)
    return { ...rates, bound, input, contextWindow, allowanceNanoUsd: 0 }
  })

const maxInputOf = ({ price, contextWindow }: Cost): number => price?.maxInputTokens ?? contextWindow ?? Infinity

/** No prompt is larger than the model takes, and one whose size does not show may be that large. */
const withinWindow = Effect.fnUntraced(function* (context: QuoteContext, call: MeteredCall, cost: Cost, room: Room) {
  const { opaque, tokens } = cost.input
  const mostTokens = maxInputOf(cost)
  // A batch of embeddings can fill the window many times.
  if (call.request.format.messagesField && mostTokens !== Infinity && (opaque || tokens > mostTokens)) {
    const full = yield* withInput(context, call, { tokens: mostTokens, measuredTokens: 0 })
    if (!opaque || affordsAnswer(full, room)) return full
  }
  return opaque ? { ...cost, unknown: `${opaque}, whose size the request does not show` } : cost
})

/** The most searches that leave half of what is free for answers and for other calls, and at least one. */
const withSearches = Effect.fnUntraced(function* (context: QuoteContext, call: MeteredCall, prompt: Cost, room: Room) {
  const bound = call.request.bound.searches!
  const mustKeep = bound.limit !== undefined && (call.request.isSigned || context.session.keepOutputLimit)
  const half = { ...room.free, nanoUsd: room.free.nanoUsd / 2, tokens: room.free.tokens / 2 }
  for (let count = bound.limit ?? DEFAULT_SEARCHES; ; count = Math.min(count - 1, Math.ceil(count * 0.8))) {
    const tokens = searchInputTokens(prompt.input.tokens, count, maxInputOf(prompt))
    const priced = yield* withInput(context, call, { ...prompt.input, tokens })
    const cost: Cost = { ...priced, searches: searchesOf(bound, count, priced.price?.perWebSearch) }
    if (count === 1 || mustKeep || affordsAnswer(cost, { ...room, left: half })) return cost
  }
})

/** Where the host does not keep to a request's output limit, the context window is the only bound on an answer. */
const withUnlimitedOutput = (cost: Cost, room: Room): Cost => {
  const full = cost.contextWindow ? { ...cost, unlimitedOutputTokens: cost.contextWindow } : undefined
  if (full && affordsAnswer(full, room)) return full
  return { ...cost, unknown: "a model that can bill for output, such as reasoning, beyond the request's limit" }
}

export const costOf = Effect.fnUntraced(function* (
  context: QuoteContext,
  call: MeteredCall,
  size: InputSize,
  room: Room
) {
  const { bound, host, model, json, isSigned } = call.request
  // With an allowance, or with no limit to keep, searches are left as the caller set them.
  const boundsSearches =
    bound.searches !== undefined &&
    !(isSigned && bound.searches.limit === undefined) &&
    limitsWithoutAllowance(context, room, host.free).length > 0

  let cost = yield* withInput(context, call, size)
  if (bound.unbounded && !boundsSearches) cost = { ...cost, unknown: bound.unbounded }
  else cost = yield* withinWindow(context, call, cost, room)
  if (!cost.unknown && boundsSearches) cost = yield* withSearches(context, call, cost, room)
  const models = call.route.prices?.models ?? [model]
  if (!cost.unknown && bound.outputLimit !== 0 && models.some((each) => exceedsOutputLimit(host, each, json)))
    cost = withUnlimitedOutput(cost, room)
  if (!cost.unknown) return cost

  const { allowanceNanoUsd = 0, allowanceTokens = 0 } = context.session
  return { ...cost, allowanceNanoUsd: host.free ? 0 : allowanceNanoUsd, allowanceTokens }
})
