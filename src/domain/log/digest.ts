/**
 * Commits a receipt to a call's arguments. Exports omit the salt, so the arguments cannot be guessed from the digest.
 */
import { hash } from "node:crypto"
import canonicalize from "canonicalize"
import type { Json } from "effect/Schema"

export const digestOf = (args: Json, salt: string): string => hash("sha256", salt + canonicalize(args), "base64")

export const salted = (args: Json | undefined) => {
  if (args === undefined) return undefined
  const salt = crypto.randomUUID()
  return { salt, argsDigest: digestOf(args, salt) }
}
