import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import * as Fleet from "../../adapters/Fleet.ts"
import {
  agentFilters,
  agentOrders,
  type AgentPage,
  type AgentQuery,
  MAX_AGENT_PAGE
} from "../../domain/fleet/agentPage.ts"
import { isEndedRun } from "../../domain/fleet/runs.ts"
import { inQuotes, visible } from "../../domain/util/text.ts"
import { Failure, usage } from "../exit.ts"
import { optional, optionalAgent, toggle } from "../flags.ts"
import { agentsTable } from "../output/agents.ts"
import { printOnChange } from "../output/watch.ts"
import { print, root, storeLabel } from "../root.ts"
import { inStore } from "../store.ts"

/** With no query, it is every agent or the one that is named. */
const pageOf = Effect.fnUntraced(function* (agent: string | undefined, query: AgentQuery | undefined) {
  if (query) return yield* Fleet.agents(query)
  const agents = agent === undefined ? yield* Fleet.status : [yield* Fleet.statusOf(agent)]
  return { agents, next: null, killAll: null } satisfies AgentPage
})

const render = ({ agents, next, killAll }: AgentPage, label: string, isNarrowed: boolean): string => {
  const none = isNarrowed
    ? `No agent in ${label} matches.`
    : `No agents in ${label} yet.\nOne appears with \`breakwater run\`, or when a session names it: shield.session({ agent: "researcher" }, …)`
  const notes = [
    killAll && "A kill of all agents is in force until `breakwater revive --all`.",
    next && `There are more. For the next page, add --after ${visible(next)}`
  ]
  return [agents.length > 0 ? agentsTable(agents) : none, ...notes.filter(Boolean)].join("\n\n")
}

/** A program that gives no query gets a list of all. A person gets one page in any case. */
const viewOf = Effect.fnUntraced(function* (agent: string | undefined, given: AgentQuery = {}, needsAll = false) {
  const [{ json }, label] = [yield* root, yield* storeLabel]
  const hasQuery = Object.values(given).some((value) => value !== undefined)
  if (hasQuery && agent !== undefined) return yield* usage("Name one agent, or give the options of a list.")
  const isWhole = agent !== undefined || json || needsAll
  const query = hasQuery ? given : isWhole ? undefined : { limit: MAX_AGENT_PAGE }
  return {
    read: pageOf(agent, query),
    dataOf: (page: AgentPage) => (hasQuery ? page : page.agents),
    textOf: (page: AgentPage) => render(page, label, hasQuery)
  }
})

export const showAgents = Effect.fnUntraced(function* (query?: AgentQuery, agent?: string, needsAll?: boolean) {
  const { read, dataOf, textOf } = yield* viewOf(agent, query, needsAll)
  const page = yield* read
  yield* print(dataOf(page), () => textOf(page))
  return page.agents
})

export const status = Command.make(
  "status",
  {
    agent: optionalAgent,
    watch: toggle("watch", "Keep it up to date. With --json, print a line for each change"),
    check: toggle("check", "Exit with 5 unless every agent shown is alive"),
    search: optional(Flag.String("search"), "TEXT", "Only names that contain this text"),
    only: optional(Flag.Literals("only", agentFilters), "STATE", "Only those that are in this state"),
    sort: optional(Flag.Literals("sort", agentOrders), "ORDER", "By default by name"),
    limit: optional(Flag.Int("limit"), "N", "The size of a page. By default 100"),
    after: optional(Flag.String("after"), "NEXT", "Where the page before ended")
  },
  Effect.fnUntraced(
    function* ({ agent, watch, check, ...query }) {
      if (watch && check) return yield* usage("Give --watch or --check, not both.")
      if (watch) {
        const { read, dataOf, textOf } = yield* viewOf(agent, query)
        return yield* printOnChange(read, textOf, dataOf)
      }
      const statuses = yield* showAgents(query, agent, check)
      if (check && statuses.length === 0)
        return yield* new Failure({ exit: "unknown", message: "There is no agent to check." })
      const stopped = statuses.find((each) => each.state !== "alive" && (agent !== undefined || !isEndedRun(each)))
      if (check && stopped)
        return yield* new Failure({ exit: "check", message: `${inQuotes(stopped.agent)} is ${stopped.state}.` })
    },
    (command) => inStore(command)
  )
).pipe(Command.withDescription("Show each agent's state, and its spend against its budget"))
