/** What the process's environment says. It imports nothing of Effect, so that a hook starts quickly. */
import { readFileSync } from "node:fs"
import { homedir } from "node:os"
import { join, resolve } from "node:path"
import type { Surroundings } from "../domain/firewall/builtIn.ts"

/** A variable that is empty counts as unset. Space around it, such as a `.env` file's carriage return, is ignored. */
export const fromEnvironment = (name: string): string | undefined => process.env[name]?.trim() || undefined

/** Expands a leading `~`, since no shell has done so for a path in a configuration file. */
export const absolutePath = (given: string): string => resolve(given.replace(/^~(?=[/\\])/, homedir))

/** Takes a file's path or the PEM text itself. In an environment variable, line breaks are often written as `\n`. */
export const pemFrom = (given: string): string =>
  (given.includes("-----BEGIN") ? given.replaceAll("\\n", "\n") : readFileSync(absolutePath(given), "utf8"))
    .trim()
    .replace(/\s*[\r\n]\s*/g, "\n")

const stateFolder = (): string =>
  fromEnvironment("XDG_STATE_HOME") ??
  (process.platform === "win32" ? fromEnvironment("LOCALAPPDATA") : undefined) ??
  join(homedir(), process.platform === "darwin" ? "Library/Application Support" : ".local/state")

export const inStateFolder = (name: string): string => join(stateFolder(), "breakwater", name)

export const defaultKeyFolder = (): string => inStateFolder("breakwater-keys")

export const defaultStore = (): string => inStateFolder("breakwater.db")

/** The working folder is left unknown: a tool often runs its commands somewhere else than this process does. */
export const surroundingsOf = (...ownFiles: ReadonlyArray<string | undefined>): Surroundings => ({
  home: homedir(),
  ownFiles: ownFiles.filter((path) => path !== undefined)
})
