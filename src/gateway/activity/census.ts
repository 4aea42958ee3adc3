/** Counts the whole fleet for the metrics and the feed, in memory that does not grow with it. */
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type * as Scope from "effect/Scope"
import { Leaders, MAX_AGENT_PAGE, ranks } from "../../domain/fleet/agentPage.ts"
import type { AgentStatus } from "../../domain/fleet/status.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import { scanStatuses } from "../../layers/fleet/agentPages.ts"
import type { FleetParts } from "../../layers/fleet/parts.ts"
import { inRealTime } from "../../layers/realTime.ts"
import type { Overview } from "../../protocol/messages.ts"

/** A count of a large store is used for this many times as long as it took, so that steps get most of the process. */
const REST_RATIO = 3

/** Long enough for a request that is under way to be answered without waiting for the count again. */
const pause = inRealTime(Effect.sleep(1))

export interface FleetCount {
  readonly overview: Overview
  /** The accounts that have spent the most. */
  readonly leaders: ReadonlyArray<AgentStatus>
}

/** Gives a current count, or the one before if a count takes longer than `patienceMillis`. */
export type Census = (patienceMillis: number) => Effect.Effect<FleetCount | undefined, GuardUnavailable>

export const makeCensus = Effect.fnUntraced(function* (
  fleet: FleetParts
): Effect.fn.Return<Census, never, Scope.Scope> {
  const scope = yield* Effect.scope
  let latest: FleetCount | undefined
  /** Zero for a small store, which is counted afresh each time. */
  let tookMillis = 0
  let usableUntil = 0
  let counting: Fiber.Fiber<void, GuardUnavailable> | undefined

  const count = Effect.gen(function* () {
    const began = performance.now()
    const overview = { accounts: 0, running: 0, killed: 0, exhausted: 0 }
    const leaders = new Leaders(MAX_AGENT_PAGE, ranks.spent)
    const read = yield* scanStatuses(fleet, { pause }, (statuses) => {
      for (const status of statuses) {
        overview.accounts++
        if (status.running > 0) overview.running++
        if (status.state !== "alive") overview[status.state]++
        leaders.add(status)
      }
    })
    latest = { overview, leaders: leaders.statuses }
    tookMillis = read > MAX_AGENT_PAGE ? performance.now() - began : 0
    usableUntil = performance.now() + REST_RATIO * tookMillis
  })

  return Effect.fnUntraced(function* (patienceMillis) {
    if (performance.now() < usableUntil) return latest
    if (!counting || counting.pollUnsafe()) counting = yield* Effect.forkIn(count, scope)
    if (tookMillis < patienceMillis) yield* inRealTime(Effect.timeoutOption(Fiber.join(counting), patienceMillis))
    return latest
  })
})
