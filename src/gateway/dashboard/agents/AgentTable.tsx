/** One page of agents. The gateway searches, sorts and pages them. */
import type { AgentQuery } from "../../../domain/fleet/agentPage.ts"
import type { OutputOf } from "../../../protocol/routes.ts"
import { call } from "../api.ts"
import { count, dollars } from "../format.ts"
import { linkTo, type Route } from "../route.ts"
import { Card, Pending } from "../ui/components.tsx"
import { ChoiceFilter, chosen, SearchFilter } from "../ui/filters.tsx"
import { usePolling } from "../ui/hooks.ts"
import { AgentActions, useActionDialog } from "./AgentActions.tsx"
import { AgentLink, BudgetSummary, hourly, RunsOut, State } from "./status.tsx"

const PAGE = 50
/** Any order but by name reads the whole fleet, so a fleet above this size is read less often. */
const LARGE_FLEET = 1000

/** The default order is by name, so that rows do not move under the pointer. */
const orders: Record<string, { readonly label: string; readonly sort: AgentQuery["sort"] | "fastest" }> = {
  "": { label: "By name", sort: "name" },
  fastest: { label: "Fastest now", sort: "fastest" },
  spent: { label: "Most spent", sort: "spent" },
  used: { label: "Nearest its limit", sort: "used" }
}

const states: Record<string, { readonly label: string; readonly only?: AgentQuery["only"] }> = {
  "": { label: "Any state" },
  running: { label: "Running", only: "running" },
  killed: { label: "Killed", only: "killed" },
  exhausted: { label: "Exhausted", only: "exhausted" }
}

const pageOf = async (params: Route["params"]): Promise<Omit<OutputOf<"ratePage">, "killAll">> => {
  const [{ sort }, { only }] = [chosen(orders, params["order"]), chosen(states, params["only"])]
  const search = params["search"]?.trim() || undefined
  if (sort !== "fastest") return call("ratePage", { search, sort, only, after: params["after"], limit: PAGE })
  const rates = await call("rates", { search, limit: PAGE })
  return { agents: rates.map(({ status }) => status), rates, next: null }
}

export const AgentTable = ({
  params,
  fleetSize,
  isAdmin
}: {
  readonly params: Route["params"]
  readonly fleetSize: number | undefined
  readonly isAdmin: boolean
}) => {
  const { sort } = chosen(orders, params["order"])
  const isFiltered = Boolean(params["search"] || params["only"])
  const isSlow = (isFiltered || sort === "spent" || sort === "used") && (fleetSize ?? 0) > LARGE_FLEET
  const page = usePolling(() => pageOf(params), JSON.stringify(params), isSlow ? 5000 : 1000)
  const { agents, rates, next } = page.value ?? {}
  const { openDialog, dialog } = useActionDialog()

  const tools = (
    <div class="tools">
      <SearchFilter params={params} name="search" label="Find an agent" />
      {sort !== "fastest" && <ChoiceFilter params={params} name="only" label="State" choices={states} />}
      <ChoiceFilter params={params} name="order" label="Order" choices={orders} />
    </div>
  )
  const rateOf = (agent: string) => {
    const rate = rates?.find(({ status }) => status.agent === agent)
    if (!rate) return <span class="quiet">{rates ? "–" : "unknown"}</span>
    return (
      <>
        {hourly(rate)}
        <RunsOut rate={rate} />
      </>
    )
  }
  return (
    <Card title="Agents and accounts" aside={tools} class="flush">
      <Pending query={page} />
      <table class="agents rows">
        <thead>
          <tr>
            <th>Name</th>
            <th>State</th>
            <th class="figure">Spent</th>
            <th class="figure">Rate</th>
            <th class="budget">Budget</th>
            {isAdmin && (
              <th>
                <span class="unseen">Actions</span>
              </th>
            )}
          </tr>
        </thead>
        <tbody>
          {agents?.map((status) => (
            <tr key={status.agent}>
              <th scope="row">
                <AgentLink name={status.agent} />
              </th>
              <td>
                <State status={status} />
              </td>
              <td class="figure" data-label="Spent">
                {dollars(status.spentUsd)}
                {status.heldUsd > 0 && <small>{dollars(status.heldUsd)} held</small>}
              </td>
              <td class="figure">{rateOf(status.agent)}</td>
              <td class="budget">
                <BudgetSummary status={status} />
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
      <p class="more">
        {agents?.length === 0 && (
          <span class="quiet">{sort === "fastest" ? "None is spending now." : "None matches."}</span>
        )}
        {next && !isFiltered && fleetSize && (
          <span class="quiet">
            {PAGE} of {count(fleetSize)}
          </span>
        )}
        {params["after"] && (
          <a class="button" href={linkTo("agents", { ...params, after: undefined })}>
            First page
          </a>
        )}
        {next && (
          <a class="button" href={linkTo("agents", { ...params, after: next })}>
            Next page
          </a>
        )}
        <a class="push" href={linkTo("defaults")}>
          Default budgets
        </a>
      </p>
      {dialog}
    </Card>
  )
}
