/** Formats agents for the terminal: a table of all agents, or the details of one. */
import { styleText } from "node:util"
import type { DefaultBudget } from "../../domain/fleet/defaults.ts"
import { describeLimits, nearestLimitOf } from "../../domain/fleet/limitsInUse.ts"
import { shownState } from "../../domain/fleet/runs.ts"
import type { AgentStatus, KillStatus } from "../../domain/fleet/status.ts"
import { formatUsd } from "../../domain/money.ts"
import { inQuotes, visible } from "../../domain/util/text.ts"
import { count, dollarsFor, plural, time } from "./format.ts"
import { fields, table } from "./table.ts"

const BAR_CELLS = 12

const colours = { alive: "green", exhausted: "yellow", killed: "red", ended: "dim" } as const

const stateOf = (status: AgentStatus): string => styleText(colours[shownState(status)], shownState(status))

const formatLimit = (limit: string, figure: number): string =>
  limit === "usd" ? formatUsd(figure) : plural(figure, limit === "tokens" ? "token" : "call")

export const budgetOf = ({ budget }: Pick<DefaultBudget, "budget">): string => {
  const limits = describeLimits([budget, ...budget.also], formatLimit).join(" and ") || "none"
  return budget.mode === "shadow" ? `${limits} (shadow)` : limits
}

const calendarOf = ({ budget: { timeZone, billingDay } }: Pick<DefaultBudget, "budget">): string =>
  `${timeZone}${billingDay === 1 ? "" : `, months from day ${billingDay}`}`

export const defaultsTable = (defaults: ReadonlyArray<DefaultBudget>): string =>
  table<DefaultBudget>(
    [
      { title: "PATTERN", cell: ({ pattern }) => visible(pattern) },
      { title: "BUDGET OF EACH", cell: budgetOf },
      { title: "CALENDAR", cell: calendarOf }
    ],
    defaults
  )

/** What is used of each further limit. */
const furtherOf = ({ budget, also }: AgentStatus) =>
  budget.also.map((limit, index) => {
    const { spentUsd, tokens, modelCalls, renewsAt } = also[index]!
    const used = { usd: spentUsd, tokens, modelCalls }
    const [text] = describeLimits(
      [limit],
      (name, max) => `${formatLimit(name, used[name])} of ${formatLimit(name, max)}`
    )
    return ["Also", `${text}${limit.rolling ? ", rolling" : renewsAt ? `, renews ${time(renewsAt)}` : ""}`] as const
  })

/** Draws a usage bar for the limit that is closest to being used up. */
const barOf = (status: AgentStatus): string => {
  const gauge = nearestLimitOf(status)
  if (!gauge) return ""
  const cells = (share: number) => (share >= 1 ? BAR_CELLS : Math.min(BAR_CELLS - 1, Math.ceil(share * BAR_CELLS)))
  const [spent, committed] = [cells(gauge.spent), cells(gauge.spent + gauge.held)]
  const colour = gauge.spent >= 1 ? "red" : gauge.spent >= 0.8 ? "yellow" : "green"
  const filled = styleText(colour, "█".repeat(spent) + "▒".repeat(committed - spent))
  const percent = Math.floor(Number((gauge.spent * 100).toFixed(6)))
  return `${filled}${styleText("dim", "·".repeat(BAR_CELLS - committed))} ${String(percent).padStart(3)}%`
}

export const stopOf = ({ stop }: KillStatus, running: number): string =>
  ({
    confirmed: "Confirmed stopped.",
    requested: `Stop requested: ${plural(running, "operation")} still running.`,
    unknown: "Stop not confirmed: a process went silent with work in flight."
  })[stop]

const killOf = (kill: KillStatus, running: number): string =>
  `${time(kill.at)}${kill.reason && `: ${inQuotes(kill.reason)}`}. ${stopOf(kill, running)}`

const exhaustionOf = (status: AgentStatus): string =>
  (nearestLimitOf(status)?.spent ?? 0) >= 1 ? "its budget is used up" : "a step needed more than is left"

const noteOn = (status: AgentStatus): string | undefined => {
  const { agent, kill, running } = status
  if (kill) return `${visible(agent)} was killed at ${killOf(kill, running)}`
  if (status.overShadowBudget) return `${visible(agent)} is over its budget, which is in shadow mode and stops nothing.`
  return shownState(status) === "exhausted" ? `${visible(agent)} is exhausted: ${exhaustionOf(status)}.` : undefined
}

export const agentsTable = (statuses: ReadonlyArray<AgentStatus>): string => {
  const money = (title: string, key: "spentUsd" | "heldUsd" | "unconfirmedUsd") => {
    const dollars = dollarsFor(statuses.map((status) => status[key]))
    return { title, cell: (status: AgentStatus) => dollars(status[key]), align: "right" as const }
  }
  const rows = table<AgentStatus>(
    [
      { title: "AGENT", cell: ({ agent }) => visible(agent) },
      { title: "STATE", cell: stateOf },
      money("SPENT", "spentUsd"),
      money("HELD", "heldUsd"),
      money("UNCONFIRMED", "unconfirmedUsd"),
      { title: "BUDGET", cell: budgetOf },
      { title: "USED", cell: barOf }
    ],
    statuses
  )
  const notes = statuses.flatMap((status) => noteOn(status) ?? [])
  return notes.length > 0 ? `${rows}\n\n${notes.join("\n")}` : rows
}

export const agentInFull = (status: AgentStatus): string => {
  const { agent, state, budget, kill, renewsAt, running, lastActiveAt } = status
  const unconfirmed = status.unconfirmedUsd > 0 ? `, of which ${formatUsd(status.unconfirmedUsd)} is unconfirmed` : ""
  const pairs: ReadonlyArray<readonly [string, string | null]> = [
    ["Killed", kill && killOf(kill, running)],
    ["Because", state === "exhausted" ? exhaustionOf(status) : null],
    ["Budget", `${budgetOf(status)}${budget.setBy === "operator" ? ", set by an operator" : ""}`],
    ["Default", status.defaultPattern && `from ${inQuotes(status.defaultPattern)}`],
    [
      "Shadow",
      budget.mode === "shadow"
        ? `${status.overShadowBudget ? "over budget, but " : ""}nothing is stopped until --mode enforce`
        : null
    ],
    ["Used", barOf(status)],
    ["Alerts at", barOf(status) && budget.alertAt.map((share) => `${Number((share * 100).toFixed(6))}%`).join(", ")],
    ["Renews", renewsAt && time(renewsAt)],
    ["Calendar", calendarOf(status) === "UTC" ? null : calendarOf(status)],
    ["Spent", `${formatUsd(status.spentUsd)}${unconfirmed}`],
    ...furtherOf(status),
    ["Held", `${formatUsd(status.heldUsd)}, with ${plural(running, "operation")} running`],
    ["Tokens", `${count(status.tokens)} in ${plural(status.modelCalls, "model call")}`],
    ["Ever spent", formatUsd(status.lifetimeUsd)],
    ["Last active", lastActiveAt ? time(lastActiveAt) : "never"]
  ]
  const heading = `${styleText("bold", visible(agent))} is ${stateOf(status)}`
  return `${heading}\n${fields(pairs.filter((pair): pair is [string, string] => Boolean(pair[1])))}`
}
