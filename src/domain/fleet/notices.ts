/** What `onAlert`, `onKill` and the webhook are told. */
import { figureOf, limitName, type Returnable, returnable } from "../amount.ts"
import type { ApprovalRequest } from "../approvals/request.ts"
import { EVERY_AGENT } from "../log/receipt.ts"
import { formatFigure, inQuotes } from "../util/text.ts"
import { EXHAUSTED, fullnessOf, hasNearlySpentLimit, isExhausted, markOf, type Usage, usagesOf } from "./account.ts"
import type { AccountRecord, Kill } from "./record.ts"
import { amountOfCost } from "./spend.ts"
import { periods } from "./window.ts"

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
  /** For one of the further limits in `also`, its period. */
  readonly per?: string | undefined
}

/**
 * An agent was killed by hand, or has exhausted its budget. Exhaustion is announced again in a new window, after a raise
 * or a reset, or if the agent had worked on with under 75% spent. The webhook gets a kill-all once, for the agent `*`.
 */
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
  message: `${inQuotes(agent)} asks to call ${inQuotes(tool)}. ${reason} See the call with \`breakwater approvals\`, then run \`breakwater approve ${id}\`.`
})

export type Posted = Notice | ReturnType<typeof approvalNotice>

export const killNotice = (agent: string, { reason, atMillis }: Pick<Kill, "reason" | "atMillis">): KillNotice => ({
  type: "kill",
  agent,
  by: "hand",
  reason,
  at: new Date(atMillis).toISOString(),
  message: `${inQuotes(agent)} was killed${reason && `: ${inQuotes(reason)}`}.`
})

export const killAllNotice = (kill: Pick<Kill, "reason" | "atMillis">): KillNotice => ({
  ...killNotice(EVERY_AGENT, kill),
  message: `Every agent was killed${kill.reason && `: ${inQuotes(kill.reason)}`}.`
})

/** Spend in a rolling window rises and falls all the time, so it raises no alert. */
export const hasAlerts = ({ per }: Usage): boolean => per === undefined || periods.some((period) => period === per)

const hasReached = ({ limits, spent }: Usage, dimension: Returnable, share: number) =>
  spent[dimension] / limits[dimension] >= share

/**
 * Returns the notices that are due and have not been given. They are marked in the account's record, so that the whole
 * fleet gives each one once. A mark is removed when a refund takes the spend back below its threshold.
 */
export const takeNotices = (account: AccountRecord, nowMillis: number): Array<Notice> => {
  const { name: agent, budget, said } = account
  const usages = usagesOf(account)
  const alerting = usages.filter(
    (usage) => hasAlerts(usage) && returnable.some((each) => hasReached(usage, each, budget.alertAt[0] ?? Infinity))
  )
  if (alerting.length === 0 && said.length === 0 && !isExhausted(account)) return []
  const inShadow = budget.mode === "shadow" ? " That budget is in shadow mode, and stops nothing." : ""
  const about = (what: string, { per = budget.per }: Pick<Usage, "per"> = {}) => ({
    agent,
    at: new Date(nowMillis).toISOString(),
    message: `${inQuotes(agent)} has ${what} its budget${per === "life" ? "" : ` for ${/^\d/.test(per) ? "any" : "the"} ${per}`}.${inShadow}`
  })

  const due = new Map<string, () => Notice>()
  for (const usage of alerting) {
    const { limits, spent, per } = usage
    for (const dimension of returnable) {
      const [limit, used, max] = [
        limitName(dimension),
        figureOf(amountOfCost(spent), dimension),
        figureOf(limits, dimension)
      ]
      for (const threshold of budget.alertAt.filter((share) => hasReached(usage, dimension, share))) {
        const what = `used ${formatFigure(limit, used)} of ${formatFigure(limit, max)},`
        const alert = () => ({
          type: "alert" as const,
          limit,
          threshold,
          used,
          max,
          ...(per && { per }),
          ...about(what, usage)
        })
        due.set(`${limit} ${threshold} of ${max}${markOf(per)}`, alert)
      }
    }
  }
  // Near the end of its budget, an agent may be exhausted again and again. That gives only one notice.
  if (isExhausted(account) || (said.includes(EXHAUSTED) && hasNearlySpentLimit(account))) {
    const [fullest] = usages.toSorted((a, b) => fullnessOf(b) - fullnessOf(a))
    due.set(EXHAUSTED, () => ({ type: "kill", by: "budget", reason: "BudgetExceeded", ...about("exhausted", fullest) }))
  }
  account.said = [...due.keys()]
  return [...due].flatMap(([key, notice]) => (said.includes(key) ? [] : notice()))
}
