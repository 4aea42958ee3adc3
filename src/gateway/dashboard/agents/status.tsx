/** The pieces that show an agent's status. */
import { nearestLimitOf } from "../../../domain/fleet/limitsInUse.ts"
import { shownState } from "../../../domain/fleet/runs.ts"
import type { AgentStatus } from "../../../domain/fleet/status.ts"
import type { OutputOf } from "../../../protocol/routes.ts"
import { budgetOf, dollars, fromNow, now } from "../format.ts"
import { linkTo } from "../route.ts"
import { Badge, Text } from "../ui/components.tsx"

export type Rate = OutputOf<"rates">[number]

interface OfStatus {
  readonly status: AgentStatus
}

export const AgentLink = ({ name }: { readonly name: string }) => (
  <a class="name" href={linkTo("agent", { name })}>
    <Text>{name}</Text>
  </a>
)

export const stops = {
  requested: { short: "still running", long: "An operation is still running." },
  confirmed: { short: "stop confirmed", long: "Confirmed stopped." },
  unknown: { short: "stop not confirmed", long: "A process went silent, so the stop cannot be confirmed." }
}

export const State = ({ status, status: { kill } }: OfStatus) => (
  <>
    <Badge word={shownState(status)} />
    {kill && (
      <small class={kill.stop === "confirmed" ? "" : "warn"} title={stops[kill.stop].long}>
        {stops[kill.stop].short}
      </small>
    )}
  </>
)

export const Meter = ({ status }: OfStatus) => {
  const shares = nearestLimitOf(status)
  if (!shares) return null
  const percent = Math.floor(shares.spent * 100)
  const width = (share: number) => ({ width: `${Math.max(0, Math.min(1, share)) * 100}%` })
  return (
    <span class="meter">
      <span
        class={`track ${status.state === "killed" ? "off" : shares.spent >= 0.8 ? "near" : ""}`}
        role="img"
        aria-label={`${percent}% spent, ${Math.round(shares.held * 100)}% held`}
      >
        <span class="spent" style={width(shares.spent)} />
        <span class="held" style={width(Math.min(shares.held, 1 - shares.spent))} />
      </span>
      <span class="percent" aria-hidden="true">
        {percent}%
      </span>
    </span>
  )
}

/** A budget in shadow mode stops nothing, so its agent's state does not show that it is over. */
export const BudgetSummary = ({ status }: OfStatus) => (
  <>
    <span class="quiet">{budgetOf(status.budget)}</span> {status.budget.mode === "shadow" && <Badge word="shadow" />}{" "}
    {status.overShadowBudget && <Badge word="over budget" />}
    <Meter status={status} />
  </>
)

export const hourly = (rate: Rate | undefined): string => `${dollars(rate?.perHour.usd ?? 0)} / h`

const SOON_MILLIS = 3_600_000

export const RunsOut = ({ rate: { status, runsOutAt } }: { readonly rate: Rate }) => {
  if (shownState(status) !== "alive") return <small>now {shownState(status)}</small>
  if (runsOutAt === null) return <small>{nearestLimitOf(status) ? "within budget" : "no limit"}</small>
  const millis = Date.parse(runsOutAt) - now()
  return (
    <small class={millis < SOON_MILLIS ? "warn" : ""}>
      {millis < 5000 ? "at its limit" : `runs out ${fromNow(runsOutAt)}`}
    </small>
  )
}
