/** Counts a key's decisions. A tool call gets a verdict and then a hold, and the two count as one. */
import * as Schema from "effect/Schema"
import { windowAt } from "../fleet/window.ts"
import type { WorkingCopy } from "../fleet/workingCopy.ts"
import { QuotaExceeded } from "../reasons.ts"
import type { Key } from "./key.ts"

const { Finite, NullOr } = Schema

const decode = Schema.decodeSync(
  Schema.fromJsonString(
    Schema.Struct({ endMillis: NullOr(Finite), verdicts: Finite, toolHolds: Finite, others: Finite })
  )
)

export type Decided = "verdicts" | "toolHolds" | "others"

export const quotaNames = ({ id, quota }: Key): Array<string> => (quota ? [`quota ${id}`] : [])

const countsOf = ({ items, nowMillis }: WorkingCopy, key: Key) => {
  const record = items.get(quotaNames(key)[0]!)
  const stored = record === undefined ? undefined : decode(record)
  if (stored && nowMillis < (stored.endMillis ?? Infinity)) return stored
  return {
    endMillis: windowAt(nowMillis, key.quota!.per, { timeZone: "UTC" }).endMillis,
    verdicts: 0,
    toolHolds: 0,
    others: 0
  }
}

const sumOf = ({ verdicts, toolHolds, others }: ReturnType<typeof countsOf>) => Math.max(verdicts, toolHolds) + others

export const decisionsUsed = (copy: WorkingCopy, key: Key): number => sumOf(countsOf(copy, key))

/** Returns an error if one more decision would pass the quota. Otherwise counts it, if `isMade`. */
export const countDecision = (copy: WorkingCopy, key: Key, kind: Decided, isMade = true): QuotaExceeded | undefined => {
  if (!key.quota) return undefined
  const before = countsOf(copy, key)
  const after = { ...before, [kind]: before[kind] + 1 }
  if (sumOf(after) > key.quota.decisions)
    return new QuotaExceeded({ max: key.quota.decisions, renewsAtMillis: after.endMillis ?? undefined })
  if (isMade) copy.items.put(quotaNames(key)[0]!, JSON.stringify(after))
  return undefined
}
