/** A gateway's keys. Only their hashes are stored. */
import { hash, randomBytes } from "node:crypto"
import * as Schema from "effect/Schema"
import type { Items } from "../fleet/items.ts"
import { periods } from "../fleet/window.ts"
import type { WorkingCopy } from "../fleet/workingCopy.ts"

const { Array, Finite, Literals, String, Struct, optional } = Schema

export const roles = ["agent", "approver", "admin"] as const

export type Role = (typeof roles)[number]

/** This shape is the stored format: changing it takes a migration. */
const Fields = Struct({
  id: String,
  hash: String,
  role: Literals(roles),
  /** Who holds it, for receipts. */
  name: optional(String),
  agent: optional(String),
  /** The other accounts that an agent's key may spend from. A final `*` matches any ending. */
  accounts: Array(String),
  quota: optional(Struct({ decisions: Finite, per: Literals(periods) })),
  createdAt: String,
  revokedAt: optional(String)
})

export type Key = typeof Fields.Type

export type Grant = Pick<Key, "role" | "name" | "agent" | "accounts" | "quota">

export const KEYS = "keys"

const decode = Schema.decodeSync(Schema.fromJsonString(Fields))

/** A key is 256 random bits, so a fast hash is enough. */
export const hashOf = (secret: string): string => hash("sha256", secret, "base64")

export const newKey = (grant: Grant, nowMillis: number): { readonly key: Key; readonly secret: string } => {
  const id = randomBytes(4).toString("hex")
  const secret = `bw_${id}_${randomBytes(32).toString("hex")}`
  return { secret, key: { id, hash: hashOf(secret), ...grant, createdAt: new Date(nowMillis).toISOString() } }
}

export const keysIn = (items: Items): Array<Key> =>
  items.inCollections
    .filter(({ collection }) => collection === KEYS)
    .map(({ record }) => decode(record!))
    .toSorted((a, b) => a.createdAt.localeCompare(b.createdAt))

export const saveKey = (copy: WorkingCopy, key: Key, by: string | undefined): void => {
  const { id: keyId, role, agent, name, revokedAt } = key
  copy.items.put(`key ${keyId}`, JSON.stringify(key), { collection: KEYS })
  copy.fleet.changes++
  copy.fleet.keyChanges++
  copy.log.note({ type: "access", change: revokedAt ? "revoke" : "create", keyId, role, agent, name, by })
}

export const labelOf = ({ id, name }: Key): string => (name === undefined ? `key ${id}` : `${name} (key ${id})`)

export const mayUse = ({ role, agent, accounts }: Key, name: string): boolean =>
  role !== "agent" ||
  name === agent ||
  accounts.some((allowed) => (allowed.endsWith("*") ? name.startsWith(allowed.slice(0, -1)) : name === allowed))

/**
 * The owner of the holds placed with a key. It is the agent, so that its holds outlast a change of key. For an admin it
 * is the empty name, which no agent can have.
 */
export const ownerOf = ({ agent = "" }: Key): string => agent
