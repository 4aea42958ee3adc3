/** The prices that a program is given: in code, or in a file of YAML or JSON. */
import { checkPriceOptions, type Prices, problemInPrices } from "../../domain/price.ts"
import { absolutePath, fromEnvironment } from "../environment.ts"
import { readTableFile } from "../tableFile.ts"
import { WatchedFile } from "./watchedFile.ts"

export interface GivenPrices {
  readonly path?: string
  readonly value: Prices
  readonly refresh: () => Error | undefined
}

const readPrices = (path: string) => readTableFile<Prices>(path, "prices", problemInPrices)

/** Throws `InvalidOptions`, so that a program with broken prices does not start. */
export const givenPrices = (given: string | Prices = fromEnvironment("BREAKWATER_PRICES") ?? {}): GivenPrices => {
  if (typeof given !== "string") {
    checkPriceOptions({ prices: given })
    return { value: given, refresh: () => undefined }
  }
  const file = new WatchedFile<Prices>(absolutePath(given), readPrices, {})
  const error = file.refresh()
  if (error) throw error
  return file
}
