/** Binds a receipt to a call's arguments. Without the salt, which no export has, they cannot be guessed from it. */
import { hash } from "node:crypto"
import canonicalize from "canonicalize"
import type { Json } from "effect/Schema"

export const digestOf = (args: Json, salt: string): string => hash("sha256", salt + canonicalize(args), "base64")

export const salted = (args: Json | undefined) => {
  if (args === undefined) return undefined
  const salt = crypto.randomUUID()
  return { salt, argsDigest: digestOf(args, salt) }
}
