/** The prices that a program is given: in code, or in a file of YAML or JSON. */
import { explain, InvalidOptions } from "../../domain/options/validation.ts"
import { checkPriceOptions, type Prices, problemInPrices } from "../../domain/price.ts"
import { visible } from "../../domain/util/text.ts"
import { readYaml } from "../../domain/util/yamlDocument.ts"
import { absolutePath, fromEnvironment } from "../environment.ts"
import { readTextFile } from "../textFile.ts"
import { WatchedFile } from "./watchedFile.ts"

const MAX_FILE_MIB = 4

export interface GivenPrices {
  readonly path?: string
  readonly value: Prices
  readonly refresh: () => Error | undefined
}

const readPrices = (path: string): Prices => {
  const refuse = (problem: string, line?: number) =>
    new InvalidOptions({ message: visible(`${path}${line ? `:${line}` : ""}: ${problem.replace(/\.$/, "")}.`) })
  let text: string
  try {
    text = readTextFile(path, MAX_FILE_MIB)
  } catch (error) {
    throw refuse(`The prices cannot be read: ${(error as Error).message}`)
  }
  const { value, isEmpty, lineOf } = readYaml(text, path, refuse)
  // An editor can leave the file empty while saving it. That must not bring back the list prices.
  if (isEmpty) throw refuse("The file is empty. For no prices of your own, write {}")
  const problem = problemInPrices(value)
  if (problem) throw refuse(explain(problem), lineOf(problem.path))
  return value as Prices
}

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
