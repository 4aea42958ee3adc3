/** The recorded replies, runs and tool calls. They are public data that lives outside the project, beside it in `shared/data`. */
import { existsSync, readdirSync, readFileSync } from "node:fs"
import { resolve } from "node:path"

const folder = process.env.BREAKWATER_DATA ?? resolve(import.meta.dirname, "../../shared/data")

const locate = (path) => {
  const file = resolve(folder, path)
  if (!existsSync(file)) throw new Error(`The conformance data is missing: ${file}. Set BREAKWATER_DATA to its folder.`)
  return file
}

export const readData = (path) => readFileSync(locate(path))

export const listData = (path) => readdirSync(locate(path))

export const readLines = (path) =>
  String(readData(path))
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))

export const usageRows = readLines("providers/usage-cases.jsonl")

export const recordedUsd = ({ expected }) =>
  Number(expected.total_price ?? Number(expected.input_price) + Number(expected.output_price))
