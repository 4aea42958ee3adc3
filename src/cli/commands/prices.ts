import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import { MAX_STEP_USD } from "../../domain/money.ts"
import { isCount, isName } from "../../domain/options/validation.ts"
import type { Prices } from "../../domain/price.ts"
import { inQuotes, visible } from "../../domain/util/text.ts"
import { normalizeModel } from "../../domain/wire/modelName.ts"
import { givenPrices } from "../../layers/pricing/givenPrices.ts"
import { makeListPrices } from "../../layers/pricing/listPrices.ts"
import { withOwnPrices } from "../../layers/pricing/ownPrices.ts"
import { PriceSources } from "../../layers/pricing/pricing.ts"
import { save, type SavedFile } from "../../layers/pricing/savedFiles.ts"
import { Failure, usage } from "../exit.ts"
import { numberFlag, optional, optionalArgument, pricesFlag } from "../flags.ts"
import { plural, time } from "../output/format.ts"
import { priceInFull } from "../output/prices.ts"
import { fields } from "../output/table.ts"
import { apiAt, lookUp, noPrice, queryFor } from "../prices/lookUp.ts"
import { countModels, update } from "../prices/update.ts"
import { print } from "../root.ts"

const openSources = Effect.fnUntraced(function* (file?: string) {
  const sources = new PriceSources(givenPrices(file))
  for (const warning of sources.refresh()) yield* Console.error(warning)
  return sources
})

const modelArgument = Argument.String("model").pipe(
  Argument.filter(
    (name) => isName(normalizeModel(name)),
    () => "a model's name"
  ),
  Argument.withDescription("A model's name as requests give it, or NAME:TIER")
)

const saveOwn = (sources: PriceSources, prices: Prices) =>
  Effect.try({
    try: () => (save("own-prices", prices), sources.refresh()),
    catch: (error) => usage(visible(`Cannot save the prices: ${(error as Error).message}`))
  })

const rate = (name: string, description: string) =>
  numberFlag(name, "dollars per million tokens, such as 2.50", (usd) => usd >= 0 && usd <= MAX_STEP_USD, description)

const tokens = (name: string, description: string) =>
  numberFlag(name, "a whole number of tokens, such as 128000", (value) => isCount(value, 1), description)

const set = Command.make(
  "set",
  {
    model: modelArgument,
    like: optional(Flag.String("like"), "MODEL", "Another model, whose every price it is to have"),
    inputPerMillion: rate("input", "Dollars per million tokens of input"),
    outputPerMillion: rate("output", "Dollars per million tokens of output"),
    cacheReadPerMillion: rate("cache-read", "For input that is read from the cache. By default as --input"),
    cacheWritePerMillion: rate("cache-write", "For input that is written to it. By default 1.25 times --input"),
    cacheWriteHourPerMillion: rate("cache-write-hour", "The same for an hour. By default twice --input"),
    contextWindow: tokens("context-window", "The most tokens of input and output together"),
    maxOutputTokens: tokens("max-output", "The longest answer, in tokens")
  },
  Effect.fnUntraced(function* ({ model, like, ...figures }) {
    const { inputPerMillion, outputPerMillion } = figures
    if (like !== undefined && Object.values(figures).some((value) => value !== undefined))
      return yield* usage("Give --like or figures, and not both.")
    if (like === undefined && (inputPerMillion === undefined || outputPerMillion === undefined))
      return yield* usage("Give --input and --output, in dollars per million tokens, or --like MODEL.")
    const price =
      like === undefined
        ? {
            ...figures,
            inputPerMillion: inputPerMillion!,
            outputPerMillion: outputPerMillion!,
            // OpenAI and Anthropic charge this much, so the plain rate would be too low.
            cacheWritePerMillion: figures.cacheWritePerMillion ?? inputPerMillion! * 1.25,
            cacheWriteHourPerMillion:
              figures.cacheWriteHourPerMillion ?? Math.max(inputPerMillion! * 2, figures.cacheWritePerMillion ?? 0)
          }
        : { like }

    const sources = yield* openSources()
    const prices = { ...sources.set.value?.data, [normalizeModel(model)]: price }
    // Other programs may not have this one's prices file, so the other model must be known without it.
    const priceOf = withOwnPrices(prices, makeListPrices(sources.downloaded))
    const query = queryFor(priceOf, model)
    if (like !== undefined && !priceOf(query)) {
      const inTier = query.tier === undefined ? "" : ` in the ${query.tier} tier`
      return yield* usage(`--like needs another model that has a price${inTier}, and ${inQuotes(like)} is not one.`)
    }
    yield* saveOwn(sources, prices)

    const found = lookUp(sources, model)
    if (!found || found.source === "file")
      yield* Console.error(visible(`It is saved, but ${sources.given.path} prices this model too, and comes first.`))
    if (found) yield* print(found, () => priceInFull(found, sources))
  })
).pipe(
  Command.withShortDescription("Give a model a price"),
  Command.withDescription(
    "Give a model a price, for all your programs on this machine. Those that are running follow it"
  ),
  Command.withExamples([
    { command: "breakwater prices set acme-large --input 2 --output 8 --cache-read 0.2" },
    { command: "breakwater prices set my-deployment --like gpt-4o" }
  ])
)

