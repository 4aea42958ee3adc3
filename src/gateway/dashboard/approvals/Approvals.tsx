import { useMemo, useRef, useState } from "preact/hooks"
import type { ApprovalRequest } from "../../../domain/approvals/request.ts"
import { call } from "../api.ts"
import { count } from "../format.ts"
import type { Live } from "../live.ts"
import { linkTo, type Route } from "../route.ts"
import { Card, Empty, Pending } from "../ui/components.tsx"
import { SearchFilter } from "../ui/filters.tsx"
import { useQuery } from "../ui/hooks.ts"
import { Request } from "./Request.tsx"

const PAGE = 25
const MAX_ENDED = 100

const EXAMPLE_POLICY = `version: 1
rules:
  - { id: big-refunds, tool: refund, when: args.usd > 100, outcome: ask }`

/** New requests join at the end, and those that end stay where they are, so that nothing moves under the pointer. */
const Inbox = ({ live, agent, search }: { readonly live: Live; readonly agent: string; readonly search: string }) => {
  const [[limit, setLimit], [, setClears]] = [useState(PAGE), useState(0)]
  const filters = `${agent}\n${search}`
  const query = useQuery(
    () => call("approvals", { agent: agent || undefined, search: search || undefined, limit: limit + 1 }),
    filters,
    `${limit} ${live.waiting?.version}`,
    250
  )
  const shown = useMemo(() => new Map<string, ApprovalRequest>(), [filters])
  if (!query.value) return <Pending query={query} />

  const listed = new Set(query.value.map(({ id }) => id))
  for (const request of query.value.slice(0, limit)) if (!shown.has(request.id)) shown.set(request.id, request)
  const ended = [...shown.keys()].filter((id) => !listed.has(id))
  for (const id of ended.slice(0, -MAX_ENDED)) shown.delete(id)
  const clear = () => {
    for (const id of ended) shown.delete(id)
    setClears((clears) => clears + 1)
    document.querySelector("main")!.focus()
  }

  return (
    <>
      {[...shown.values()].map((request) => (
        <Request key={request.id} request={request} isListed={listed.has(request.id)} />
      ))}
      <Pending query={query} />
      {listed.size === 0 && (
        <Card>
          {agent || search ? (
            <Empty title="No waiting request matches">An agent's name must match exactly.</Empty>
          ) : (
            <Empty title="Nothing is waiting" code={EXAMPLE_POLICY}>
              A tool call appears here when a rule of the gateway's policy asks for a person, as this one does:
            </Empty>
          )}
        </Card>
      )}
      <p class="actions centred">
        {listed.size > limit && <button onClick={() => setLimit(limit + PAGE)}>Show more</button>}
        {ended.length > 0 && <button onClick={clear}>Clear those that ended</button>}
      </p>
    </>
  )
}

export const Approvals = ({ live, params }: { readonly live: Live; readonly params: Route["params"] }) => {
  const [agent, search] = [params["agent"]?.trim() ?? "", params["search"]?.trim() ?? ""]
  return (
    <div class="narrow">
      <header class="title">
        <h1>Approvals</h1>
        {live.waiting && <span class="quiet">{count(live.waiting.count)} waiting</span>}
        <div class="tools push">
          <SearchFilter params={params} name="search" label="Search by id or text" placeholder="Id or text" />
          <SearchFilter params={params} name="agent" label="Agent's name" />
        </div>
      </header>
      <Inbox live={live} agent={agent} search={search} />
    </div>
  )
}

/** The page that a link to one request opens. */
export const ApprovalPage = ({ live, id }: { readonly live: Live; readonly id: string }) => {
  const query = useQuery(() => call("approval", { id }), id, live.waiting?.version, 250)
  // The arguments stay on the page after the gateway has erased them.
  const first = useRef<ApprovalRequest | undefined>(undefined)
  first.current ??= query.value?.request
  return (
    <div class="narrow">
      <header class="title">
        <h1>Request</h1>
        <a class="button push" href={linkTo("approvals")}>
          All approvals
        </a>
      </header>
      {first.current && <Request request={first.current} isListed={query.value?.state === "pending"} />}
      <Pending query={query} />
    </div>
  )
}
