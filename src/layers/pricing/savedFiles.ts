/** What `breakwater prices` keeps in the state folder. Each file has a digest, so that damage cannot pass for a price. */
import { hash, randomUUID } from "node:crypto"
import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs"
import { dirname } from "node:path"
import type { Provider } from "@pydantic/genai-prices"
import type { Prices } from "../../domain/price.ts"
import { BoundedMap } from "../../domain/util/boundedMap.ts"
import { visible } from "../../domain/util/text.ts"
import { objectOf, parseJson } from "../../domain/wire/json.ts"
import { inStateFolder } from "../environment.ts"
import { readTextFile } from "../textFile.ts"
import type { OutputLimits } from "./outputLimits.ts"
import { WatchedFile } from "./watchedFile.ts"

export interface SavedData {
  readonly "list-prices": ReadonlyArray<Provider>
  readonly "output-limits": OutputLimits
  readonly "own-prices": Prices
}

export interface Saved<Data> {
  /** An ISO 8601 time. */
  readonly savedAt: string
  readonly data: Data
}

export type SavedFile<Name extends keyof SavedData> = WatchedFile<Saved<SavedData[Name]> | undefined>

const FORMAT = 1
const MAX_FILE_MIB = 64

const digestOf = (saved: unknown): string => hash("sha256", JSON.stringify(saved ?? null))

const pathOf = (name: keyof SavedData): string => inStateFolder(`breakwater-prices/${name}.json`)

const read = (name: keyof SavedData) => (path: string) => {
  if (!existsSync(path)) return undefined
  try {
    const { format, sha256, saved } = objectOf(parseJson(readTextFile(path, MAX_FILE_MIB)))
    if (typeof format === "number" && format > FORMAT) throw new Error("a later version of Breakwater wrote it")
    if (sha256 !== digestOf(saved)) throw new Error("it is damaged, or was edited")
    return saved
  } catch (error) {
    const remedy =
      name === "own-prices" ? "Give them again with `breakwater prices set`" : "Run `breakwater prices update`"
    throw new Error(visible(`${path} is ignored: ${(error as Error).message}. ${remedy}.`), { cause: error })
  }
}

/** Shared by all the layers of a process, so that each file is parsed once. */
const files = new BoundedMap<string, WatchedFile<unknown>>(30)

/** It is read at its first `refresh`. */
export const savedFile = <Name extends keyof SavedData>(name: Name): SavedFile<Name> => {
  const path = pathOf(name)
  const file = files.get(path) ?? new WatchedFile(path, read(name), undefined)
  files.set(path, file)
  return file as SavedFile<Name>
}

/** A reader finds the old file or the new one, whenever this process or the machine stops. */
export const save = <Name extends keyof SavedData>(name: Name, data: SavedData[Name]): void => {
  const path = pathOf(name)
  const draft = `${path}.${randomUUID()}.tmp`
  const saved = { savedAt: new Date().toISOString(), data }
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
  try {
    writeFileSync(draft, JSON.stringify({ format: FORMAT, sha256: digestOf(saved), saved }), { flush: true })
    renameSync(draft, path)
  } finally {
    rmSync(draft, { force: true })
  }
}