const unset = Command.make(
  "unset",
  { model: modelArgument },
  Effect.fnUntraced(function* ({ model }) {
    const sources = yield* openSources()
    const entries = Object.entries(sources.set.value?.data ?? {})
    const kept = entries.filter(([name]) => name !== normalizeModel(model))
    if (kept.length === entries.length) {
      const message = `No price was set for ${inQuotes(model)}. \`breakwater prices\` lists those that were.`
      return yield* new Failure({ exit: "unknown", message })
    }
    yield* saveOwn(sources, Object.fromEntries(kept))
    const found = lookUp(sources, model)
    yield* print(found ?? null, () => (found ? priceInFull(found, sources) : `${inQuotes(model)} now has no price.`))
  })
).pipe(Command.withDescription("Take back a price that was set"))

const downloadOf = ({ path, value }: SavedFile<"list-prices" | "output-limits">) =>
  value ? { file: path, updatedAt: value.savedAt, models: countModels(value.data) } : null

const showSources = (sources: PriceSources) => {
  const { path, value } = sources.given
  const shown = {
    file: path === undefined ? null : { path, prices: value },
    set: sources.set.value?.data ?? {},
    listPrices: downloadOf(sources.list),
    outputLimits: downloadOf(sources.limits)
  }
  const describe = (download: typeof shown.listPrices) =>
    download ? `${plural(download.models, "model")}, downloaded on ${time(download.updatedAt)}` : "as installed"
  return print(shown, () =>
    [
      "The first of these that has a model gives its price.",
      fields([
        ["Prices file", path ? `${visible(path)}, with ${plural(Object.keys(value).length, "model")}` : "none"],
        ["Set by command", visible(Object.keys(shown.set).join(", ")) || "none"],
        ["List prices", describe(shown.listPrices)],
        ["Output limits", describe(shown.outputLimits)]
      ]),
      "`breakwater prices MODEL` looks one up, and `breakwater prices update` fetches the latest lists."
    ].join("\n")
  )
}

export const prices = Command.make(
  "prices",
  {
    model: optionalArgument(modelArgument),
    url: optional(
      Flag.filter(
        Flag.String("url"),
        (url) => /^https?:/i.test(url) && URL.canParse(url),
        () => "a URL such as https://api.groq.com"
      ),
      "URL",
      "The API that serves the model, if that is not its maker's"
    ),
    file: pricesFlag
  },
  Effect.fnUntraced(function* ({ model, url, file }) {
    const sources = yield* openSources(file)
    if (model === undefined) return yield* showSources(sources)
    const api = url === undefined ? undefined : apiAt(url)
    const found = lookUp(sources, model, api) ?? (yield* noPrice(sources, model, api))
    yield* print(found, () => priceInFull(found, sources))
  })
).pipe(
  Command.withDescription("Look up a model's price, set one, or fetch the latest"),
  Command.withExamples([{ command: "breakwater prices claude-sonnet-4-6" }, { command: "breakwater prices update" }]),
  Command.withSubcommands([update, set, unset])
)
