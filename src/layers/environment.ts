import { readFileSync } from "node:fs"
/** What the process's environment says. It imports nothing of Effect, so that a hook starts quickly. */
import { homedir } from "node:os"
import { join, resolve } from "node:path"
import type { Surroundings } from "../domain/firewall/policy/builtIn.ts"

/** One that is set but empty, or ends in a `.env` file's carriage return, is read as its writer meant it. */
export const fromEnvironment = (name: string): string | undefined => process.env[name]?.trim() || undefined

/** A `~` in a configuration file has had no shell to expand it. */
export const absolutePath = (given: string): string => resolve(given.replace(/^~(?=[/\\])/, homedir))

/** From a file's path, or from the text itself, whose line breaks an environment variable often has as `\n`. */
export const pemFrom = (given: string): string =>
  (given.includes("-----BEGIN") ? given.replaceAll("\\n", "\n") : readFileSync(absolutePath(given), "utf8"))
    .trim()
    .replace(/\s*[\r\n]\s*/g, "\n")

const stateFolder = (): string =>
  fromEnvironment("XDG_STATE_HOME") ??
  (process.platform === "win32" ? fromEnvironment("LOCALAPPDATA") : undefined) ??
  join(homedir(), process.platform === "darwin" ? "Library/Application Support" : ".local/state")

export const defaultKeyFolder = (): string => join(stateFolder(), "breakwater", "breakwater-keys")

export const defaultStore = (): string => join(stateFolder(), "breakwater", "breakwater.db")

/** The working folder is left unknown: a tool often runs its commands somewhere else than this process does. */
export const surroundingsOf = (...ownFiles: ReadonlyArray<string | undefined>): Surroundings => ({
  home: homedir(),
  ownFiles: ownFiles.filter((path) => path !== undefined)
})
