/** A pruned receipt leaves only its hash. Those are packed into items, since a row for each would take far more room. */
import * as Effect from "effect/Effect"
import type { Items } from "../../domain/fleet/items.ts"
import type { Leaf } from "../../domain/log/query.ts"
import type { LeafRange } from "../../domain/log/treeShape.ts"
import type { StoreAccess } from "../fleet/storeAccess.ts"

/** How many hashes an item holds, and how many characters each has in base64. */
export const PACK = 1024
const HASH_LENGTH = 44

const startOf = (index: number): number => index - (index % PACK)

export const packName = (index: number): string => `hashes ${startOf(index)}`

/** Adds the hashes of consecutive leaves within one pack. Gives `false` if the hashes before them are missing. */
export const pack = (items: Items, leaves: ReadonlyArray<Leaf>): boolean => {
  const { index } = leaves[0]!
  const [packed, offset] = [items.get(packName(index)) ?? "", (index - startOf(index)) * HASH_LENGTH]
  if (packed.length < offset) return false
  const added = leaves.map(({ hash }) => hash).join("")
  items.put(packName(index), packed + added.slice(packed.length - offset))
  return true
}

/** The first `limit` leaves of a range, whether they have been pruned or not. */
export const readLeaves = Effect.fnUntraced(function* (access: StoreAccess, { from, to }: LeafRange, limit: number) {
  // Rows are deleted only once they are packed, so the packs are read second.
  const rows = yield* access.run(access.store.receipts({ from, to, limit }))
  const end = Math.min(rows[0]?.index ?? to, from + limit)
  const indexes = Array.from({ length: Math.max(0, end - from) }, (_, offset) => from + offset)
  const names = [...new Set(indexes.map(packName))]
  const packs = names.length > 0 ? yield* access.read([], ({ items }) => items, { names }) : undefined
  const pruned = indexes.flatMap((index): Array<Leaf> => {
    const offset = (index - startOf(index)) * HASH_LENGTH
    const hash = packs!.get(packName(index))?.slice(offset, offset + HASH_LENGTH)
    return hash ? [{ index, hash, leaf: null }] : []
  })
  return [...pruned, ...rows.map(({ index, hash, leaf }) => ({ index, hash, leaf }))].slice(0, limit)
})
