/** The first page: the whole fleet at a glance. */
import type { OutputOf } from "../../../protocol/routes.ts"
import { call } from "../api.ts"
import { count } from "../format.ts"
import type { Live } from "../live.ts"
import { Stops } from "../receipts/Stops.tsx"
import { linkTo, type Route } from "../route.ts"
import { RecentSpend, SpentToday, useSpend } from "../spend/RecentSpend.tsx"
import { Card, Pending, Stat } from "../ui/components.tsx"
import { usePolling } from "../ui/hooks.ts"
import { AgentTable } from "./AgentTable.tsx"
import { FirstAgent } from "./FirstAgent.tsx"
import { AgentLink, hourly, RunsOut } from "./status.tsx"

const FASTEST_SHOWN = 4

const Fastest = () => {
  const query = usePolling(() => call("rates", { limit: FASTEST_SHOWN }), "", 2000)
  return (
    <Card title="Spending fastest" aside={<a href={linkTo("agents", { order: "fastest" })}>All</a>}>
      <Pending query={query} />
      {query.value?.length === 0 && <p class="quiet">Nothing was spent in the last 5 minutes.</p>}
      <ul class="ranking">
        {query.value?.map((rate) => (
          <li key={rate.status.agent}>
            <AgentLink name={rate.status.agent} />
            <RunsOut rate={rate} />
            <span class="figure">{hourly(rate)}</span>
          </li>
        ))}
      </ul>
    </Card>
  )
}

export const Agents = ({
  live: { overview, waiting },
  params,
  me
}: {
  readonly live: Live
  readonly params: Route["params"]
  readonly me: OutputOf<"me"> | undefined
}) => {
  const today = useSpend(undefined, (overview?.accounts ?? 0) > 100 ? 10_000 : 1500)
  if (me && overview?.accounts === 0) return <FirstAgent keysCommand={me.keysCommand} />
  return (
    <>
      <h1 class="unseen">Agents</h1>
      <dl class="stats">
        <SpentToday today={today} />
        <Stat
          label="Working"
          value={overview && count(overview.running)}
          note={overview && `of ${count(overview.accounts)}, right now`}
        />
        <Stat
          label="Stopped"
          value={overview && count(overview.killed + overview.exhausted)}
          note={overview && `${count(overview.killed)} killed, ${count(overview.exhausted)} exhausted`}
        />
        <Stat
          label="Waiting for a person"
          value={waiting && count(waiting.count)}
          note={waiting && (waiting.count > 0 ? <a href={linkTo("approvals")}>Review now</a> : "Nothing to decide")}
        />
      </dl>
      <RecentSpend today={today} />
      <div class="split">
        <AgentTable params={params} fleetSize={overview?.accounts} isAdmin={me?.role === "admin"} />
        <div class="side">
          <Fastest />
          <Stops />
        </div>
      </div>
    </>
  )
}
