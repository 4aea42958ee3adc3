import { useRef, useState } from "preact/hooks"
import type { AgentPage, AgentQuery } from "../../domain/fleet/agentPage.ts"
import { shownState } from "../../domain/fleet/runs.ts"
import { AgentActions, useActionDialog } from "./AgentActions.tsx"
import { call } from "./api.ts"
import { Badge, Card, Meter, ShadowBadges, Stat } from "./components.tsx"
import { budgetOf, count, dollars, visible } from "./format.ts"
import { linkTo, useQuery } from "./hooks.ts"
import type { Live } from "./live.ts"
import { Spend, SpentToday, useSpend } from "./Spend.tsx"
import { Stops } from "./Stops.tsx"

const PAGE = 50

/** The gateway's largest page. */
const MAX_SHOWN = 1000

/** The default order is by name, so that rows do not move under the pointer. */
const orders: Record<string, AgentQuery["sort"]> = {
  "By name": "name",
  "Most spent": "spent",
  "Nearest its limit": "used",
  "Stopped first": "stopped"
}

const AgentTable = ({ live, isAdmin }: { readonly live: Live; readonly isAdmin: boolean }) => {
  const [[search, setSearch], [order, setOrder], [shown, setShown]] = [
    useState(""),
    useState("By name"),
    useState(PAGE)
  ]
  const { openDialog, dialog } = useActionDialog()
  const query = { search: search.trim(), sort: orders[order], limit: shown }
  // Any order but by name reads the whole fleet.
  const isSlow = query.sort !== "name" && (live.overview?.accounts ?? Infinity) > MAX_SHOWN
  const { value } = useQuery(() => call("agentPage", query), JSON.stringify(query), live, isSlow ? 30_000 : 250)
  const latest = useRef<AgentPage | undefined>(undefined)
  const { agents: found = [], next } = (latest.current = value ?? latest.current) ?? {}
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
          {found.map((status) => (
            <tr key={status.agent}>
              <th scope="row">
                <a class="clip" href={linkTo("agent", { name: status.agent })}>
                  {visible(status.agent)}
                </a>
              </th>
              <td>
                <Badge word={shownState(status)} />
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
      {value?.agents.length === 0 && <p class="quiet more">No name has “{search}” in it.</p>}
      {next && (
        <p class="more">
          <span class="quiet">
            {count(found.length)} of {live.overview && !query.search ? count(live.overview.accounts) : "more"}
          </span>
          {shown < MAX_SHOWN && <button onClick={() => setShown(shown + PAGE)}>Show more</button>}
        </p>
      )}
      {dialog}
    </Card>
  )
}

export const Agents = ({ live, isAdmin }: { readonly live: Live; readonly isAdmin: boolean }) => {
  const today = useSpend(live, undefined)
  const { overview, approvals } = live
  const waiting = approvals.length
  return (
    <>
      <dl class="stats">
        <SpentToday today={today} />
        <Stat
          label="Working"
          value={overview ? count(overview.running) : "…"}
          note={overview ? `of ${count(overview.accounts)}, right now` : ""}
        />
        <Stat
          label="Stopped"
          value={overview ? count(overview.killed + overview.exhausted) : "…"}
          note={overview ? `${count(overview.killed)} killed, ${count(overview.exhausted)} exhausted` : ""}
        />
        <Stat
          label="Waiting for a person"
          value={count(waiting)}
          note={waiting > 0 ? <a href={linkTo("approvals")}>Review now</a> : "Nothing to decide"}
        />
      </dl>
      <Spend live={live} today={today} />
      <div class="split">
        <AgentTable live={live} isAdmin={isAdmin} />
        <Stops live={live} />
      </div>
    </>
  )
}
