import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import * as Fleet from "../../adapters/Fleet.ts"
import { type AgentStatus, isEndedRun } from "../../domain/fleet/status.ts"
import { quote } from "../../domain/util/text.ts"
import { Failure, usage } from "../exit.ts"
import { agentsTable } from "../output/agents.ts"
import { printOnChange } from "../output/watch.ts"
import { inStore, optionalAgent, print, storeLabel, toggle } from "../root.ts"

const statusesOf = Effect.fnUntraced(function* (agent: string | undefined) {
  return agent === undefined ? yield* Fleet.status : [yield* Fleet.statusOf(agent)]
})

const render = (statuses: ReadonlyArray<AgentStatus>, label: string): string =>
  statuses.length > 0
    ? agentsTable(statuses)
    : `No agents in ${label} yet.\nOne appears with \`breakwater run\`, or when a session names it: shield.session({ agent: "researcher" }, …)`

export const showAgents = Effect.fnUntraced(function* (agent: string | undefined) {
  const [statuses, label] = [yield* statusesOf(agent), yield* storeLabel]
  yield* print(statuses, () => render(statuses, label))
  return statuses
})

export const status = Command.make(
  "status",
  {
    agent: optionalAgent,
    watch: toggle("watch", "Keep it up to date. With --json, print a line for each change"),
    check: toggle("check", "Exit with 5 unless every agent shown is alive")
  },
  Effect.fnUntraced(
    function* ({ agent, watch, check }) {
      if (watch && check) return yield* usage("Give --watch or --check, not both.")
      const label = yield* storeLabel
      if (watch) return yield* printOnChange(statusesOf(agent), (statuses) => render(statuses, label))
      const statuses = yield* showAgents(agent)
      if (check && statuses.length === 0)
        return yield* new Failure({ exit: "unknown", message: "There is no agent to check." })
      const stopped = statuses.find((each) => each.state !== "alive" && (agent !== undefined || !isEndedRun(each)))
      if (check && stopped)
        return yield* new Failure({ exit: "check", message: `${quote(stopped.agent)} is ${stopped.state}.` })
    },
    (command) => inStore(command)
  )
).pipe(Command.withDescription("Show each agent's state, and its spend against its budget"))
