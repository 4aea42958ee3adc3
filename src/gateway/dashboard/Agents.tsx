import { useMemo, useState } from "preact/hooks"
import type { AgentStatus } from "../../domain/fleet/status.ts"
import { AgentActions, useActionDialog } from "./AgentActions.tsx"
import { Badge, Card, Empty, Meter, ShadowBadges, Stat } from "./components.tsx"
import { budgetOf, count, dollars, sharesOf, visible } from "./format.ts"
import { linkTo } from "./hooks.ts"
import type { Live } from "./live.ts"
import { Spend, useSpend } from "./Spend.tsx"
import { Stops } from "./Stops.tsx"

const PAGE = 50

const names = new Intl.Collator(undefined, { numeric: true })

/** The default order is by name, so that rows do not move under the pointer. */
const orders: Record<string, (a: AgentStatus, b: AgentStatus) => number> = {
  "By name": () => 0,
  "Most spent": (a, b) => b.spentUsd - a.spentUsd,
  "Nearest its limit": (a, b) => (sharesOf(b)?.spent ?? -1) - (sharesOf(a)?.spent ?? -1),
  "Stopped first": (a, b) => Number(a.state === "alive") - Number(b.state === "alive")
}

const FIRST_AGENT = `export BREAKWATER_API_KEY=$(breakwater keys create --role agent --agent researcher)
export BREAKWATER_STORE=${location.origin}
node agent.js`

const AgentTable = ({
  agents,
  isAdmin
}: {
  readonly agents: ReadonlyArray<AgentStatus>
  readonly isAdmin: boolean
}) => {
  const [[search, setSearch], [order, setOrder], [shown, setShown]] = [
    useState(""),
    useState("By name"),
    useState(PAGE)
  ]
  const { openDialog, dialog } = useActionDialog()
  const found = useMemo(
    () =>
      agents
        .filter(({ agent }) => agent.toLowerCase().includes(search.trim().toLowerCase()))
        .toSorted((a, b) => orders[order]!(a, b) || names.compare(a.agent, b.agent)),
    [agents, search, order]
  )
  const tools = (
    <div class="tools">
      <input
        type="search"
        aria-label="Find an agent"
        placeholder="Find an agent"
        value={search}
        onInput={({ currentTarget }) => setSearch(currentTarget.value)}
      />
      <select aria-label="Order" onChange={({ currentTarget }) => setOrder(currentTarget.value)}>
        {Object.keys(orders).map((label) => (
          <option key={label}>{label}</option>
        ))}
      </select>
    </div>
  )
  return (
    <Card title="Agents and accounts" aside={tools} class="flush">
      <table class="agents">
        <thead>
          <tr>
            <th>Name</th>
            <th>State</th>
            <th class="figure">Spent</th>
            <th class="figure">Held</th>
            <th>Budget</th>
            {isAdmin && (
              <th>
                <span class="unseen">Actions</span>
              </th>
            )}
          </tr>
        </thead>
        <tbody>
          {found.slice(0, shown).map((status) => (
            <tr key={status.agent}>
              <th scope="row">
                <a class="clip" href={linkTo("agent", { name: status.agent })}>
                  {visible(status.agent)}
                </a>
              </th>
              <td>
                <Badge word={status.state} />
              </td>
              <td class="figure" data-label="Spent">
                {dollars(status.spentUsd)}
              </td>
              <td class={`figure ${status.heldUsd > 0 ? "" : "quiet"}`} data-label="Held">
                {dollars(status.heldUsd)}
              </td>
              <td class="budget">
                <span class="quiet">{budgetOf(status)}</span>
                <ShadowBadges status={status} />
                <Meter status={status} />
              </td>
              {isAdmin && (
                <td>
                  <AgentActions status={status} openDialog={openDialog} />
                </td>
              )}
            </tr>
          ))}
        </tbody>
      </table>
      {found.length === 0 && <p class="quiet more">No name has “{search}” in it.</p>}
      {found.length > shown && (
        <p class="more">
          <span class="quiet">
            {count(shown)} of {count(found.length)}
          </span>
          <button onClick={() => setShown(shown + PAGE)}>Show more</button>
        </p>
      )}
      {dialog}
    </Card>
  )
}

export const Agents = ({ live, isAdmin }: { readonly live: Live; readonly isAdmin: boolean }) => {
  const agents = useMemo(() => [...live.agents.values()], [live.agents])
  const today = useSpend(live, undefined).value
  if (agents.length === 0) {
    return (
      <Card>
        <Empty title="No agents yet" code={FIRST_AGENT}>
          An agent appears here as soon as it opens a session. Start yours with a key of its own:
        </Empty>
      </Card>
    )
  }

  const inState = (wanted: AgentStatus["state"]) => agents.filter(({ state }) => state === wanted).length
  const [killed, exhausted, waiting] = [inState("killed"), inState("exhausted"), live.approvals.length]
  return (
    <>
      <dl class="stats">
        <Stat
          label="Spent"
          value={today ? dollars(today.reduce((sum, { usd }) => sum + usd, 0)) : "…"}
          note="in the last 24 hours"
        />
        <Stat
          label="Working"
          value={count(agents.filter(({ running }) => running > 0).length)}
          note={`of ${count(agents.length)}, right now`}
        />
        <Stat
          label="Stopped"
          value={count(killed + exhausted)}
          note={`${count(killed)} killed, ${count(exhausted)} exhausted`}
        />
        <Stat
          label="Waiting for a person"
          value={count(waiting)}
          note={waiting > 0 ? <a href={linkTo("approvals")}>Review now</a> : "Nothing to decide"}
        />
      </dl>
      <Spend live={live} today={today} />
      <div class="split">
        <AgentTable agents={agents} isAdmin={isAdmin} />
        <Stops live={live} />
      </div>
    </>
  )
}
