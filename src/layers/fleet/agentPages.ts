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
import { type AgentStatus, statusesIn } from "../../domain/fleet/status.ts"
import type { WorkingCopy } from "../../domain/fleet/workingCopy.ts"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import type { Fleet } from "./fleet.ts"

/** A page by name reads only as far as it needs. Any other order reads every account that the search finds. */
export const agentPage = Effect.fnUntraced(function* (
  { access, reader }: Fleet,
  { search, only, sort = "name", after, limit = DEFAULT_AGENT_PAGE }: AgentQuery,
  mayRead?: (agent: string) => boolean
): Effect.fn.Return<AgentPage, GuardUnavailable> {
  const start = after === undefined ? undefined : positionIn(after)
  const range = { nameHas: search, onlyBusy: only === "running" }
  const wantedIn = (copy: WorkingCopy) => statusesIn(copy, mayRead).filter((status) => passes(status, only))
  const positionOf = (status: AgentStatus) => ({ rank: ranks[sort](status), agent: status.agent })

  // One more than the page, to learn whether there is a next.
  let found: Array<AgentStatus> = []
  if (sort === "name") {
    yield* reader.scan(
      { ...range, after: start?.agent, firstPage: limit + 1 },
      (copy) => found.push(...wantedIn(copy)) <= limit
    )
  } else {
    const leaders = new Leaders(limit + 1, ranks[sort])
    yield* reader.scan(range, (copy) => {
      for (const status of wantedIn(copy)) if (!start || inOrder(start, positionOf(status)) < 0) leaders.add(status)
    })
    found = leaders.statuses
  }
  return {
    agents: found.slice(0, limit),
    next: found.length > limit ? cursorOf(positionOf(found[limit - 1]!)) : null,
    killAll: yield* access.read([FLEET], ({ fleet }) => killAllStatusOf(fleet))
  }
})

export const everyStatus = Effect.fnUntraced(function* ({ reader }: Fleet, mayRead?: (agent: string) => boolean) {
  const all: Array<AgentStatus> = []
  yield* reader.scan({}, (copy) => void all.push(...statusesIn(copy, mayRead)))
  return all.toSorted((a, b) => (a.agent < b.agent ? -1 : 1))
})
