import type * as Context from "effect/Context"
import * as Metric from "effect/Metric"
import type { GuardEvent } from "../../domain/events.ts"

const counter = (name: string, description: string) =>
  Metric.counter(`breakwater_${name}`, { description, incremental: true })

const sessions = counter("sessions_total", "Sessions that have ended, by outcome")
const steps = counter("steps_total", "Steps by state: blocked, started, completed, failed or interrupted")
const spentUsd = counter("spent_usd_total", "Dollars charged")
const tokens = counter("tokens_total", "Tokens charged")
const overruns = counter("overruns_total", "Charges that went past a limit")
const trips = counter("circuit_trips_total", "Times that a circuit has opened")
const decisions = counter("policy_decisions_total", "Tool calls that the policy has judged, by outcome and rule")
const alerts = counter("alerts_total", "Limits that reached their alert share")
const wouldStops = counter("shadow_stops_total", "Stops that shadow mode did not make, by reason")
const stepSeconds = Metric.histogram("breakwater_step_duration_seconds", {
  description: "How long started steps ran",
  boundaries: [0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 120, 300]
})

/** Names of steps and sessions are left out of the labels, since they can have any number of values. */
export const updateMetrics = (event: GuardEvent, context: Context.Context<never>): void => {
  const count = (metric: Metric.Counter<number>, labels: Record<string, string>, by = 1) =>
    Metric.withAttributes(metric, labels).updateUnsafe(by, context)

  if (event._tag.startsWith("Step")) {
    const reason = "reason" in event && event.reason ? { reason: event.reason } : {}
    count(steps, { state: event._tag.slice("Step".length).toLowerCase(), ...reason })
  }
  if ("chargedUsd" in event) {
    const model = event.model ? { model: event.model } : {}
    if (event.chargedUsd > 0) count(spentUsd, { ...model, confirmed: String(event.confirmed) }, event.chargedUsd)
    if (event.tokens > 0) count(tokens, model, event.tokens)
    if (event.overran) count(overruns, {})
  }
  if ("durationMillis" in event) stepSeconds.updateUnsafe(event.durationMillis / 1000, context)
  if (event._tag === "SessionFinished") count(sessions, { outcome: event.outcome })
  if (event._tag === "CircuitOpened") count(trips, { tripped_by: event.trippedBy })
  if (event._tag === "PolicyDecided") count(decisions, { outcome: event.outcome, rule: event.rule })
  if (event._tag === "WouldStop") count(wouldStops, { reason: event.reason })
  if (event._tag === "LimitAlert") count(alerts, { limit: event.limit })
}
