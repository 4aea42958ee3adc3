import type { Receipt } from "../../domain/log/receipt.ts"
import { call } from "./api.ts"
import { Card, ErrorMessage } from "./components.tsx"
import { fromNow, visible } from "./format.ts"
import { linkTo, useQuery } from "./hooks.ts"
import type { Live } from "./live.ts"

const LOOKED_BACK = 20_000
const SHOWN = 6

const reasons: Readonly<Record<string, string>> = {
  BudgetExceeded: "Its budget had too little left",
  BudgetContended: "Other steps held its budget",
  UnpricedModel: "The model has no known price",
  UnboundedCost: "Its cost had no upper bound",
  DurationLimitExceeded: "It ran out of time",
  StepLimitExceeded: "It ran out of steps",
  LoopDetected: "It was going round in a loop",
  ToolRepetitionDetected: "It kept calling one tool",
  StagnationDetected: "It kept saying the same",
  CircuitOpen: "Its circuit was open",
  Killed: "It was killed",
  PolicyDenied: "The policy denied a call",
  ApprovalRequired: "A call needed approval",
  ApprovalRejected: "A person rejected a call",
  ApprovalExpired: "Nobody approved a call in time",
  QuotaExceeded: "Its key's quota was used up",
  SessionEnded: "Its session had ended"
}

const whyOf = (receipt: Receipt): string => {
  const reason = ("reason" in receipt && receipt.reason) || ""
  const rule = receipt.type === "decision" && receipt.outcome !== "block" ? ` · ${receipt.tool} · ${receipt.rule}` : ""
  return (Object.hasOwn(reasons, reason) ? reasons[reason] : reason) + rule
}

/** Groups repeated stops, so that one agent that is blocked again and again does not push the others off the list. */
const grouped = (receipts: ReadonlyArray<Receipt>) => {
  const groups = new Map<string, { readonly last: Receipt; times: number }>()
  for (const receipt of receipts) {
    const key = `${receipt.agent} ${whyOf(receipt)}`
    ;(groups.get(key) ?? groups.set(key, { last: receipt, times: 0 }).get(key)!).times++
  }
  return [...groups.values()].slice(0, SHOWN)
}

export const Stops = ({ live, agent }: { readonly live: Live; readonly agent?: string }) => {
  const after = live.receipts > LOOKED_BACK ? live.receipts - LOOKED_BACK : undefined
  const { value, error } = useQuery(
    () => call("receipts", { agent, stopped: true, after, limit: 200 }),
    `${agent}`,
    live.receipts,
    2000
  )
  return (
    <Card title="Recent stops">
      <ErrorMessage error={error} />
      {value?.length === 0 && <p class="quiet">Nothing has been stopped lately.</p>}
      <ul class="stops">
        {grouped(value ?? []).map(({ last, times }) => (
          <li key={`${last.agent} ${whyOf(last)}`}>
            <a href={linkTo("receipt", { index: last.index })}>
              <strong class="clip">{visible(agent === undefined ? (last.agent ?? "") : whyOf(last))}</strong>
              <time class="quiet" dateTime={last.at}>
                {fromNow(last.at)}
              </time>
              <span class="why">
                {[agent === undefined && visible(whyOf(last)), times > 1 && `${times} times`]
                  .filter(Boolean)
                  .join(" · ")}
              </span>
            </a>
          </li>
        ))}
      </ul>
    </Card>
  )
}
