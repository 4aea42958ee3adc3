/** Reads a client's own flags and settings, to learn where it would send its calls. */
import { existsSync } from "node:fs"
import { homedir } from "node:os"
import { dirname } from "node:path"
import { parseArgs, type ParseArgsOptionsConfig } from "node:util"
import * as Predicate from "effect/Predicate"
import { parse, type ParseError } from "jsonc-parser/lib/esm/main.js"
import { visible } from "../../../domain/util/text.ts"
import { type JsonObject, objectOf } from "../../../domain/wire/json.ts"
import { readTextFile } from "../../../layers/textFile.ts"
import { usage } from "../../exit.ts"
import type { Variables } from "./client.ts"

const MAX_SETTINGS_MIB = 16

/** `options` need only name the flags whose values or short forms matter. */
export const flagsIn = (args: ReadonlyArray<string>, options: ParseArgsOptionsConfig) => {
  const { tokens, positionals } = parseArgs({ args: [...args], options, strict: false, tokens: true })
  const given = tokens.filter((token) => token.kind === "option")
  const named = (name: string) => given.filter((token) => token.name === name)
  const end = tokens.find(({ kind }) => kind === "option-terminator")?.index ?? args.length
  return {
    positionals,
    has: (name: string) => named(name).length > 0,
    values: (name: string) => named(name).flatMap(({ value }) => value ?? []),
    /** The arguments without one flag and its values. */
    without: (name: string) => {
      const dropped = named(name).flatMap(({ index, inlineValue }) => (inlineValue ? [index] : [index, index + 1]))
      return args.filter((_, index) => !dropped.includes(index))
    },
    /** The arguments with more flags after the last one. */
    withLast: (flags: ReadonlyArray<string>) => args.toSpliced(end, 0, ...flags)
  }
}

/** JSON that may have comments. The error gives only the line, since settings can hold keys. */
export const jsonIn = (text: string): JsonObject => {
  const errors: Array<ParseError> = []
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true })
  if (errors[0]) throw new Error(`line ${text.slice(0, errors[0].offset).split("\n").length} is not valid JSON`)
  return objectOf(value)
}

export const parseSettings = (source: string, read: () => JsonObject): JsonObject => {
  try {
    return read()
  } catch (error) {
    throw usage(`${visible(source)} cannot be read: ${visible((error as Error).message)}.`)
  }
}

/** A file that is not there has no settings. */
export const readSettings = (path: string, parse: (text: string) => JsonObject = jsonIn): JsonObject =>
  existsSync(path) ? parseSettings(path, () => parse(readTextFile(path, MAX_SETTINGS_MIB))) : {}

/** Later layers win, key by key. */
export const merged = (layers: ReadonlyArray<JsonObject>): JsonObject =>
  layers.reduce((base, layer) => {
    const entries = Object.entries(layer).map(([key, value]) => [
      key,
      Predicate.isObject(value) && !Array.isArray(value) ? merged([objectOf(base[key]), value]) : value
    ])
    return { ...base, ...Object.fromEntries(entries) }
  }, {})

const valueAt = (settings: unknown, ...path: ReadonlyArray<string>): unknown =>
  path.reduce((value, key) => objectOf(value)[key], settings)

/** Like an empty variable, an empty setting counts as unset. */
export const textAt = (settings: unknown, ...path: ReadonlyArray<string>): string | undefined => {
  const value = valueAt(settings, ...path)
  return (Predicate.isString(value) && value.trim()) || undefined
}

export const listAt = (settings: unknown, ...path: ReadonlyArray<string>): ReadonlyArray<unknown> =>
  [valueAt(settings, ...path) ?? []].flat()

export const isOn = (value: unknown): boolean => /^(1|true|yes|on)$/i.test(String(value).trim())

export const homeIn = (env: Variables): string => textAt(env, "HOME") ?? homedir()

/** From the root of the repository, or else of the disk, down to `folder`. */
export const foldersDownTo = (folder: string): ReadonlyArray<string> =>
  dirname(folder) === folder || existsSync(`${folder}/.git`) ? [folder] : [...foldersDownTo(dirname(folder)), folder]
