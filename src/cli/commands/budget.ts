import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Fleet from "../../adapters/Fleet.ts"
import { budgetModes } from "../../domain/fleet/options.ts"
import type { AgentStatus } from "../../domain/fleet/status.ts"
import { periods } from "../../domain/fleet/window.ts"
import { quote } from "../../domain/util/text.ts"
import { usage } from "../exit.ts"
import { agentInFull } from "../output/agents.ts"
import { agentArgument as agent, decimal, inStore, optional, optionalAgent, print, timeZoneFlag } from "../root.ts"
import { showAgents } from "./status.ts"

const amount = (name: string) => Flag.filterMap(Flag.String(name), decimal, () => "a number such as 2.50 or -0.75")

const limit = (name: string) =>
  Flag.filterMap(
    Flag.String(name),
    (text) => (text.toLowerCase() === "none" ? Option.some(Infinity) : decimal(text)),
    () => 'a number such as 1500 or 2.50, or "none"'
  )

const shares = Flag.filterMap(
  Flag.String("alert-at"),
  (text) =>
    Option.all(
      text.toLowerCase() === "none"
        ? []
        : text.split(",").map((share) => Option.filter(decimal(share.trim()), (n) => n > 0 && n <= 1))
    ),
  () => 'shares of up to 1, such as 0.5,0.8, or "none"'
)

const shown = <E, R>(change: Effect.Effect<AgentStatus, E, R>, heading = "") =>
  Effect.flatMap(change, (status) => print(status, () => heading + agentInFull(status)))

const isEmpty = (options: object): boolean => Object.values(options).every((value) => value === undefined)

const set = Command.make(
  "set",
  {
    agent,
    usd: optional(limit("usd"), "N", 'The limit in dollars, or "none"'),
    tokens: optional(limit("tokens"), "N", 'The limit in tokens, or "none"'),
    modelCalls: optional(limit("model-calls"), "N", 'The limit in model calls, or "none"'),
    per: optional(Flag.Literals("per", periods), "PERIOD", "The window. A new agent's is life"),
    timeZone: optional(timeZoneFlag, "ZONE", "Whose calendar the window follows. A new agent's is UTC"),
    alertAt: optional(shares, "SHARES", 'The shares of each limit that raise an alert, such as 0.5,0.8, or "none"'),
    mode: optional(
      Flag.Literals("mode", budgetModes),
      "MODE",
      "In shadow it meters and alerts, and stops nothing. A new agent's is enforce"
    )
  },
  ({ agent, ...options }) =>
    inStore(
      Effect.gen(function* () {
        if (isEmpty(options)) return yield* usage("Say what to set, such as --usd 20.")
        const isNew = yield* Effect.catchTag(Effect.as(Fleet.statusOf(agent), false), "UnknownAgent", () =>
          Effect.succeed(true)
        )
        yield* shown(Fleet.setBudget(agent, options), isNew ? `Added ${quote(agent)}, which is a new name.\n` : "")
      })
    )
).pipe(
  Command.withShortDescription("Set a budget, adding the agent if it is new"),
  Command.withDescription(
    "Set a budget, adding the agent if it is new. What is left out stays, and no program's start undoes it"
  ),
  Command.withExamples([{ command: "breakwater budget set researcher --usd 20 --per day --time-zone Europe/Paris" }])
)

const show = Command.make("show", { agent: optionalAgent }, ({ agent }) =>
  inStore(
    Effect.gen(function* () {
      yield* agent === undefined ? showAgents() : shown(Fleet.statusOf(agent))
    })
  )
).pipe(Command.withDescription("Show a budget in full, or all of them in brief"))

const reset = Command.make("reset", { agent }, ({ agent }) => inStore(shown(Fleet.resetSpend(agent)))).pipe(
  Command.withDescription("Count the current window from zero again. Reports keep the history")
)

const adjust = Command.make(
  "adjust",
  {
    agent,
    spentUsd: optional(amount("spent"), "USD", "Add this to what is spent. A negative amount is a refund"),
    limitUsd: optional(amount("limit"), "USD", "Add this to the dollar limit")
  },
  ({ agent, ...adjustment }) =>
    inStore(
      Effect.gen(function* () {
        if (isEmpty(adjustment)) return yield* usage("Give --spent or --limit.")
        yield* shown(Fleet.adjust(agent, adjustment))
      })
    )
).pipe(
  Command.withDescription("Correct the spend, or move the limit, by an amount"),
  Command.withExamples([{ command: "breakwater budget adjust researcher --spent -0.75" }])
)

const restore = Command.make("restore", { agent }, ({ agent }) => inStore(shown(Fleet.restoreBudget(agent)))).pipe(
  Command.withDescription("Go back to the budget that the program registers")
)

export const budget = Command.make("budget").pipe(
  Command.withDescription("Set, show, reset or adjust a budget"),
  Command.withSubcommands([set, show, reset, adjust, restore])
)
