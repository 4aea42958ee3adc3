import { styleText } from "node:util"
import type { ModelPrice } from "../../domain/price.ts"
import { visible } from "../../domain/util/text.ts"
import type { PriceSources } from "../../layers/pricing/pricing.ts"
import type { Found } from "../prices/lookUp.ts"
import { count, time } from "./format.ts"
import { fields, table } from "./table.ts"

const dollars = (usd: number | undefined): string =>
  usd?.toLocaleString("en-US", { style: "currency", currency: "USD", maximumFractionDigits: 6 }) ?? ""

const rates: ReadonlyArray<readonly [label: string, field: keyof ModelPrice]> = [
  ["Input", "inputPerMillion"],
  ["Output", "outputPerMillion"],
  ["Cache read", "cacheReadPerMillion"],
  ["Cache write", "cacheWritePerMillion"],
  ["Cache write, 1 hour", "cacheWriteHourPerMillion"],
  ["Audio input", "audioInputPerMillion"],
  ["Cached audio input", "cachedAudioInputPerMillion"],
  ["Image input", "imageInputPerMillion"],
  ["Video input", "videoInputPerMillion"],
  ["Audio output", "audioOutputPerMillion"],
  ["Image output", "imageOutputPerMillion"],
  ["Video output", "videoOutputPerMillion"]
]

const sourceOf = ({ source, provider, like }: Found, { given, list }: PriceSources): string => {
  const likeness = like === undefined ? "" : `, priced like ${like}`
  if (source === "host") return `the description of its host${likeness}`
  if (source === "file") return `${given.path}${likeness}`
  if (source === "set") return `\`breakwater prices set\`${likeness}`
  const when = source === "downloaded" ? `downloaded on ${time(list.value!.savedAt)}` : "as installed"
  return `${provider}'s list price, ${when}`
}

export const priceInFull = (found: Found, sources: PriceSources): string => {
  const { model, price, longContext } = found
  const columns = [
    { title: "PRICE", price },
    ...longContext.map((each) => ({ title: `ABOVE ${count(each.aboveTokens)} OF INPUT`, price: each.price }))
  ]
  const longest = price.maxOutputTokens ?? price.listedOutputTokens
  const facts: ReadonlyArray<readonly [string, string]> = [
    ["Each request", dollars(price.perRequest)],
    ["Each web search", dollars(price.perWebSearch)],
    ["Each file search", dollars(price.perFileSearch)],
    ["Context window", price.contextWindow ? `${count(price.contextWindow)} tokens` : ""],
    ["Longest answer", longest ? `${count(longest)} tokens` : ""],
    ["From", visible(sourceOf(found, sources))]
  ]
  const perMillion = table<(typeof rates)[number]>(
    [
      { title: "PER MILLION TOKENS", cell: ([label]) => label },
      ...columns.map((column) => ({
        title: column.title,
        align: "right" as const,
        cell: ([, field]: (typeof rates)[number]) => dollars(column.price[field])
      }))
    ],
    rates.filter(([, field]) => price[field] !== undefined)
  )
  const heading = styleText("bold", visible(model))
  return [heading, perMillion.replace(/^/gm, "  "), "", fields(facts.filter(([, value]) => value))].join("\n")
}
