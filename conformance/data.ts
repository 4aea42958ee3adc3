/** The recorded replies, runs and tool calls. They are public data that lives outside the project, beside it in `shared/data`. */
import { existsSync, readFileSync } from "node:fs"
import { resolve } from "node:path"

const folder = process.env.BREAKWATER_DATA ?? resolve(import.meta.dirname, "../../shared/data")

export const readData = (path) => {
  const file = resolve(folder, path)
  if (!existsSync(file)) throw new Error(`The conformance data is missing: ${file}. Set BREAKWATER_DATA to its folder.`)
  return readFileSync(file)
}

export const readLines = (path) =>
  String(readData(path))
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))

export const usageRows = readLines("providers/usage-cases.jsonl")

export const recordedUsd = ({ expected }) =>
  Number(expected.total_price ?? Number(expected.input_price) + Number(expected.output_price))
