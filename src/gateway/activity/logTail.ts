import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import { LOG } from "../../domain/log/appender.ts"
import type { ReceiptQuery } from "../../domain/log/query.ts"
import type { Receipt } from "../../domain/log/receipt.ts"
import { FleetParts } from "../../layers/fleet/parts.ts"
import { Audit } from "../../services/Audit.ts"

const PAGE = 1000

export interface LogReader {
  /** Gets each receipt once, oldest first. */
  readonly add: (receipt: Receipt) => void
  /** Called first if some receipts had to be skipped. */
  readonly onGap?: () => void
}

/**
 * Gives an effect that shows `reader` the receipts which are new since it last ran, out of the newest `lookBack`. So all
 * viewers share one read of the log, and it costs nothing while nobody looks.
 */
export const logTail = (query: ReceiptQuery, lookBack: number, reader: LogReader) => {
  let next = 0
  const catchUp = Effect.gen(function* () {
    const [{ access }, audit] = [yield* FleetParts, yield* Audit]
    const { size, pruned, nowMillis } = yield* access.read([LOG], ({ log, nowMillis }) => ({ ...log.head, nowMillis }))
    if (next < size - lookBack) reader.onGap?.()
    for (next = Math.max(next, size - lookBack, pruned); next < size; yield* Effect.yieldNow) {
      const before = Math.min(size, next + PAGE)
      const page = yield* audit.list({ ...query, after: next - 1, before, limit: PAGE })
      for (const receipt of page.toReversed()) reader.add(receipt)
      next = before
    }
    return { nowMillis, pruned }
  })
  return Semaphore.makeUnsafe(1).withPermit(catchUp)
}
