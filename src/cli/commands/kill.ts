import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import * as Fleet from "../../adapters/Fleet.ts"
import { DEFAULT_AGENT_PAGE } from "../../domain/fleet/agentPage.ts"
import type { AgentStatus } from "../../domain/fleet/status.ts"
import { inQuotes } from "../../domain/util/text.ts"
import { Failure, usage } from "../exit.ts"
import { optional, optionalAgent, toggle } from "../flags.ts"
import { stopOf } from "../output/agents.ts"
import { plural } from "../output/format.ts"
import { print, storeLabel } from "../root.ts"
import { inStore } from "../store.ts"

const DEFAULT_WAIT_SECONDS = 1

const isStopping = ({ kill }: AgentStatus): boolean => kill?.stop === "requested"

/** Polls until the stop is confirmed. The kill is already committed, so errors and timeouts here are ignored. */
const awaitStop = Effect.fnUntraced(function* <E, R>(
  killed: ReadonlyArray<AgentStatus>,
  read: Effect.Effect<ReadonlyArray<AgentStatus>, E, R>,
  seconds: number
) {
  let latest = killed
  const poll = Effect.gen(function* () {
    while (latest.some(isStopping)) latest = yield* Effect.delay(read, "50 millis")
  })
  yield* Effect.ignore(Effect.timeout(poll, seconds * 1000))
  return latest
})

const stopLine = ({ kill, running }: AgentStatus): string =>
  kill ? stopOf(kill, running) : "It has since been revived."

const killOne = Effect.fnUntraced(function* (agent: string, reason: string | undefined, seconds: number) {
  // Fail on an unknown name. Otherwise a typo would kill a new agent and leave the real one running.
  const before = yield* Fleet.statusOf(agent)
  const [status] = yield* awaitStop([yield* Fleet.kill(agent, reason)], Effect.all([Fleet.statusOf(agent)]), seconds)
  yield* print(
    status,
    () => `${before.kill ? `${inQuotes(agent)} was already killed` : `Killed ${inQuotes(agent)}`}. ${stopLine(status!)}`
  )
})

const stopLines = (open: ReadonlyArray<AgentStatus> | undefined): Array<string> => {
  if (!open) return ["The store did not say whether they have stopped."]
  if (open.length === 0) return ["Confirmed stopped."]
  const more = open.length < DEFAULT_AGENT_PAGE ? [] : ["For the rest: breakwater status --only running"]
  return [...open.map((status) => `${inQuotes(status.agent)}: ${stopLine(status)}`), ...more]
}

const killEvery = Effect.fnUntraced(function* (reason: string | undefined, seconds: number) {
  const label = yield* storeLabel
  // An empty store is probably the wrong store, and the real agents would keep running.
  const isEmpty = Effect.map(Fleet.agents({ limit: 1 }), ({ agents }) => agents.length === 0)
  // A look that fails must not prevent the kill.
  if (yield* Effect.orElseSucceed(isEmpty, () => false))
    return yield* new Failure({
      exit: "unknown",
      message: `There are no agents in ${label}, so nothing was killed.`
    })
  const first = yield* Fleet.killAll(reason)
  const stopping = Effect.map(Fleet.agents({ only: "running" }), ({ agents }) => agents)
  const seen = yield* Effect.orElseSucceed(stopping, () => undefined)
  const open = seen && (yield* awaitStop(seen, stopping, seconds))
  const statuses = yield* Effect.orElseSucceed(
    Effect.map(Fleet.agents(), ({ agents }) => agents),
    () => first
  )
  const killed = statuses.length < DEFAULT_AGENT_PAGE ? plural(statuses.length, "agent") : "every agent"
  yield* print(statuses, () =>
    [`Killed ${killed} in ${label}, and any new one until \`breakwater revive --all\`.`, ...stopLines(open)].join("\n")
  )
})

export const kill = Command.make(
  "kill",
  {
    agent: optionalAgent,
    all: toggle("all", "Kill every agent, and each new one, until `revive --all`"),
    reason: optional(Flag.String("reason"), "TEXT", "Why. It is shown in the status and in the agent's error"),
    wait: optional(Flag.Finite("wait"), "SECONDS", "How long to wait for the stop to be confirmed. By default 1")
  },
  ({ agent, all, reason, wait = DEFAULT_WAIT_SECONDS }) =>
    inStore(
      Effect.gen(function* () {
        if (all === (agent !== undefined)) return yield* usage("Name one agent, or give --all.")
        yield* agent === undefined ? killEvery(reason, wait) : killOne(agent, reason, wait)
      })
    )
).pipe(
  Command.withDescription("Block an agent's steps and cut off those in flight, on every machine"),
  Command.withExamples([{ command: 'breakwater kill researcher --reason "stuck in a loop"' }])
)
