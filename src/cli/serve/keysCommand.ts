import type { StoreLocation } from "../../layers/store/location.ts"

const shellQuoted = (text: string): string => (/^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`)

/**
 * The shell command that makes a key on this store, whatever the shell's own `BREAKWATER_STORE` is. A PostgreSQL URL
 * can hold a password, so the command takes it from a variable, and fails if that is not set.
 */
export const keysCommandFor = (location: StoreLocation): string | undefined => {
  if (location.kind === "memory") return undefined
  const store =
    location.kind === "sqlite" ? shellQuoted(location.path) : '"${STORE_URL:?set it to the URL that serve has}"'
  return `breakwater keys create --store ${store}`
}
