/** Reads the `store` option. */

import { fileURLToPath } from "node:url"
import { invalid } from "../../domain/validation.ts"
import { absolutePath, defaultStore, fromEnvironment } from "../environment.ts"

export type Location =
  | { readonly kind: "memory"; readonly label: string }
  | { readonly kind: "sqlite"; readonly label: string; readonly path: string }
  | { readonly kind: "postgres"; readonly label: string; readonly url: string }

export const inMemory: Location = { kind: "memory", label: "memory" }

const sqliteAt = (given: string): Location => {
  const path = absolutePath(given)
  return { kind: "sqlite", label: path, path }
}

const refuse = (problem: string) =>
  invalid("store", `${problem}. Give "memory", the path of a SQLite file, or a postgres:// URL`)

export const locate = (store = fromEnvironment("BREAKWATER_STORE")): Location => {
  if (store === undefined) return sqliteAt(defaultStore())
  if (/^(memory|:memory:)$/i.test(store)) return inMemory

  // One letter before a colon is a Windows drive.
  const scheme = /^\s*([a-z][a-z\d+.-]+):/i.exec(store)?.[1]?.toLowerCase()
  if (scheme === undefined) {
    // Taken for a path, either would quietly give each machine a budget of its own.
    if (/:\/\/|\b(host|dbname)=/.test(store)) throw refuse("it looks like a database's address, and is not a URL")
    return sqliteAt(store)
  }
  if (!["file", "postgres", "postgresql"].includes(scheme)) throw refuse(`it starts with "${scheme}:"`)
  if (!URL.canParse(store)) throw refuse("its URL is malformed. A password's special characters need percent-encoding")
  const url = new URL(store)
  if (scheme === "file") return sqliteAt(store.startsWith("file:/") ? fileURLToPath(url) : store.slice("file:".length))
  return { kind: "postgres", label: `postgres://${url.host}${url.pathname}`, url: url.href }
}
