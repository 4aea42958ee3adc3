import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { ModelPrice, Prices } from "../domain/price.ts"

/** The call whose price is wanted. */
export interface PriceQuery {
  readonly model: string
  /** Prices change by date. */
  readonly atMillis: number
  /** A long context makes the whole call dearer. */
  readonly inputTokens: number
  /** The name that the request used, when `model` is from the reply. */
  readonly requestedAs?: string | undefined
  /** `requestedAs` is a name that its owner chose, so the list price of a model with that name does not apply. */
  readonly isDeployment?: boolean | undefined
  /** The address of the API, without its query. One model can have a different price at each provider. */
  readonly url?: string | undefined
  /** The id of the host's price list, such as `aws`, where that is known. It comes before `url`. */
  readonly provider?: string | undefined
  /** The prices that the user gave for this host, which come before all others. */
  readonly hostPrices?: Prices | undefined
  /** Such as `priority`, `flex`, `fast` or `us`. A dearer tier with no known price is `undefined` too. */
  readonly tier?: string | undefined
}

/**
 * Knows what models cost. An unknown model is `undefined`, never a price of zero.
 *
 * It is asked before a call for the worst case, and after it for the bill. If it hangs or dies then, the worst case is charged.
 */
export class Pricing extends Context.Service<
  Pricing,
  { readonly priceOf: (query: PriceQuery) => Effect.Effect<ModelPrice | undefined> }
>()("breakwater/Pricing") {}
