import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Stop } from "../../../domain/errors.ts"
import { BoundedMap } from "../../../domain/util/boundedMap.ts"
import type { Stored } from "../../../domain/wire/wireFormat.ts"
import type { SessionState } from "../../state/SessionState.ts"

const MAX_STORED_IDS = 50_000

/** What earlier replies have taught this process. It holds ids and counts, and no content. */
export const ProviderMemory = Context.Reference("breakwater/ProviderMemory", {
  defaultValue: () => ({
    /** The size of stored responses, which any session may go on from. */
    stored: new BoundedMap<string, Stored>(MAX_STORED_IDS),
    /** The steps of background responses, each waiting to be shown the reply to a poll. */
    pending: new BoundedMap<string, (body: Uint8Array) => Effect.Effect<void, Stop>>(MAX_STORED_IDS),
    /** Whether an account's own setting chose the dearer tier. It is learnt anew in each outermost session. */
    usesAccountTier: new WeakMap<SessionState, Map<string, boolean>>()
  })
})

export type Memory = typeof ProviderMemory.Service

/** Ids are only unique at one provider. */
export const keyOf = (url: URL, id: string): string => `${url.origin} ${id}`

export const accountTiersOf = (memory: Memory, { lineage }: SessionState): Map<string, boolean> => {
  const root = lineage.at(-1)!
  const tiers = memory.usesAccountTier.get(root) ?? new Map()
  memory.usesAccountTier.set(root, tiers)
  return tiers
}
