import * as Effect from "effect/Effect"
import {
  type AgentPage,
  type AgentQuery,
  cursorOf,
  DEFAULT_AGENT_PAGE,
  inOrder,
  killAllStatusOf,
  Leaders,
  passes,
  positionIn,
  ranks
} from "../../domain/fleet/agentPage.ts"
import { FLEET } from "../../domain/fleet/record.ts"
import { type AgentStatus, isLongEnded, statusesIn } from "../../domain/fleet/status.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import type { Scan } from "./accountReader.ts"
import type { FleetParts } from "./parts.ts"

/** Shows `visit` the statuses that belong in a list, a few at a time, until it returns `false`. */
export const scanStatuses = (
  { reader }: FleetParts,
  { mayRead, ...scan }: Scan & { readonly mayRead?: ((agent: string) => boolean) | undefined },
  visit: (statuses: Array<AgentStatus>) => boolean | void
) => reader.scan({ ...scan, skips: isLongEnded }, (copy) => visit(statusesIn(copy, mayRead)))

/** A page by name reads only as far as it needs. Any other order reads every account that the search finds. */
export const agentPage = Effect.fnUntraced(function* (
  fleet: FleetParts,
  { search, only, sort = "name", after, limit = DEFAULT_AGENT_PAGE }: AgentQuery,
  mayRead?: (agent: string) => boolean
): Effect.fn.Return<AgentPage, GuardUnavailable> {
  const start = after === undefined ? undefined : positionIn(after)
  const range = { nameHas: search, onlyBusy: only === "running", mayRead }
  const wantedIn = (statuses: Array<AgentStatus>) => statuses.filter((status) => passes(status, only))
  const positionOf = (status: AgentStatus) => ({ rank: ranks[sort](status), agent: status.agent })

  // One more than the page, to learn whether there is a next.
  let found: Array<AgentStatus> = []
  if (sort === "name") {
    yield* scanStatuses(
      fleet,
      { ...range, after: start?.agent, firstPage: limit + 1 },
      (statuses) => found.push(...wantedIn(statuses)) <= limit
    )
  } else {
    const leaders = new Leaders(limit + 1, ranks[sort])
    yield* scanStatuses(fleet, range, (statuses) => {
      for (const status of wantedIn(statuses)) if (!start || inOrder(start, positionOf(status)) < 0) leaders.add(status)
    })
    found = leaders.statuses
  }
  return {
    agents: found.slice(0, limit),
    next: found.length > limit ? cursorOf(positionOf(found[limit - 1]!)) : null,
    killAll: yield* fleet.access.read([FLEET], (copy) => killAllStatusOf(copy.fleet))
  }
})

export const everyStatus = Effect.fnUntraced(function* (fleet: FleetParts, mayRead?: (agent: string) => boolean) {
  const all: Array<AgentStatus> = []
  yield* scanStatuses(fleet, { mayRead }, (statuses) => void all.push(...statuses))
  return all.toSorted((a, b) => (a.agent < b.agent ? -1 : 1))
})
