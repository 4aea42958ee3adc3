/** What a model costs at the host that a request is for. */
import * as Effect from "effect/Effect"
import { hasDeployments, makersName, markupOf, reportsCost } from "../../../domain/hosts/host.ts"
import { assumedPrice, atShownRates, dearerOf, nothingShown } from "../../../domain/hosts/shownPrices.ts"
import { dearest, type ModelPrice, scaled, type WorstRates } from "../../../domain/price.ts"
import { UnpricedModel } from "../../../domain/reasons.ts"
import type { PriceQuery } from "../../../services/Pricing.ts"
import { priceOf } from "../../budget/bill.ts"
import type { QuoteContext } from "../../state/Plan.ts"
import type { SessionState } from "../../state/SessionState.ts"
import type { MeteredCall } from "./meteredCall.ts"
import { deploymentIn, type ModelRequest } from "./request.ts"

const noPrice: ModelPrice = { inputPerMillion: 0, outputPerMillion: 0 }

const freePrice: ModelPrice = { ...noPrice, perWebSearch: 0, perFileSearch: 0 }

export const priceAtHost = Effect.fnUntraced(function* (
  session: SessionState,
  { host, url }: ModelRequest,
  given: Pick<PriceQuery, "model" | "requestedAs" | "tier" | "inputTokens">
): Effect.fn.Return<ModelPrice | undefined> {
  if (host.free) return freePrice
  const isDeployment = hasDeployments(host)
  const query = {
    ...given,
    requestedAs: (isDeployment && deploymentIn(url)) || given.requestedAs,
    url: url.origin + url.pathname,
    provider: host.priceList,
    hostPrices: host.prices,
    isDeployment
  }
  let price = yield* priceOf(session, query)
  if (!price && host.freeModels?.test(query.model)) return freePrice
  const model = price ? undefined : makersName(host, query.model)
  if (model) price = yield* priceOf(session, { ...query, model })
  const markup = markupOf(host, query.model, url)
  return price && markup !== 1 ? scaled(price, markup) : price
})

export interface Rates {
  /** Absent for a model with no known price. */
  readonly price: ModelPrice | undefined
  readonly rates: WorstRates
  readonly likelyRates: WorstRates
  readonly possibleTier: string | undefined
}

/** The rates of one model that may answer the request. */
const ratesOfModel = Effect.fnUntraced(function* (
  { session, capped }: QuoteContext,
  { request, history, route }: MeteredCall,
  model: string,
  inputTokens: number
): Effect.fn.Return<Rates, UnpricedModel> {
  const { host, bound } = request
  const { tier, accountTier, kinds } = bound
  const query = { model, inputTokens, requestedAs: model === request.model ? undefined : request.model }
  const price = yield* priceAtHost(session, request, { ...query, tier })
  const isAssumed = !price && capped && host.pricesVary && (reportsCost(host) || !route.prices)
  if (!price && capped && !isAssumed) {
    const isKnown = tier !== undefined && (yield* priceAtHost(session, request, query)) !== undefined
    return yield* new UnpricedModel({ model: isKnown ? `${model}:${tier}` : model })
  }
  // Until a reply shows otherwise, the account may have chosen the dearer tier.
  const isDearer = accountTier === undefined || !price || host.free ? false : history.usesAccountTier
  const dearer = isDearer === false ? undefined : yield* priceAtHost(session, request, { ...query, tier: accountTier })
  const ratesAt = (each: ModelPrice) =>
    atShownRates(dearest(each, kinds), route.prices ?? nothingShown, price !== undefined)
  const standard = ratesAt(price ?? (isAssumed ? (route.prices?.estimate ?? assumedPrice) : noPrice))
  const rates = dearer ? ratesAt(dearer) : standard
  return { price, rates, likelyRates: isDearer ? rates : standard, possibleTier: dearer && accountTier }
})

/** The dearest rates for an input of this size, among the models that have answered to the request's name. */
export const ratesFor = (context: QuoteContext, call: MeteredCall, inputTokens: number) => {
  const models = call.route.prices?.models ?? []
  if (models.length < 2) return ratesOfModel(context, call, models[0] ?? call.request.model, inputTokens)
  return Effect.map(
    Effect.forEach(models, (model) => ratesOfModel(context, call, model, inputTokens)),
    (all) =>
      all.reduce((earlier, later) => ({
        ...later,
        rates: dearerOf(earlier.rates, later.rates),
        likelyRates: dearerOf(earlier.likelyRates, later.likelyRates)
      }))
  )
}
