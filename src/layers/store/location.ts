/** Reads the `store` option. */

import { fileURLToPath } from "node:url"
import { invalid } from "../../domain/options/validation.ts"
import type { Store } from "../../services/Store.ts"
import { absolutePath, defaultStore, fromEnvironment } from "../environment.ts"
import { postgresParameters } from "./postgresUrl.ts"

export type StoreLocation =
  | { readonly kind: "memory"; readonly label: string }
  | { readonly kind: "provided"; readonly label: string; readonly store: Store }
  | { readonly kind: "sqlite"; readonly label: string; readonly path: string }
  | { readonly kind: "postgres"; readonly label: string; readonly url: string }

export interface GatewayLocation {
  readonly kind: "gateway"
  readonly label: string
}

export type Location = StoreLocation | GatewayLocation

export const inMemory: Location = { kind: "memory", label: "memory" }

const sqliteAt = (given: string): Location => {
  const path = absolutePath(given)
  return { kind: "sqlite", label: path, path }
}

const refuse = (problem: string) =>
  invalid(
    "store",
    `${problem}. Give "memory", the path of a SQLite file, a postgres:// URL, or a gateway's https:// URL`
  )

const pathOf = (fileUrl: string): string => {
  try {
    return /^file:\//i.test(fileUrl) ? fileURLToPath(fileUrl) : fileUrl.slice("file:".length)
  } catch (error) {
    throw refuse((error as Error).message)
  }
}

export const isLoopback = (host: string): boolean => /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host)

const gatewayAt = (store: string): Location => {
  const url = URL.canParse(store) ? new URL(store) : undefined
  if (!url || url.username || url.password || url.search || url.hash)
    throw invalid("store", "a gateway's URL is its address alone. Its key goes in BREAKWATER_API_KEY")
  if (url.protocol === "http:" && !isLoopback(url.hostname))
    throw invalid("store", "a gateway beyond this machine needs https://, since its key would travel in the clear")
  return { kind: "gateway", label: url.origin + url.pathname.replace(/\/+$/, "") }
}

const looksLikeAddress = /:\/\/|\b(host|dbname)=|:[^/\\]*@|^[\w.-]+:\d+(\/|$)|^postgres(ql)?\/\//i

export const locate = (store = fromEnvironment("BREAKWATER_STORE")): Location => {
  if (store === undefined) return sqliteAt(defaultStore())
  if (/^(memory|:memory:)$/i.test(store)) return inMemory

  // One letter before a colon is a Windows drive.
  const scheme = /^\s*([a-z][a-z\d+.-]+):/i.exec(store)?.[1]?.toLowerCase()
  if (scheme === undefined) {
    // If it were treated as a path, each machine would silently get a budget of its own.
    if (looksLikeAddress.test(store)) throw refuse("it looks like a database's address, and is not a URL")
    return sqliteAt(store)
  }
  if (scheme === "http" || scheme === "https") return gatewayAt(store)
  if (!["file", "postgres", "postgresql"].includes(scheme)) throw refuse(`it starts with "${scheme}:"`)
  if (scheme === "file") return sqliteAt(pathOf(store))
  const { hostaddr, host = hostaddr ?? "", port, dbname } = postgresParameters(store)
  const label = `postgres://${host.includes(":") ? `[${host}]` : host}${port ? `:${port}` : ""}${dbname ? `/${dbname}` : ""}`
  return { kind: "postgres", label, url: store }
}
