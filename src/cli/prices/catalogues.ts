/** The public catalogues: where they are, and what is kept of each. Fields that are not named here are dropped. */
import type * as Table from "@pydantic/genai-prices"
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import { isCount } from "../../domain/options/validation.ts"
import { normalizeModel } from "../../domain/wire/modelName.ts"
import { catalogueOf } from "../../layers/pricing/catalogue.ts"
import { isBilledByToken } from "../../layers/pricing/listPrices.ts"
import type { OutputLimits } from "../../layers/pricing/outputLimits.ts"
import { priceTable } from "../../layers/pricing/table.cjs"

/** The address of the format that the installed package reads. */
export const listPricesUrl = (): string => priceTable().REMOTE_DATA_JSON_URL

export const OUTPUT_LIMITS_URL = "https://models.dev/api.json"

const { Array: List, Record, String: Text, Struct, Union, Unknown, optionalKey } = Schema

const compiles = (pattern: string): boolean => Result.isSuccess(Result.try(() => new RegExp(pattern)))

const Pattern = Text.check(Schema.makeFilter(compiles, { expected: "a regular expression" }))

const Match: Schema.Codec<unknown> = Union([
  Struct({ equals: Text }),
  Struct({ starts_with: Text }),
  Struct({ ends_with: Text }),
  Struct({ contains: Text }),
  Struct({ regex: Pattern }),
  Struct({ or: List(Schema.suspend(() => Match)) }),
  Struct({ and: List(Schema.suspend(() => Match)) })
])

const Dollars = Schema.Finite.check(Schema.isGreaterThanOrEqualTo(0))
const Tokens = Schema.Int.check(Schema.isGreaterThanOrEqualTo(0))

const Rates = Record(
  Text,
  Union([Dollars, Struct({ base: Dollars, tiers: List(Struct({ start: Tokens, price: Dollars })) })])
)

const conditional = { constraint: optionalKey(Unknown), prices: Rates }

const Providers = List(
  Struct({
    id: Text,
    name: Text,
    api_pattern: Pattern,
    model_match: optionalKey(Match),
    provider_match: optionalKey(Match),
    fallback_model_providers: optionalKey(List(Text)),
    models: List(
      Struct({
        id: Text,
        match: Match,
        context_window: optionalKey(Tokens),
        prices: Union([Schema.NonEmptyArray(Struct(conditional)), Rates]),
        price_variants: optionalKey(List(Struct({ ...conditional, when: Record(Text, Text) })))
      })
    )
  })
)

const Hosts = Record(
  Text,
  Struct({
    api: optionalKey(Unknown),
    models: Record(
      Text,
      Struct({ limit: optionalKey(Struct({ context: optionalKey(Unknown), output: optionalKey(Unknown) })) })
    )
  })
)

const decode = <A>(schema: Schema.Codec<A>, json: unknown, format: string): A =>
  Result.getOrThrowWith(Schema.decodeUnknownResult(schema)(json), ({ message }) => {
    const problem = message.replace(/\s+/g, " ").slice(0, 200)
    return new Error(`it is not in the format of ${format} (${problem})`)
  })

const hasZero = (rate: Table.ModelPrice[string]): boolean =>
  typeof rate === "object" ? rate.base === 0 || rate.tiers.some(({ price }) => price === 0) : rate === 0

/** Whether the guard can use a model's every price. Only the user can declare a model free. */
const isUsable = (provider: Table.Provider, model: Table.ModelInfo): boolean => {
  const standard = Array.isArray(model.prices) ? model.prices.map(({ prices }) => prices) : [model.prices]
  const variants = (model.price_variants ?? []).map(({ prices }) => ({ ...standard.at(-1), ...prices }))
  const isPriced = (prices: Table.ModelPrice) =>
    isBilledByToken(prices) && !hasZero(prices["input_mtok"]) && !hasZero(prices["output_mtok"])
  if (![...standard, ...variants].every(isPriced)) return false
  // The package is the judge of the rest, such as a kind of condition that it does not know.
  const alone = { ...provider, models: [{ ...model, match: { equals: "it" } }] }
  return catalogueOf("downloaded", [alone]).find("it", { providerId: provider.id }) !== null
}

export const readListPrices = (json: unknown): ReadonlyArray<Table.Provider> =>
  (decode(Providers, json, "genai-prices") as unknown as ReadonlyArray<Table.Provider>).map((provider) => ({
    ...provider,
    models: provider.models.filter((model) => isUsable(provider, model))
  }))

/** The rows of models that give no text have other figures in that place, such as 1. */
const SHORTEST_ANSWER_TOKENS = 256

export const readOutputLimits = (json: unknown): OutputLimits =>
  Object.entries(decode(Hosts, json, "models.dev")).map(([id, { api, models }]) => ({
    id,
    origin: URL.parse(String(api))?.origin,
    tokens: Object.fromEntries(
      Object.entries(models).flatMap(([model, { limit }]) => {
        if (!isCount(limit?.output, SHORTEST_ANSWER_TOKENS)) return []
        const [output, context] = [Number(limit!.output), Number(limit!.context) || Infinity]
        // An answer that may fill the whole window has to leave room for its input.
        return [[normalizeModel(model), output < context ? output : Math.ceil(context / 2)]]
      })
    )
  }))
