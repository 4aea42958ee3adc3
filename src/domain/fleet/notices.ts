/** What `onAlert`, `onKill` and the webhook are told. */
import { figureOf, limitName, returnable } from "../amount.ts"
import { formatFigure, quote } from "../text.ts"
import { isExhausted, limitsOf } from "./account.ts"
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

export const EXHAUSTED = "exhausted"

export const killNotice = (agent: string, { reason, atMillis }: Kill): KillNotice => ({
  type: "kill",
  agent,
  by: "hand",
  reason,
  at: new Date(atMillis).toISOString(),
  message: `${quote(agent)} was killed${reason && `: ${quote(reason)}`}.`
})

/** The notices that an account has come to owe. They are marked in its record, so the whole fleet gives each once. */
export const takeNotices = (account: AccountRecord, nowMillis: number): Array<Notice> => {
  const { name: agent, budget } = account
  const notices: Array<Notice> = []
  const at = () => new Date(nowMillis).toISOString()
  const isNew = (key: string) => !account.said.includes(key) && Boolean((account.said = [...account.said, key]))
  const whose = budget.per === "life" ? "its budget" : `its budget for the ${budget.per}`
  const [limits, spent] = [limitsOf(budget), amountOfCost(account.spent)]

  for (const dimension of returnable) {
    const [limit, used, max] = [limitName(dimension), figureOf(spent, dimension), figureOf(limits, dimension)]
    for (const threshold of budget.alertAt) {
      if (!(spent[dimension] / limits[dimension] >= threshold && isNew(`${limit} ${threshold} of ${max}`))) continue
      const message = `${quote(agent)} has used ${formatFigure(limit, used)} of ${formatFigure(limit, max)}, ${whose}.`
      notices.push({ type: "alert", agent, limit, threshold, used, max, at: at(), message })
    }
  }
  if (isExhausted(account) && isNew(EXHAUSTED)) {
    const message = `${quote(agent)} has exhausted ${whose}.`
    notices.push({ type: "kill", agent, by: "budget", reason: "BudgetExceeded", at: at(), message })
  }
  return notices
}
