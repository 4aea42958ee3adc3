/** What `onAlert`, `onKill` and the webhook are told. */
import { figureOf, limitName, type Returnable, returnable } from "../amount.ts"
import type { ApprovalRequest } from "../approvals/request.ts"
import { EVERY_AGENT } from "../log/receipt.ts"
import { formatFigure, quote } from "../util/text.ts"
import { hasNearlySpentLimit, isExhausted, limitsOf } from "./account.ts"
import type { AccountRecord, Kill } from "./record.ts"
import { amountOfCost } from "./spend.ts"

interface About {
  /** The agent or shared account. */
  readonly agent: string
  /** In ISO 8601, by the store's clock. */
  readonly at: string
  /** One sentence for a person. */
  readonly message: string
}

/** Spend has reached one of a budget's `alertAt` shares. Figures are in the limit's own unit. */
export interface AlertNotice extends About {
  readonly type: "alert"
  readonly limit: "usd" | "tokens" | "modelCalls"
  readonly threshold: number
  readonly used: number
  readonly max: number
}

/** An agent was killed by hand, or has exhausted its budget. */
export interface KillNotice extends About {
  readonly type: "kill"
  readonly by: "hand" | "budget"
  readonly reason: string
}

export type Notice = AlertNotice | KillNotice

/** It leaves the arguments out, since they could never be erased from a chat service. */
export const approvalNotice = ({ id, agent = "", tool, rule, reason, requestedAt, expiresAt }: ApprovalRequest) => ({
  type: "approval" as const,
  id,
  agent,
  tool,
  rule,
  reason,
  at: requestedAt,
  expiresAt,
  message: `${quote(agent)} asks to call ${quote(tool)}. ${reason} See the call with \`breakwater approvals\`, then run \`breakwater approve ${id}\`.`
})

export type Posted = Notice | ReturnType<typeof approvalNotice>

export const EXHAUSTED = "exhausted"

export const killNotice = (agent: string, { reason, atMillis }: Pick<Kill, "reason" | "atMillis">): KillNotice => ({
  type: "kill",
  agent,
  by: "hand",
  reason,
  at: new Date(atMillis).toISOString(),
  message: `${quote(agent)} was killed${reason && `: ${quote(reason)}`}.`
})

export const killAllNotice = (kill: Pick<Kill, "reason" | "atMillis">): KillNotice => ({
  ...killNotice(EVERY_AGENT, kill),
  message: `Every agent was killed${kill.reason && `: ${quote(kill.reason)}`}.`
})

/**
 * Returns the notices that are due and have not been given. They are marked in the account's record, so that the whole
 * fleet gives each one once. A mark is removed when a refund takes the spend back below its threshold.
 */
export const takeNotices = (account: AccountRecord, nowMillis: number): Array<Notice> => {
  const { name: agent, budget, said } = account
  const [limits, spent] = [limitsOf(budget), amountOfCost(account.spent)]
  const hasReached = (dimension: Returnable, share: number) => spent[dimension] / limits[dimension] >= share
  const isNearAnAlert = returnable.some((dimension) => hasReached(dimension, budget.alertAt[0] ?? Infinity))
  if (!isNearAnAlert && said.length === 0 && !isExhausted(account)) return []
  const inShadow = budget.mode === "shadow" ? " That budget is in shadow mode, and stops nothing." : ""
  const about = (what: string) => ({
    agent,
    at: new Date(nowMillis).toISOString(),
    message: `${quote(agent)} has ${what} its budget${budget.per === "life" ? "" : ` for the ${budget.per}`}.${inShadow}`
  })

  const due = new Map<string, () => Notice>()
  for (const dimension of returnable) {
    const [limit, used, max] = [limitName(dimension), figureOf(spent, dimension), figureOf(limits, dimension)]
    for (const threshold of budget.alertAt.filter((share) => hasReached(dimension, share))) {
      const what = `used ${formatFigure(limit, used)} of ${formatFigure(limit, max)},`
      due.set(`${limit} ${threshold} of ${max}`, () => ({ type: "alert", limit, threshold, used, max, ...about(what) }))
    }
  }
  // Near the end of its budget, an agent may be exhausted again and again. That gives only one notice.
  if (isExhausted(account) || (said.includes(EXHAUSTED) && hasNearlySpentLimit(account))) {
    due.set(EXHAUSTED, () => ({ type: "kill", by: "budget", reason: "BudgetExceeded", ...about("exhausted") }))
  }
  account.said = [...due.keys()]
  return [...due].flatMap(([key, notice]) => (said.includes(key) ? [] : notice()))
}
