/** What `breakwater prices MODEL` says. It asks the same sources as the guard does. */
import * as Effect from "effect/Effect"
import { distance } from "fastest-levenshtein"
import { type Host, makersName, markupOf } from "../../domain/hosts/host.ts"
import { hostLookup } from "../../domain/hosts/lookup.ts"
import { type ModelPrice, scaled } from "../../domain/price.ts"
import { inQuotes, shellWord, visible } from "../../domain/util/text.ts"
import { contextWindowOf, listedOutputTokensOf, maxOutputTokensOf } from "../../domain/wire/bounds/modelLimits.ts"
import { normalizeModel } from "../../domain/wire/modelName.ts"
import { givenHosts } from "../../layers/givenHosts.ts"
import { listingOf } from "../../layers/pricing/listPrices.ts"
import { ownEntries, type PriceLookUp } from "../../layers/pricing/ownPrices.ts"
import type { PriceSources } from "../../layers/pricing/pricing.ts"
import { recentModels } from "../../layers/pricing/recentPrices.ts"
import { priceTable } from "../../layers/pricing/table.cjs"
import type { PriceQuery } from "../../services/Pricing.ts"
import { Failure } from "../exit.ts"

export interface Found {
  readonly model: string
  readonly source: "host" | "file" | "set" | "downloaded" | "installed"
  /** Whose list price it is. */
  readonly provider?: string | undefined
  readonly like?: string | undefined
  readonly price: ModelPrice
  /** A call with more input than `aboveTokens` has this price throughout. */
  readonly longContext: ReadonlyArray<{ readonly aboveTokens: number; readonly price: ModelPrice }>
}

/** The API that serves a model, and what is known of its host. */
interface Api {
  readonly url: string
  readonly host: Host
}

export const apiAt = (url: string): Api => ({ url, host: hostLookup(givenHosts().value)(new URL(url)) })

const queryOf = (model: string, api?: Api): PriceQuery => ({
  model,
  url: api?.url,
  provider: api?.host.priceList,
  hostPrices: api?.host.prices,
  atMillis: Date.now(),
  inputTokens: 0
})

/** `name` may be `model:tier`. Some models have a colon in their own name, so the whole is tried unless the tier is a usual one. */
export const queryFor = (priceOf: PriceLookUp, name: string, api?: Api): PriceQuery => {
  const [, model, tier = ""] = /^(.+?):([a-z:]+)$/.exec(normalizeModel(name)) ?? []
  const isTier = /^(priority|flex|fast|ultrafast|us)\b/.test(tier)
  const isWhole = model === undefined || (!isTier && priceOf(queryOf(name, api)))
  return isWhole ? queryOf(name, api) : { ...queryOf(model, api), tier }
}

export const lookUp = (sources: PriceSources, name: string, api?: Api): Found | undefined => {
  const host = api?.host ?? {}
  const asked = queryFor(sources.priceOf, name, api)
  const query = sources.priceOf(asked) ? asked : { ...asked, model: makersName(host, asked.model) ?? asked.model }
  const priceAt = (inputTokens: number) => {
    const listed = sources.priceOf({ ...query, inputTokens })
    return listed && api ? scaled(listed, markupOf(host, query.model, new URL(api.url))) : listed
  }
  const price = priceAt(0)
  if (host.free || (!price && host.freeModels?.test(query.model)))
    return { model: name, source: "host", price: { inputPerMillion: 0, outputPerMillion: 0 }, longContext: [] }
  if (!price) return undefined

  const { model, tier } = query
  const [ofHost, given, set] = [host.prices ?? {}, sources.given.value, sources.set.value?.data ?? {}]
    .map(ownEntries)
    .map((entryOf) => entryOf(model, tier) ?? entryOf(model))
  const own = ofHost ?? given ?? set
  const like = own && "like" in own ? own.like : undefined
  const listing =
    own && !like ? undefined : listingOf({ ...query, model: like ?? model, tier: undefined }, sources.downloaded)
  const maxOutputTokens = price.maxOutputTokens ?? maxOutputTokensOf(model)
  return {
    model: name,
    source: ofHost ? "host" : given ? "file" : set ? "set" : (listing?.catalogue.source ?? "installed"),
    provider: listing?.provider,
    like,
    price: {
      ...price,
      contextWindow: price.contextWindow ?? contextWindowOf(model),
      maxInputTokens: Number.isFinite(price.maxInputTokens) ? price.maxInputTokens : undefined,
      maxOutputTokens,
      listedOutputTokens: maxOutputTokens ? undefined : (price.listedOutputTokens ?? listedOutputTokensOf(model))
    },
    longContext: (listing?.prices ?? [])
      .filter(({ aboveTokens }) => aboveTokens >= 0)
      .toReversed()
      .map(({ aboveTokens }) => ({ aboveTokens, price: priceAt(aboveTokens + 1)! }))
  }
}

const MAX_SUGGESTIONS = 3

const nearNames = async (sources: PriceSources, name: string, api?: Api): Promise<Array<string>> => {
  const providers = [...((await priceTable().waitForUpdate()) ?? []), ...(sources.list.value?.data ?? [])]
  const names = [
    ...Object.keys({ ...sources.given.value, ...sources.set.value?.data }),
    ...[...recentModels, ...providers.flatMap(({ models }) => models)].map(({ id }) => id)
  ]
  const wanted = normalizeModel(name)
  return [...new Set(names.map(normalizeModel))]
    .map((each) => ({ each, edits: distance(wanted, each) }))
    .filter(({ each, edits }) => edits <= wanted.length / 3 || each.includes(wanted) || wanted.startsWith(`${each}:`))
    .toSorted((a, b) => a.edits - b.edits || b.each.localeCompare(a.each, "en", { numeric: true }))
    .map(({ each }) => each)
    .filter((each) => sources.priceOf(queryOf(each, api)))
    .slice(0, MAX_SUGGESTIONS)
}

export const noPrice = Effect.fnUntraced(function* (sources: PriceSources, name: string, api?: Api) {
  const near = yield* Effect.promise(() => nearNames(sources, name, api))
  const set = `breakwater prices set ${shellWord(name)}`
  const lines = [
    `${inQuotes(name)} has no known price, so a dollar limit blocks its calls.`,
    ...(near.length > 0 ? [`The nearest names that have one: ${visible(near.join(", "))}.`] : []),
    "",
    "To fetch the latest list prices:",
    "  breakwater prices update",
    "To give its dollars per million tokens, or another model's price:",
    `  ${set} --input N --output N`,
    `  ${set} --like MODEL`
  ]
  return yield* new Failure({ exit: "unknown", message: lines.join("\n") })
})
