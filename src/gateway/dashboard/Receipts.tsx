import { useState } from "preact/hooks"
import { describe, headlineOf } from "../../domain/log/describe.ts"
import type { ReceiptQuery } from "../../domain/log/query.ts"
import type { Receipt } from "../../domain/log/receipt.ts"
import { call } from "./api.ts"
import { Badge, Card, Empty, ErrorMessage } from "./components.tsx"
import { downloadLog } from "./download.ts"
import { count, formatTime, visible } from "./format.ts"
import { linkTo, useAction, useQuery } from "./hooks.ts"
import type { Live } from "./live.ts"

const PAGE = 50

const kinds: Record<string, readonly [label: string, query: ReceiptQuery]> = {
  "": ["Everything", {}],
  stops: ["Stops", { stopped: true }],
  allowed: ["Allowed", { outcome: "allow" }],
  denied: ["Denied", { outcome: "deny" }],
  outcomes: ["Outcomes", { type: "outcome" }],
  approvals: ["Approvals", { type: "approval" }],
  kills: ["Kills", { type: "kill" }],
  budgets: ["Budget changes", { type: "budget" }],
  keys: ["Keys", { type: "access" }]
}

export const ReceiptTable = ({
  receipts,
  current
}: {
  readonly receipts: ReadonlyArray<Receipt>
  readonly current?: number
}) => (
  <table class="receipts">
    <thead>
      <tr>
        <th>Number</th>
        <th>Time</th>
        <th>Agent</th>
        <th>What</th>
        <th>Details</th>
      </tr>
    </thead>
    <tbody>
      {receipts.map((receipt) => (
        <tr key={receipt.index} aria-current={receipt.index === current}>
          <th scope="row">
            <a href={linkTo("receipt", { index: receipt.index })}>#{receipt.index}</a>
          </th>
          <td class="quiet">
            <time dateTime={receipt.at}>{formatTime(receipt.at)}</time>
          </td>
          <td>
            <span class="clip">{visible(receipt.agent ?? "")}</span>
          </td>
          <td>
            <Badge word={headlineOf(receipt)} />
          </td>
          <td class="details">{visible(describe(receipt))}</td>
        </tr>
      ))}
    </tbody>
  </table>
)

export const Receipts = ({ live, params }: { readonly live: Live; readonly params: URLSearchParams }) => {
  const filters = { agent: params.get("agent") ?? "", tool: params.get("tool") ?? "", kind: params.get("kind") ?? "" }
  const before = params.has("before") ? Number(params.get("before")) : undefined
  // The list does not refresh while somebody reads it. A button offers the newer receipts.
  const [[refreshes, setRefreshes], [share, setShare], exporting] = [useState(0), useState(0), useAction()]
  const { value, error } = useQuery(
    async () => ({
      size: live.receipts,
      receipts: await call("receipts", {
        ...kinds[filters.kind]?.[1],
        agent: filters.agent || undefined,
        tool: filters.tool || undefined,
        before,
        limit: PAGE
      })
    }),
    `${params} ${refreshes}`
  )
  const filter = (name: keyof typeof filters) => (event: Event) =>
    location.replace(linkTo("receipts", { ...filters, [name]: (event.currentTarget as HTMLInputElement).value.trim() }))
  const [unsigned, setUnsigned] = useState(0)
  const newer = value && before === undefined ? live.receipts - value.size : 0

  return (
    <>
      <header class="title">
        <h1>Receipts</h1>
        <span class="quiet">{count(live.receipts)} in one signed log</span>
        <button
          class="push"
          disabled={exporting.isBusy}
          onClick={() => exporting.run(() => downloadLog(setShare).then(setUnsigned))}
        >
          {exporting.isBusy ? `Exporting ${Math.floor(share * 100)}%` : "Export the log"}
        </button>
      </header>
      <ErrorMessage error={exporting.error ?? error} />
      {unsigned > 0 && (
        <p role="status">The export leaves out the newest {count(unsigned)}, which are not signed yet.</p>
      )}
      <Card class="flush">
        <header>
          <div class="tools">
            <select aria-label="Kind" value={filters.kind} onChange={filter("kind")}>
              {Object.entries(kinds).map(([kind, [label]]) => (
                <option key={kind} value={kind}>
                  {label}
                </option>
              ))}
            </select>
            <input
              type="search"
              aria-label="Agent"
              placeholder="Agent's name"
              defaultValue={filters.agent}
              onChange={filter("agent")}
            />
            <input
              type="search"
              aria-label="Tool"
              placeholder="Tool's name"
              defaultValue={filters.tool}
              onChange={filter("tool")}
            />
          </div>
          {newer > 0 && <button onClick={() => setRefreshes(refreshes + 1)}>Show newer</button>}
        </header>
        {value && value.receipts.length > 0 && <ReceiptTable receipts={value.receipts} />}
        {value?.receipts.length === 0 &&
          (params.size > 0 ? (
            <Empty title="No receipt matches">Names must match exactly.</Empty>
          ) : (
            <Empty title="No receipts yet" code={'await shield.session({ agent: "researcher" }, …)'}>
              Each step of a named agent leaves two.
            </Empty>
          ))}
        {value?.receipts.length === PAGE && (
          <p class="more">
            <a class="button" href={linkTo("receipts", { ...filters, before: value.receipts.at(-1)!.index })}>
              Older
            </a>
          </p>
        )}
      </Card>
    </>
  )
}
