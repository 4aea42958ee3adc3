import { styleText } from "node:util"
import * as Command from "effect/cli/Command"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import * as Fleet from "../../adapters/Fleet.ts"
import type { AgentStatus } from "../../domain/fleet/status.ts"
import { quote } from "../../domain/text.ts"
import { Failure, usage } from "../exit.ts"
import { agentsTable } from "../output/agents.ts"
import { inStore, optionalAgent, print, root, storeLabel, toggle, toJson } from "../root.ts"

const CLEAR_SCREEN = "\u001B[H\u001B[J"

const statusesOf = Effect.fnUntraced(function* (agent: string | undefined) {
  return agent === undefined ? yield* Fleet.status : [yield* Fleet.statusOf(agent)]
})

const render = (statuses: ReadonlyArray<AgentStatus>, label: string): string =>
  statuses.length > 0
    ? agentsTable(statuses)
    : `No agents in ${label} yet.\nOne appears when a session names it: shield.session({ agent: "researcher" }, …)`

export const showAgents = Effect.fnUntraced(function* (agent: string | undefined) {
  const [statuses, label] = [yield* statusesOf(agent), yield* storeLabel]
  yield* print(statuses, () => render(statuses, label))
  return statuses
})

/** On a terminal it redraws. Elsewhere it prints again only when something has changed. An outage does not end it. */
const watchAgents = Effect.fnUntraced(function* (agent: string | undefined) {
  const [{ json }, label] = [yield* root, yield* storeLabel]
  const isScreen = process.stdout.isTTY && !json
  let shown: string | undefined

  const show = (text: string, write: typeof Console.log) => {
    if (text === shown) return Effect.void
    shown = text
    if (!isScreen) return write(json ? text : `${text}\n`)
    const lines = text.split("\n")
    const fitting = lines.slice(0, Math.max(1, (process.stdout.rows || Infinity) - 3))
    const cut = lines.length > fitting.length ? `${lines.length - fitting.length} more lines. ` : ""
    return Console.log(
      `${CLEAR_SCREEN}${fitting.join("\n")}\n\n${styleText("dim", `${cut}Watching ${label}. Ctrl-C ends it.`)}`
    )
  }

  const look = statusesOf(agent).pipe(
    Effect.flatMap((statuses) => show(json ? toJson(statuses) : render(statuses, label), Console.log)),
    Effect.catchTag("GuardUnavailable", (error) =>
      shown === undefined ? Effect.fail(error) : show(error.detail, Console.error)
    )
  )
  const readerLeft = Effect.callback<void>((resume) => void process.stdout.once("error", () => resume(Effect.void)))
  yield* Effect.raceFirst(readerLeft, Effect.repeat(look, Schedule.spaced("500 millis")))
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
      if (watch) return yield* watchAgents(agent)
      const statuses = yield* showAgents(agent)
      if (check && statuses.length === 0)
        return yield* new Failure({ exit: "unknownAgent", message: "There is no agent to check." })
      const stopped = statuses.find(({ state }) => state !== "alive")
      if (check && stopped)
        return yield* new Failure({ exit: "check", message: `${quote(stopped.agent)} is ${stopped.state}.` })
    },
    (command) => inStore(command)
  )
).pipe(Command.withDescription("Show each agent's state, and its spend against its budget"))
