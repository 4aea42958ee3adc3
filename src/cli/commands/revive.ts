import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import * as Fleet from "../../adapters/Fleet.ts"
import { DEFAULT_AGENT_PAGE } from "../../domain/fleet/agentPage.ts"
import { inQuotes, shellWord } from "../../domain/util/text.ts"
import { usage } from "../exit.ts"
import { optionalAgent, toggle } from "../flags.ts"
import { print } from "../root.ts"
import { inStore } from "../store.ts"

const reviveOne = Effect.fnUntraced(function* (agent: string) {
  const before = yield* Fleet.statusOf(agent)
  const status = yield* Fleet.revive(agent)
  const done = before.kill ? `Revived ${inQuotes(agent)}.` : `${inQuotes(agent)} was not killed.`
  const exhausted = ` Its budget is exhausted: see \`breakwater budget show ${shellWord(agent)}\`.`
  yield* print(status, () => (status.state === "exhausted" ? done + exhausted : done))
})

const reviveEvery = Effect.flatMap(Fleet.reviveAll, (statuses) => {
  const killed = statuses.filter(({ kill }) => kill).map(({ agent }) => inQuotes(agent))
  const ofAll = killed.length > 0 ? ` Still killed, by name: ${killed.join(", ")}.` : " No agent is killed."
  const rest =
    statuses.length < DEFAULT_AGENT_PAGE
      ? ofAll
      : " For those that were killed by name: breakwater status --only killed"
  return print(statuses, () => `No kill-all is in force now.${rest}`)
})

export const revive = Command.make(
  "revive",
  { agent: optionalAgent, all: toggle("all", "Lift `kill --all`. Agents that were killed by name stay killed") },
  ({ agent, all }) =>
    inStore(
      Effect.gen(function* () {
        if (all === (agent !== undefined)) return yield* usage("Name one agent, or give --all.")
        yield* agent === undefined ? reviveEvery : reviveOne(agent)
      })
    )
).pipe(Command.withDescription("Let a killed agent work again"))
