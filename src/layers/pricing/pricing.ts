/** The ready-made `Pricing`: the prices that the program was given, then those that were set by command, then the lists. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Prices } from "../../domain/price.ts"
import { BoundedMap } from "../../domain/util/boundedMap.ts"
import { Pricing } from "../../services/Pricing.ts"
import { catalogueOf } from "./catalogue.ts"
import type { GivenPrices } from "./givenPrices.ts"
import { makeListPrices } from "./listPrices.ts"
import { listedOutputTokens, type OutputLimits } from "./outputLimits.ts"
import { type PriceLookUp, withOwnPrices } from "./ownPrices.ts"
import { savedFile } from "./savedFiles.ts"

/** Looking at the files costs more than a whole step. */
const REFRESH_MILLIS = 1000

const MAX_REMEMBERED = 1000

const withOutputLimits = (limits: OutputLimits, priceOf: PriceLookUp): PriceLookUp => {
  const remembered = new BoundedMap<string, number | undefined>(MAX_REMEMBERED)
  return (query) => {
    const price = priceOf(query)
    if (!price) return undefined
    const key = `${query.url} ${query.model}`
    if (!remembered.has(key)) remembered.set(key, listedOutputTokens(limits, query))
    const tokens = remembered.get(key)
    return tokens === undefined ? price : { listedOutputTokens: tokens, ...price }
  }
}

const withHostPrices = (otherwise: PriceLookUp): PriceLookUp => {
  const byHost = new WeakMap<Prices, PriceLookUp>()
  return (query) => {
    const { hostPrices } = query
    if (!hostPrices) return otherwise(query)
    if (!byHost.has(hostPrices)) byHost.set(hostPrices, withOwnPrices(hostPrices, otherwise))
    return byHost.get(hostPrices)!(query)
  }
}

/** Every source of prices, as it was at the last `refresh`. */
export class PriceSources {
  readonly given: GivenPrices
  readonly set = savedFile("own-prices")
  readonly list = savedFile("list-prices")
  readonly limits = savedFile("output-limits")
  priceOf: PriceLookUp = () => undefined
  private contents: ReadonlyArray<unknown> = []

  constructor(given: GivenPrices) {
    this.given = given
  }

  get downloaded() {
    return this.list.value && catalogueOf("downloaded", this.list.value.data)
  }

  /** Reads the files that have changed, and gives a warning for each that is newly broken. */
  refresh(): Array<string> {
    const { given, set, list, limits } = this
    const error = given.refresh()
    const warnings = [set, list, limits].flatMap((file) => file.refresh()?.message ?? [])
    const contents = [given.value, set.value, list.value, limits.value]
    if (contents.some((each, index) => each !== this.contents[index])) {
      this.contents = contents
      const own = Object.fromEntries([...Object.entries(set.value?.data ?? {}), ...Object.entries(given.value)])
      const priceOf = withHostPrices(withOwnPrices(own, makeListPrices(this.downloaded)))
      this.priceOf = limits.value ? withOutputLimits(limits.value.data, priceOf) : priceOf
    }
    return error ? [`The last good prices stay in force. ${error.message}`, ...warnings] : warnings
  }
}

const warn = (warning: string) => Effect.logWarning(`Breakwater: ${warning}`)

export const layerPricing = (given: GivenPrices): Layer.Layer<Pricing> =>
  Layer.sync(Pricing, () => {
    const sources = new PriceSources(given)
    let refreshedAtMillis = -Infinity
    return {
      priceOf: (query) =>
        Effect.suspend(() => {
          if (performance.now() - refreshedAtMillis < REFRESH_MILLIS) {
            const price = sources.priceOf(query)
            // A model with no price may just have been given one. A tier with none is ordinary.
            if (price || query.tier !== undefined) return Effect.succeed(price)
          }
          refreshedAtMillis = performance.now()
          const warnings = sources.refresh()
          return Effect.as(Effect.forEach(warnings, warn), sources.priceOf(query))
        })
    }
  })
