/** Agents, their budgets and their kill switch. */
import * as Effect from "effect/Effect"
import * as Fleet from "../../adapters/Fleet.ts"
import { mayUse } from "../../domain/access/key.ts"
import { checkAgentQuery } from "../../domain/fleet/agentPage.ts"
import { Loosened, StaleVersion } from "../../domain/fleet/operations.ts"
import { checkBudget, checkPattern } from "../../domain/fleet/options.ts"
import { isRunName } from "../../domain/fleet/runs.ts"
import { agentPage, everyStatus } from "../../layers/fleet/agentPages.ts"
import { FleetParts } from "../../layers/fleet/parts.ts"
import { fromBudget } from "../../protocol/amounts.ts"
import { refused } from "../../protocol/problems.ts"
import { Accounts } from "../../services/Accounts.ts"
import { type Handlers, authorize } from "./handler.ts"

const notOwnAgent = refused("Forbidden", "An agent's key can change only its own agent.")

const loosened = refused(
  "Forbidden",
  "An agent's key cannot raise or drop a limit, change its window, put off its alerts or put it in shadow mode."
)

const stale = refused("Conflict", "The budget has changed since you read it, so nothing was changed. Read it again.")

const checked = (given: Parameters<typeof fromBudget>[0]) => {
  const budget = fromBudget(given)
  checkBudget(budget)
  return budget
}

const changing = <A, E>(change: (accounts: Accounts["Service"]) => Effect.Effect<A, E>) =>
  Effect.catchDefect(Accounts.use(change), (defect) =>
    defect instanceof Loosened ? loosened : defect instanceof StaleVersion ? stale : Effect.die(defect)
  )

export const agentHandlers: Handlers<
  | "agents"
  | "agentPage"
  | "agent"
  | "isAlive"
  | "register"
  | "kill"
  | "revive"
  | "killAll"
  | "reviveAll"
  | "remove"
  | "setBudget"
  | "defaults"
  | "setDefault"
  | "removeDefault"
  | "restoreBudget"
  | "resetSpend"
  | "adjust"
> = {
  agents: (_, key) => FleetParts.use((parts) => everyStatus(parts, (agent) => mayUse(key, agent))),
  agentPage: Effect.fnUntraced(function* (query, key) {
    checkAgentQuery(query)
    return yield* agentPage(yield* FleetParts, query, (agent) => mayUse(key, agent))
  }),
  agent: ({ agent }, key) => Effect.andThen(authorize(key, agent), Fleet.statusOf(agent)),
  isAlive: ({ agent }, key) =>
    Effect.andThen(
      authorize(key, agent),
      Effect.map(Fleet.isAlive(agent), (alive) => ({ alive }))
    ),
  register: ({ agent, budget }, key) =>
    agent === (key.agent ?? agent) || (isRunName(agent) && mayUse(key, agent))
      ? changing((accounts) => accounts.register(agent, checked(budget), { mayLoosen: key.role === "admin" }))
      : Effect.fail(notOwnAgent),
  kill: ({ agent, reason }, key) =>
    agent === (key.agent ?? agent) ? Fleet.kill(agent, reason) : Effect.fail(notOwnAgent),
  revive: ({ agent }) => Fleet.revive(agent),
  killAll: ({ reason }) => Fleet.killAll(reason),
  reviveAll: () => Fleet.reviveAll,
  remove: ({ agent }) => Fleet.remove(agent),
  setBudget: ({ agent, budget, ifVersion }) =>
    changing((accounts) => accounts.setBudget(agent, checked(budget), { ifVersion })),
  defaults: () => Fleet.defaultBudgets,
  setDefault: ({ pattern, budget, ifVersion }) =>
    changing((accounts) => {
      checkPattern(pattern)
      return accounts.setDefault(pattern, checked(budget), { ifVersion })
    }),
  removeDefault: ({ pattern, ifVersion }) => changing((accounts) => accounts.setDefault(pattern, null, { ifVersion })),
  restoreBudget: ({ agent }) => Fleet.restoreBudget(agent),
  resetSpend: ({ agent }) => Fleet.resetSpend(agent),
  adjust: ({ agent, ...adjustment }) => Fleet.adjust(agent, adjustment)
}
