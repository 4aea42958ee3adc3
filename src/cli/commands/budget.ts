import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Flag from "effect/cli/Flag"
import * as Effect from "effect/Effect"
import * as Fleet from "../../adapters/Fleet.ts"
import type { DefaultBudget } from "../../domain/fleet/defaults.ts"
import type { AgentStatus } from "../../domain/fleet/status.ts"
import { inQuotes } from "../../domain/util/text.ts"
import { budgetFlags } from "../budgetFlags.ts"
import { usage } from "../exit.ts"
import { agentArgument as agent, decimal, optional, optionalAgent, toggle } from "../flags.ts"
import { agentInFull, defaultsTable } from "../output/agents.ts"
import { print } from "../root.ts"
import { inStore } from "../store.ts"
import { showAgents } from "./status.ts"

const amount = (name: string) => Flag.filterMap(Flag.String(name), decimal, () => "a number such as 2.50 or -0.75")

const shown = <E, R>(change: Effect.Effect<AgentStatus, E, R>, heading = "") =>
  Effect.flatMap(change, (status) => print(status, () => heading + agentInFull(status)))

const isEmpty = (options: object): boolean => Object.values(options).every((value) => value === undefined)

const isNew = (agent: string) =>
  Effect.catchTag(Effect.as(Fleet.statusOf(agent), false), "UnknownAgent", () => Effect.succeed(true))

const set = Command.make("set", { agent, ...budgetFlags }, ({ agent, ...options }) =>
  inStore(
    Effect.gen(function* () {
      if (isEmpty(options)) return yield* usage("Say what to set, such as --usd 20.")
      if (agent.endsWith("*") && (yield* isNew(agent)))
        return yield* usage(
          "That looks like a pattern. To give each name that matches it a budget, use `budget default`."
        )
      const isAdded = yield* isNew(agent)
      yield* shown(Fleet.setBudget(agent, options), isAdded ? `Added ${inQuotes(agent)}, which is a new name.\n` : "")
    })
  )
).pipe(
  Command.withShortDescription("Set a budget, adding the agent if it is new"),
  Command.withDescription(
    "Set a budget, adding the agent if it is new. What is left out stays, and no program's start undoes it"
  ),
  Command.withExamples([
    { command: "breakwater budget set researcher --usd 20 --per day --time-zone Europe/Paris" },
    { command: 'breakwater budget set customer:42 --usd 50 --per month --billing-day 15 --also "5 usd per day"' }
  ])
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
  Command.withDescription("Go back to the budget that the program registers, or to the default")
)

const shownDefaults = <E, R>(defaults: Effect.Effect<ReadonlyArray<DefaultBudget>, E, R>) =>
  Effect.flatMap(defaults, (all) =>
    print(all, () => (all.length > 0 ? defaultsTable(all) : "There are no default budgets."))
  )

const byDefault = Command.make(
  "default",
  {
    pattern: Argument.String("pattern").pipe(
      Argument.withDescription('The start of a name and then *, such as "customer:*". Without it, all are listed'),
      Argument.withDefault(undefined)
    ),
    ...budgetFlags,
    remove: toggle("remove", "Remove this pattern's default")
  },
  ({ pattern, remove, ...options }) =>
    inStore(
      Effect.gen(function* () {
        if (!remove && isEmpty(options)) return yield* shownDefaults(Fleet.defaultBudgets)
        if (pattern === undefined) return yield* usage('Give a pattern, such as "customer:*".')
        if (remove && !isEmpty(options)) return yield* usage("Give either --remove or a budget.")
        yield* shownDefaults(remove ? Fleet.removeDefaultBudget(pattern) : Fleet.setDefaultBudget(pattern, options))
      })
    )
).pipe(
  Command.withDescription("Set, list or remove the budgets of names that have none of their own"),
  Command.withExamples([{ command: 'breakwater budget default "customer:*" --usd 10 --per month' }])
)

export const budget = Command.make("budget").pipe(
  Command.withDescription("Set, show, reset or adjust a budget"),
  Command.withSubcommands([set, show, reset, adjust, restore, byDefault])
)
