/** Keeps what a reply shows for the quotes of later calls. */
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import { reportsCost } from "../../../domain/hosts/host.ts"
import { nothingShown, withListedCost, withModel, withUnlistedCost } from "../../../domain/hosts/shownPrices.ts"
import { toUsd } from "../../../domain/money.ts"
import type { ModelUsage } from "../../../domain/usage.ts"
import { normalizeModel, stemsOf } from "../../../domain/wire/modelName.ts"
import type { Reading } from "../../../domain/wire/wireFormat.ts"
import type { SessionState } from "../../state/SessionState.ts"
import type { MeteredCall, ModelQuote } from "./meteredCall.ts"
import { keyOf } from "./request.ts"
import { showsCost, showsPrice } from "./route.ts"

export const learnSizes = (
  session: SessionState,
  { request, history, input }: MeteredCall,
  reading: Reading,
  tokens: number
): Effect.Effect<void> => {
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

interface Shown {
  /** The model that answered, if the reply names it. */
  readonly model: string | undefined
  /** The cost in the reply, and what its usage comes to at the known prices. */
  readonly cost?:
    | {
        readonly usd: number
        readonly usage: ModelUsage
        readonly listed: { readonly nanoUsd: number; readonly allPriced: boolean }
      }
    | undefined
}

export const learnPrice = ({ request, route }: MeteredCall, quote: ModelQuote, { model, cost }: Shown): void => {
  if (!showsPrice(request) || !quote.cost) return
  // On a maker's own API, a dated name is the model that was asked for.
  const isSame =
    model === undefined ||
    (!request.host.pricesVary && stemsOf(normalizeModel(model)).includes(normalizeModel(request.model)))
  const before = route.prices ?? (request.host.pricesVary ? nothingShown : withModel(nothingShown, request.model))
  route.prices = withModel(before, isSame ? request.model : model)
  if (!cost || !showsCost(request)) return
  route.prices = cost.listed.allPriced
    ? withListedCost(route.prices, cost.usd, toUsd(cost.listed.nanoUsd))
    : withUnlistedCost(route.prices, cost.usd, cost.usage)
}

/** For a reply that has not brought its usage. Where the host reports costs, the model alone does not fix the price. */
export const learnModel = (call: MeteredCall, quote: ModelQuote, model: string | undefined): void => {
  const { request, route } = call
  if (model === undefined || (request.host.pricesVary && reportsCost(request.host))) return
  learnPrice(call, quote, { model })
  // A background response stays open long after this.
  if (route.firstCall) Deferred.doneUnsafe(route.firstCall, Effect.void)
}
