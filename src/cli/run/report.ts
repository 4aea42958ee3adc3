/** What a run says when it ends. */
import { styleText } from "node:util"
import { toUsd } from "../../domain/money.ts"
import type { Summary } from "../../domain/summary.ts"
import { inQuotes, visible } from "../../domain/util/text.ts"
import { count, dollarsFor, plural } from "../output/format.ts"
import { table } from "../output/table.ts"
import type { RunOptions } from "./options.ts"
import type { Stopped, RunTotals } from "./totals.ts"
import { AT_LIST_PRICES, formatDuration, formatLimit, type Wording } from "./wording.ts"

export interface Ending {
  readonly name: string
  readonly agent: string | undefined
  readonly exitCode: number
  /** As they were at the end. */
  readonly limits: RunOptions["limits"]
  readonly shadow: boolean
  readonly summary: Summary
}

const outcomes: Readonly<Record<string, string>> = {
  PolicyDenied: "denied",
  ApprovalRequired: "put to a person",
  ApprovalRejected: "rejected by a person",
  ApprovalExpired: "not approved in time"
}

const causes: Readonly<Record<string, string>> = {
  BudgetExceeded: "the cap",
  UnpricedModel: "a model with no known price",
  UnboundedCost: "a cost with no upper bound",
  DurationLimitExceeded: "--duration",
  StepLimitExceeded: "--steps",
  LoopDetected: "going round in circles"
}

const messageOf = ({ reason, tool, rule, shadow, latest }: Stopped, wording: Wording): string => {
  if (latest) return wording.explain(latest, { hasEnded: true })
  if (tool === undefined) return `Let through in spite of ${causes[reason] ?? reason}.`
  return `A call of ${inQuotes(tool)} ${shadow ? "would have been" : "was"} ${outcomes[reason]}, under the rule ${inQuotes(rule ?? "")}.`
}

export const reportOf = (
  { name, agent, exitCode, limits, shadow, summary }: Ending,
  totals: RunTotals,
  wording: Wording
) => ({
  run: name,
  agent: agent ?? null,
  exitCode,
  elapsedMillis: summary.elapsedMillis,
  shadow,
  subscription: wording.isSubscription,
  limits: {
    usd: limits.usd ?? null,
    tokens: limits.tokens ?? null,
    modelCalls: limits.modelCalls ?? null,
    steps: limits.steps ?? null,
    durationMillis: limits.duration ?? null
  },
  spentUsd: summary.spentUsd,
  unconfirmedUsd: summary.unconfirmedUsd,
  unpricedCalls: summary.unpriced,
  tokens: summary.tokens,
  modelCalls: summary.modelCalls,
  toolCalls: totals.toolCalls,
  models: [...totals.models]
    .map(([model = null, { calls, tokens, nanoUsd }]) => ({ model, calls, tokens, spentUsd: toUsd(nanoUsd) }))
    .toSorted((a, b) => b.spentUsd - a.spentUsd),
  stops: [...totals.stops.values()].map((stopped) => {
    const { latest: _, ...fields } = stopped
    return { ...fields, message: messageOf(stopped, wording) }
  })
})

export type Report = ReturnType<typeof reportOf>

const modelsTable = (models: Report["models"]): string => {
  const dollars = dollarsFor(models.map(({ spentUsd }) => spentUsd))
  return table<Report["models"][number]>(
    [
      { title: "MODEL", cell: ({ model }) => visible(model ?? "(other calls)") },
      { title: "CALLS", cell: ({ calls }) => count(calls), align: "right" },
      { title: "TOKENS", cell: ({ tokens }) => count(tokens), align: "right" },
      { title: "SPENT", cell: ({ spentUsd }) => dollars(spentUsd), align: "right" }
    ],
    models,
    process.stderr
  )
}

const caveatsOf = (report: Report, wording: Wording): ReadonlyArray<string | false> => {
  const unpriced = report.models.filter(({ model, tokens }) => model !== null && tokens > 0 && !wording.hasPrice(model))
  return [
    report.subscription && AT_LIST_PRICES,
    report.unconfirmedUsd > 0 &&
      `${formatLimit("usd", report.unconfirmedUsd)} of it is the worst case of calls whose real cost was never learnt.`,
    report.unpricedCalls > 0 && `The total leaves out ${plural(report.unpricedCalls, "call")} with no known price.`,
    ...unpriced.map(({ model }) => report.unpricedCalls > 0 && wording.price(model!)),
    report.models.length + report.stops.length === 0 &&
      "No model call came through the proxy. If the program made any, they went around it, and no limit applied to them."
  ]
}

export const render = (report: Report, wording: Wording): string => {
  const { run, spentUsd, limits, elapsedMillis, modelCalls, toolCalls, models, stops } = report
  const cap = limits.usd === null ? "" : ` of ${formatLimit("usd", limits.usd)}`
  const calls = `${plural(modelCalls, "model call")} and ${plural(toolCalls, "tool call")}`
  const stopLines = stops.map(({ reason, shadow, count: times, message }) => {
    const what = shadow ? "Shadow" : reason === "ApprovalRequired" ? "Asked" : "Stopped"
    const label = `${what}${times > 1 ? ` ${count(times)} times` : ""}:`
    return `${styleText("yellow", label, { stream: process.stderr })} ${message}`
  })
  const details = [models.length > 0 && modelsTable(models), ...stopLines, ...caveatsOf(report, wording)]
  return [
    `${run} spent ${formatLimit("usd", spentUsd)}${cap} in ${formatDuration(elapsedMillis)}, with ${calls}.`,
    ...details.flatMap((lines) => (lines ? lines.split("\n") : []))
  ].join("\n  ")
}
