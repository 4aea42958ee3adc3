/** Prometheus metrics: gauges read from the store, and counters of this gateway's requests and reported events. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Metric from "effect/Metric"
import * as PrometheusMetrics from "effect/observability/PrometheusMetrics"
import * as Record from "effect/Record"
import type { GuardEvent } from "../../domain/events.ts"
import type { AgentStatus } from "../../domain/fleet/status.ts"
import { BoundedMap } from "../../domain/util/boundedMap.ts"
import { approvalStore } from "../../layers/approvals/approvalStore.ts"
import { FleetParts } from "../../layers/fleet/parts.ts"
import { updateMetrics } from "../../layers/telemetry/metrics.ts"
import { Audit } from "../../services/Audit.ts"
import type { Census, FleetCount } from "../activity/census.ts"
import type { Handlers } from "./handler.ts"
import { inSlices } from "./inSlices.ts"

/** Limits cardinality. Label values come from clients, and each one is kept until the process exits. */
const MAX_LABEL_VALUES = 500
const REMEMBERED_BATCHES = 20_000
/** Half of the time that Prometheus gives a scrape by default. */
const PATIENCE_MILLIS = 5000

const gauge = (name: string, description: string) => Metric.gauge(`breakwater_${name}`, { description })

const ofAgents: ReadonlyArray<readonly [Metric.Gauge<number>, (status: AgentStatus) => number | null]> = [
  [gauge("agent_spent_usd", "Dollars spent in the budget's window"), ({ spentUsd }) => spentUsd],
  [gauge("agent_held_usd", "Dollars held for steps in flight"), ({ heldUsd }) => heldUsd],
  [gauge("agent_budget_usd", "The dollar limit"), ({ budget }) => budget.usd],
  [gauge("agent_killed", "1 while it is killed"), ({ state }) => Number(state === "killed")],
  [gauge("agent_exhausted", "1 while its budget is exhausted"), ({ state }) => Number(state === "exhausted")],
  [gauge("agent_shadow", "1 while its budget is in shadow mode"), ({ budget }) => Number(budget.mode === "shadow")],
  [
    gauge("agent_over_shadow_budget", "1 while it has spent more than a budget in shadow mode"),
    ({ overShadowBudget }) => Number(overShadowBudget)
  ]
]
const ofFleet = {
  accounts: gauge("accounts", "Agents and shared accounts"),
  running: gauge("accounts_running", "Accounts with operations in flight"),
  killed: gauge("accounts_killed", "Accounts that are killed"),
  exhausted: gauge("accounts_exhausted", "Accounts whose budget is exhausted")
}
const pending = gauge("approvals_pending", "Tool calls that wait for a person")
const receipts = gauge("receipts", "Receipts in the log")
const requests = Metric.counter("breakwater_gateway_requests_total", {
  description: "Requests, by route and status",
  incremental: true
})
const dropped = Metric.counter("breakwater_events_dropped_total", {
  description: "Events that clients could not deliver",
  incremental: true
})

const newRegistry = () => Context.make(Metric.MetricRegistry, new Map())

const formatted = new WeakMap<FleetCount, string>()

const textOf = Effect.fnUntraced(function* (count: FleetCount) {
  if (formatted.has(count)) return formatted.get(count)!
  const gauges = newRegistry()
  for (const [name, metric] of Record.toEntries(ofFleet)) metric.updateUnsafe(count.overview[name], gauges)
  const record = (status: AgentStatus) => {
    for (const [metric, valueOf] of ofAgents) {
      const value = valueOf(status)
      if (value !== null) Metric.withAttributes(metric, { agent: status.agent }).updateUnsafe(value, gauges)
    }
  }
  yield* inSlices(count.leaders, (statuses) => statuses.forEach(record), 100)
  formatted.set(count, PrometheusMetrics.formatUnsafe(gauges))
  return formatted.get(count)!
})

export const makeMetrics = (census: Census) => {
  const counts = newRegistry()
  const batches = new BoundedMap<string, true>(REMEMBERED_BATCHES)
  const labels = new Set<string>()
  const byRoute = new Map<string, Metric.Counter<number>>()

  const bounded = (event: GuardEvent): GuardEvent => {
    const fields: Record<string, unknown> = { ...event }
    for (const name of ["model", "reason", "rule", "trippedBy"]) {
      if (typeof fields[name] !== "string") continue
      const value = fields[name].slice(0, 200)
      if (labels.size < MAX_LABEL_VALUES) labels.add(value)
      fields[name] = labels.has(value) ? value : "other"
    }
    return fields as GuardEvent
  }

  const isCountable = (event: GuardEvent) =>
    Object.values(event).every((value) => typeof value !== "number" || (value >= 0 && value < 2 ** 53))

  const handlers: Handlers<"events" | "metrics"> = {
    events: ({ id, events }, key) =>
      Effect.sync(() => {
        if (batches.has(key.id + id)) return {}
        batches.set(key.id + id, true)
        for (const event of events.filter(isCountable)) {
          if (event._tag === "EventsDropped") dropped.updateUnsafe(event.count, counts)
          else updateMetrics(bounded(event), counts)
        }
        return {}
      }),
    metrics: Effect.fnUntraced(function* () {
      const gauges = newRegistry()
      pending.updateUnsafe((yield* approvalStore(yield* FleetParts).waiting).length, gauges)
      receipts.updateUnsafe((yield* Audit.use((audit) => audit.state())).size, gauges)
      const count = yield* census(PATIENCE_MILLIS)
      return (
        (count ? yield* textOf(count) : "") +
        [gauges, counts].map((registry) => PrometheusMetrics.formatUnsafe(registry)).join("")
      )
    })
  }

  const countRequest = (route: string, status: number): void => {
    const name = `${route} ${status}`
    if (!byRoute.has(name)) byRoute.set(name, Metric.withAttributes(requests, { route, status: String(status) }))
    byRoute.get(name)!.updateUnsafe(1, counts)
  }

  return { handlers, countRequest }
}
