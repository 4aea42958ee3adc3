/** Makes, lists and revokes a gateway's keys, on its store. */
import { setTimeout } from "node:timers/promises"
import * as Effect from "effect/Effect"
import * as Struct from "effect/Struct"
import { type Grant, KEYS, keysIn, newKey, saveKey } from "../../domain/access/key.ts"
import { decisionsUsed, quotaNames } from "../../domain/access/quota.ts"
import { FLEET } from "../../domain/fleet/record.ts"
import { Operator } from "../../services/Operator.ts"
import type { FleetParts } from "./parts.ts"

/** How long a gateway caches a key. */
export const KEY_CACHE_MILLIS = 200

export const createKey = ({ batch }: FleetParts, grant: Grant) =>
  Operator.use((by) =>
    batch.run({ accounts: [FLEET] }, (copy) => {
      const made = newKey(grant, copy.nowMillis)
      saveKey(copy, made.key, by)
      return made
    })
  )

export const listKeys = Effect.fnUntraced(function* ({ access }: FleetParts) {
  const keys = yield* access.read([], ({ items }) => keysIn(items), { collections: [KEYS] })
  return yield* access.read(
    [],
    (copy) => keys.map((key) => ({ ...Struct.omit(key, ["hash"]), used: key.quota && decisionsUsed(copy, key) })),
    { names: keys.flatMap(quotaNames) }
  )
})

/** Waits until no gateway can still have the key cached. Returns `undefined` for an unknown id. */
export const revokeKey = Effect.fnUntraced(function* ({ batch }: FleetParts, id: string) {
  const by = yield* Operator
  const key = yield* batch.run({ accounts: [FLEET], collections: [KEYS] }, (copy) => {
    const key = keysIn(copy.items).find((each) => each.id === id)
    if (key && !key.revokedAt) saveKey(copy, { ...key, revokedAt: new Date(copy.nowMillis).toISOString() }, by)
    return key
  })
  yield* Effect.promise(() => setTimeout(KEY_CACHE_MILLIS))
  return key
})
