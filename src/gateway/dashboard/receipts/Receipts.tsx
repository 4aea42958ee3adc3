import { useMemo, useState } from "preact/hooks"
import type { ReceiptQuery } from "../../../domain/log/query.ts"
import { call } from "../api.ts"
import { count } from "../format.ts"
import type { Live } from "../live.ts"
import { linkTo, type Route } from "../route.ts"
import { Card, Empty, ErrorMessage, Pending } from "../ui/components.tsx"
import { ChoiceFilter, chosen, DateFilter, SearchFilter } from "../ui/filters.tsx"
import { useAction, useQuery } from "../ui/hooks.ts"
import { downloadLog } from "./exportLog.ts"
import { ReceiptTable } from "./ReceiptTable.tsx"

const PAGE = 50

const kinds: Record<string, { readonly label: string; readonly query: ReceiptQuery }> = {
  "": { label: "Everything", query: {} },
  stops: { label: "Stops", query: { stopped: true } },
  shadow: { label: "Stops in shadow mode", query: { shadow: true } },
  allowed: { label: "Allowed", query: { outcome: "allow" } },
  denied: { label: "Denied", query: { outcome: "deny" } },
  outcomes: { label: "Outcomes", query: { type: "outcome" } },
  approvals: { label: "Approvals", query: { type: "approval" } },
  kills: { label: "Kills", query: { type: "kill" } },
  budgets: { label: "Budget changes", query: { type: "budget" } },
  removals: { label: "Removals", query: { type: "removal" } },
  keys: { label: "Keys", query: { type: "access" } }
}

/** A day begins and ends in the browser's zone, which is the one that the times are shown in. */
const instantOf = (date: string | undefined, time: string): string | undefined =>
  date && (new Date(`${date}T${time}`).toJSON() ?? date)

const queryOf = ({ kind, agent, tool, since, until, before }: Route["params"]): ReceiptQuery => ({
  ...chosen(kinds, kind).query,
  agent: agent?.trim() || undefined,
  tool: tool?.trim() || undefined,
  since: instantOf(since, "00:00"),
  until: instantOf(until, "23:59:59.999"),
  before: before === undefined ? undefined : Number(before),
  limit: PAGE + 1
})

export const Receipts = ({ live, params }: { readonly live: Live; readonly params: Route["params"] }) => {
  // The list does not refresh while somebody reads it. A button offers the newer receipts.
  const [refreshes, setRefreshes] = useState(0)
  const query = useQuery(() => call("receipts", queryOf(params)), JSON.stringify([params, refreshes]))
  const found = query.value
  const size = useMemo(() => live.receipts ?? Infinity, [found, live.receipts === undefined])
  const hasNewer = (live.receipts ?? 0) > size && !params["before"] && !params["until"]
  const [[share, setShare], [unsigned, setUnsigned], exporting] = [useState(0), useState(0), useAction()]

  return (
    <>
      <header class="title">
        <h1>Receipts</h1>
        {live.receipts !== undefined && <span class="quiet">{count(live.receipts)} in one signed log</span>}
        <button
          class="push"
          disabled={exporting.isBusy}
          onClick={() => exporting.run(() => downloadLog(setShare).then(setUnsigned))}
        >
          {exporting.isBusy ? `Exporting ${Math.floor(share * 100)}%` : "Export the log"}
        </button>
      </header>
      {unsigned > 0 && (
        <p role="status">The export leaves out the newest {count(unsigned)}, which are not signed yet.</p>
      )}
      <ErrorMessage error={exporting.error} />
      <Card class="flush">
        <header>
          <div class="tools">
            <ChoiceFilter params={params} name="kind" label="Kind" choices={kinds} />
            <SearchFilter params={params} name="agent" label="Agent's name" />
            <SearchFilter params={params} name="tool" label="Tool's name" />
            <DateFilter params={params} name="since" label="From" />
            <DateFilter params={params} name="until" label="To" />
          </div>
          {hasNewer && <button onClick={() => setRefreshes(refreshes + 1)}>Show newer</button>}
        </header>
        <Pending query={query} />
        {found && found.length > 0 && <ReceiptTable receipts={found.slice(0, PAGE)} />}
        {found?.length === 0 &&
          (Object.keys(params).length > 0 ? (
            <Empty title="No receipt matches">Names must match exactly.</Empty>
          ) : (
            <Empty title="No receipts yet" code={'await shield.session({ agent: "researcher" }, …)'}>
              Each step of a named agent leaves two.
            </Empty>
          ))}
        {found && found.length > PAGE && (
          <p class="more">
            <a class="button" href={linkTo("receipts", { ...params, before: found[PAGE - 1]!.index })}>
              Older
            </a>
          </p>
        )}
      </Card>
    </>
  )
}
