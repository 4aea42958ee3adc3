/** The page of one agent or shared account. */
import { shownState } from "../../../domain/fleet/runs.ts"
import type { AgentStatus } from "../../../domain/fleet/status.ts"
import { call } from "../api.ts"
import { count, dollars, fromNow, limitsOf } from "../format.ts"
import { Stops } from "../receipts/Stops.tsx"
import { linkTo } from "../route.ts"
import { RecentSpend, useSpend } from "../spend/RecentSpend.tsx"
import { Ago, Badge, Card, Pending, Stat, Text } from "../ui/components.tsx"
import { usePolling } from "../ui/hooks.ts"
import { AgentActions, type OpenDialog, useActionDialog } from "./AgentActions.tsx"
import { hourly, Meter, RunsOut, stops } from "./status.tsx"

const Budget = ({
  status,
  openDialog
}: {
  readonly status: AgentStatus
  readonly openDialog: OpenDialog | undefined
}) => {
  const { budget, defaultPattern } = status
  const windows = [status, ...status.also].map((used, index) => ({ used, limits: [budget, ...budget.also][index]! }))
  const source =
    budget.setBy === "operator" ? "Set by an operator" : defaultPattern && `The default of ${defaultPattern}`
  return (
    <Card title="Budget">
      <ul class="ranking">
        {windows.map(({ used, limits }, index) => (
          <li key={index} hidden={!limitsOf(limits) && windows.length > 1}>
            <strong>{limitsOf(limits) || "No budget"}</strong>
            <small>
              {dollars(used.spentUsd)} spent{limits.per && used.renewsAt && `, renews ${fromNow(used.renewsAt)}`}
            </small>
            <Meter
              status={{ ...status, ...used, budget: { ...budget, ...limits, per: budget.per, also: [] }, also: [] }}
            />
          </li>
        ))}
      </ul>
      <p class="quiet">
        <Text>{[source, budget.timeZone].filter(Boolean).join(" · ")}</Text>
      </p>
      {openDialog && (
        <p class="tools last">
          <button onClick={() => openDialog("reset", status)}>Reset</button>
          {budget.setBy === "operator" && <button onClick={() => openDialog("restore", status)}>Restore</button>}
          <button class="danger" onClick={() => openDialog("remove", status)}>
            Remove
          </button>
        </p>
      )}
    </Card>
  )
}

export const Agent = ({ name, isAdmin }: { readonly name: string; readonly isAdmin: boolean }) => {
  const query = usePolling(() => call("agent", { agent: name }), name, 1000)
  const rates = usePolling(() => call("rates", { accounts: [name] }), name, 2000)
  const [today, { openDialog, dialog }] = [useSpend(name, 1500), useActionDialog()]
  const [status, rate] = [query.value, rates.value?.[0]]
  if (!status) return <Pending query={query} />

  const { kill, unconfirmedUsd, running } = status
  return (
    <>
      <header class="title">
        <h1>
          <Text>{name}</Text>
        </h1>
        <Badge word={shownState(status)} />
        <span class="actions push">
          <a class="button" href={linkTo("spend", { account: name, by: "model" })}>
            Report
          </a>
          <a class="button" href={linkTo("receipts", { agent: name })}>
            Receipts
          </a>
          {isAdmin && <AgentActions status={status} openDialog={openDialog} />}
        </span>
      </header>
      <Pending query={query} />
      {kill && (
        <p class="banner bad" role="status">
          Killed <Ago at={kill.at} />
          {kill.reason && <Text>{`: “${kill.reason}”`}</Text>}. {stops[kill.stop].long}
        </p>
      )}
      {status.budget.mode === "shadow" && (
        <p class={`banner ${status.overShadowBudget ? "warn" : ""}`} role="status">
          {status.overShadowBudget ? "It is over its budget, which" : "Its budget"} is in shadow mode and stops nothing.
        </p>
      )}
      <dl class="stats">
        <Stat
          label="Spent"
          value={dollars(status.spentUsd)}
          note={
            unconfirmedUsd > 0
              ? `${dollars(unconfirmedUsd)} of it unconfirmed`
              : `${dollars(status.lifetimeUsd)} in all time`
          }
        />
        <Stat
          label="Rate"
          value={rates.error ? "Unknown" : rates.value && hourly(rate)}
          note={rate ? <RunsOut rate={rate} /> : rates.value && "in the last 5 minutes"}
        />
        <Stat
          label="Held"
          value={dollars(status.heldUsd)}
          note={`for ${count(running)} ${running === 1 ? "step" : "steps"} in flight`}
        />
        <Stat label="Model calls" value={count(status.modelCalls)} note={`${count(status.tokens)} tokens`} />
      </dl>
      <RecentSpend account={name} today={today} />
      <div class="split">
        <Stops account={name} />
        <div class="side">
          <Budget status={status} openDialog={isAdmin ? openDialog : undefined} />
        </div>
      </div>
      {dialog}
    </>
  )
}
