import { shownState } from "../../domain/fleet/runs.ts"
import { AgentActions, useActionDialog } from "./AgentActions.tsx"
import { call } from "./api.ts"
import { Badge, Card, Empty, Meter, Stat } from "./components.tsx"
import { budgetOf, count, dollars, fromNow, visible } from "./format.ts"
import { linkTo, useQuery } from "./hooks.ts"
import type { Live } from "./live.ts"
import { Spend, useSpend } from "./Spend.tsx"
import { Stops } from "./Stops.tsx"

const stopWords = {
  requested: "An operation is still running.",
  confirmed: "Confirmed stopped.",
  unknown: "A process went silent, so the stop cannot be confirmed."
}

export const Agent = ({
  live,
  name,
  isAdmin
}: {
  readonly live: Live
  readonly name: string
  readonly isAdmin: boolean
}) => {
  const followed = live.agents.get(name)
  const asked = useQuery(async () => followed ?? call("agent", { agent: name }), name, live)
  const status = followed ?? asked.value
  const today = useSpend(live, name)
  const { openDialog, dialog } = useActionDialog()
  if (!status && !asked.error) return null
  if (!status)
    return (
      <Card>
        <Empty title="No such agent">Nothing here is called “{visible(name)}”.</Empty>
      </Card>
    )

  const { kill, renewsAt, unconfirmedUsd, running } = status
  return (
    <>
      <header class="title">
        <h1 class="clip">{visible(name)}</h1>
        <Badge word={shownState(status)} />
        <a class="button push" href={linkTo("receipts", { agent: name })}>
          Receipts
        </a>
        {isAdmin && <AgentActions status={status} openDialog={openDialog} />}
      </header>
      {kill && (
        <p class="banner bad" role="status">
          Killed {fromNow(kill.at)}
          {kill.reason && `: “${visible(kill.reason)}”`}. {stopWords[kill.stop]}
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
          label="Held"
          value={dollars(status.heldUsd)}
          note={`for ${count(running)} ${running === 1 ? "step" : "steps"} in flight`}
        />
        <Stat
          label={renewsAt ? `Budget, renews ${fromNow(renewsAt)}` : "Budget"}
          value={budgetOf(status)}
          note={<Meter status={status} />}
        />
        <Stat label="Model calls" value={count(status.modelCalls)} note={`${count(status.tokens)} tokens`} />
      </dl>
      <Spend live={live} account={name} today={today} />
      <Stops live={live} agent={name} />
      {dialog}
    </>
  )
}
