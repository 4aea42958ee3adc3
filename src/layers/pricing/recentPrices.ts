/**
 * List prices that were published after the release of `@pydantic/genai-prices` 0.1.13, as its repository and models.dev
 * give them. Any other catalogue comes first. Delete a row once the lowest version in package.json has it.
 */
import type * as Table from "@pydantic/genai-prices"
import { catalogueOf } from "./catalogue.ts"

type Row = readonly [id: string, input: number, cacheRead: number, output: number]

/** Keeps a product such as 0.1 × 3 to the figure that is listed. */
const times = (rate: number, factor: number): number => Number((rate * factor).toFixed(6))

/** Above 272,000 tokens, input costs twice as much and output half as much again. */
const gpt = ([id, input, cacheRead, output]: Row): Table.ModelInfo => {
  const prices = (factor: number): Table.ModelPrice => {
    const byLength = (rate: number, longFactor: number) => ({
      base: times(rate, factor),
      tiers: [{ start: 272_000, price: times(rate, factor * longFactor) }]
    })
    return {
      input_mtok: byLength(input, 2),
      cache_write_mtok: byLength(input * 1.25, 2),
      cache_read_mtok: byLength(cacheRead, 2),
      output_mtok: byLength(output, 1.5),
      web_searches_kcount: 10,
      storage_searches_kcount: 2.5
    }
  }
  const price_variants = ["priority", "fast"].map((tier) => ({ when: { service_tier: tier }, prices: prices(2) }))
  return { id, match: { equals: id }, context_window: 1_050_000, prices: prices(1), price_variants }
}

const claude = ([id, input, cacheRead, output]: Row): Table.ModelInfo => ({
  id,
  match: { equals: id },
  context_window: 1_000_000,
  prices: {
    input_mtok: input,
    cache_write_mtok: times(input, 1.25),
    cache_write_1h_mtok: times(input, 2),
    cache_read_mtok: cacheRead,
    output_mtok: output,
    web_searches_kcount: 10
  }
})

const gpts: ReadonlyArray<Row> = [
  ["gpt-6.1-terra", 1, 0.05, 5],
  ["gpt-6.2-sol", 2, 0.1, 10],
  ["gpt-6.2-astra", 8, 0.4, 40]
]

const claudes: ReadonlyArray<Row> = [
  ["claude-mythos-5", 10, 1, 50],
  ["claude-mythos-5-1", 10, 0.25, 50],
  ["claude-mythos-5-2", 8, 0.2, 40],
  ["claude-fable-5-2", 8, 0.2, 40]
]

/** Replies name a model with its date. */
const alsoDated = (model: Table.ModelInfo): Table.ModelInfo => ({
  ...model,
  match: { or: [model.match, { regex: `^${model.id.replaceAll(".", "\\.")}[-@]\\d{4}-?\\d{2}-?\\d{2}$` }] }
})

const providers: ReadonlyArray<Table.Provider> = [
  {
    id: "openai",
    name: "OpenAI",
    api_pattern: "https://api\\.openai\\.com",
    model_match: { starts_with: "gpt-" },
    models: gpts.map(gpt).map(alsoDated)
  },
  {
    id: "anthropic",
    name: "Anthropic",
    api_pattern: "https://api\\.anthropic\\.com",
    model_match: { starts_with: "claude-" },
    models: claudes.map(claude).map(alsoDated)
  }
]

export const recentPrices = catalogueOf("installed", providers)

export const recentModels = providers.flatMap(({ models }) => models)
