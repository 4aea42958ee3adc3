/** Renews this process's leases, and retries the writes that an outage left unwritten. */
import * as Effect from "effect/Effect"
import { makeRepeater } from "../repeater.ts"
import type { CommitLoop } from "./commitLoop.ts"

const CHECK_MILLIS = 100
/** The pause after a commit has timed out. It is long enough for a program with nothing else to do to exit. */
const PAUSE_MILLIS = 3000
/** Two renewals can fail before a lease runs out. */
export const RENEWALS_PER_LEASE = 3

export const makeLeaseRenewal = (commitLoop: CommitLoop, now: Effect.Effect<number>, leaseMillis: number) => {
  let renewedAtMillis = 0
  let checksToSkip = 0

  const renewIfDue = Effect.map(now, (nowMillis) => {
    const isDue = Math.abs(nowMillis - renewedAtMillis) >= leaseMillis / RENEWALS_PER_LEASE
    if (isDue) renewedAtMillis = nowMillis
    commitLoop.markDirty(isDue ? commitLoop.leased : [])
  })
  const checks = makeRepeater(
    Effect.suspend(() => (checksToSkip-- > 0 ? Effect.void : renewIfDue)),
    { everyMillis: CHECK_MILLIS, isNeeded: () => commitLoop.leased.size > 0 || commitLoop.hasUnwritten }
  )

  return {
    renewIfDue,
    close: checks.close,
    afterCommit: (hasFailed: boolean): void => {
      checksToSkip = hasFailed ? PAUSE_MILLIS / CHECK_MILLIS : 0
      if (checks.start()) Effect.runFork(Effect.map(now, (nowMillis) => (renewedAtMillis = nowMillis)))
    }
  }
}
