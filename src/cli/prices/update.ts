/** `breakwater prices update`. Each catalogue is replaced whole or not at all, whatever becomes of the other. */
import { styleText } from "node:util"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { visible } from "../../domain/util/text.ts"
import { listingOf } from "../../layers/pricing/listPrices.ts"
import { PriceSources } from "../../layers/pricing/pricing.ts"
import { save, type SavedData, savedFile } from "../../layers/pricing/savedFiles.ts"
import { Failure } from "../exit.ts"
import { decimal, optional } from "../flags.ts"
import { plural } from "../output/format.ts"
import { print } from "../root.ts"
import { listPricesUrl, OUTPUT_LIMITS_URL, readListPrices, readOutputLimits } from "./catalogues.ts"
import { download, isSafeAddress } from "./download.ts"

const DEFAULT_TIMEOUT_SECONDS = 60

export const countModels = (hosts: SavedData["list-prices" | "output-limits"]): number =>
  hosts.reduce((sum, host) => sum + ("models" in host ? host.models : Object.keys(host.tokens)).length, 0)

interface Outcome {
  readonly url: string
  readonly file: string
  readonly models?: number
  readonly error?: string
}

const refetch = <Name extends "list-prices" | "output-limits">(
  name: Name,
  url: string,
  read: (json: unknown) => SavedData[Name],
  timeoutSeconds: number
) =>
  Effect.promise(async (signal): Promise<Outcome> => {
    // A mirror's query may hold a key.
    const where = { url: url.replace(/\?.*/, ""), file: savedFile(name).path }
    try {
      const data = read(await download(url, timeoutSeconds, signal))
      const models = countModels(data)
      if (models === 0) throw new Error("it lists no model")
      save(name, data)
      return { ...where, models }
    } catch (error) {
      return { ...where, error: (error as Error).message }
    }
  })

/** The prices that were set by command, for models that a list now has. */
const overriding = (): Array<string> => {
  const sources = new PriceSources({ value: {}, refresh: () => undefined })
  sources.refresh()
  return Object.keys(sources.set.value?.data ?? {}).filter((model) =>
    listingOf({ model, atMillis: Date.now(), inputTokens: 0 }, sources.downloaded)
  )
}

const address = (name: string, description: string) =>
  optional(
    Flag.filter(Flag.String(name), isSafeAddress, () => "an https:// URL with no password in it"),
    "URL",
    description
  )

export const update = Command.make(
  "update",
  {
    pricesUrl: address("prices-url", "A mirror of genai-prices' data.json"),
    limitsUrl: address("limits-url", `A mirror of ${OUTPUT_LIMITS_URL}`),
    timeout: optional(
      Flag.filterMap(
        Flag.String("timeout"),
        (text) => Option.filter(decimal(text), (seconds) => seconds > 0 && seconds <= 3600),
        () => "a number of seconds, up to 3600"
      ),
      "SECONDS",
      `How long each download may take. By default ${DEFAULT_TIMEOUT_SECONDS}`
    )
  },
  Effect.fnUntraced(function* ({ pricesUrl, limitsUrl, timeout = DEFAULT_TIMEOUT_SECONDS }) {
    const [listPrices, outputLimits] = yield* Effect.all(
      [
        refetch("list-prices", pricesUrl ?? listPricesUrl(), readListPrices, timeout),
        refetch("output-limits", limitsUrl ?? OUTPUT_LIMITS_URL, readOutputLimits, timeout)
      ],
      { concurrency: "unbounded" }
    )
    const outcomes = Object.entries({ prices: listPrices, "output limits": outputLimits })
    const overridden = overriding()
    const lines = [
      ...outcomes.flatMap(([what, { url, models }]) =>
        models ? [`Updated the ${what} of ${plural(models, "model")}, from ${visible(url)}`] : []
      ),
      ...overridden.map((model) =>
        styleText(
          "yellow",
          visible(
            `The price that you set for ${model} still comes before its list price. See \`breakwater prices unset\`.`
          )
        )
      )
    ]
    yield* print({ listPrices, outputLimits, overridden }, () => lines.join("\n") || "Nothing was updated.")

    const failures = outcomes.flatMap(([what, { url, error }]) =>
      error ? [visible(`The ${what} stay as they were. ${url} could not be used: ${error}.`)] : []
    )
    if (failures.length > 0) return yield* new Failure({ exit: "download", message: failures.join("\n") })
  })
).pipe(Command.withDescription("Fetch the public catalogues of prices and output limits"))
