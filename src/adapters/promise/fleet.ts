/** `Fleet`, as a shield's methods. */
import type * as Effect from "effect/Effect"
import { flow } from "effect/Function"
import type { AnswerOptions, ApprovalRequest } from "../../domain/approvals/request.ts"
import type { AgentPage, AgentQuery } from "../../domain/fleet/agentPage.ts"
import type { DefaultBudget } from "../../domain/fleet/defaults.ts"
import type { Adjustment, BudgetOptions } from "../../domain/fleet/options.ts"
import type { ReportOptions, ReportRow } from "../../domain/fleet/report.ts"
import type { AgentStatus } from "../../domain/fleet/status.ts"
import type { ReceiptQuery } from "../../domain/log/query.ts"
import type { Receipt } from "../../domain/log/receipt.ts"
import type { Spend } from "../../domain/options/spend.ts"
import type { Services } from "../../services/index.ts"
import * as Fleet from "../Fleet.ts"

/** Each rejects with `GuardUnavailable` if the store cannot be reached. */
export interface FleetControls {
  /** Call it at every start. It never resets spend, revives the agent or replaces a budget that an operator has set. */
  readonly register: (agent: string, budget?: BudgetOptions) => Promise<AgentStatus>
  /**
   * Changes a budget as an operator, so that `register` leaves it alone. What `budget` leaves out stays as it is, and
   * `Infinity` lifts a limit. Setting a limit also fixes its window, so a program's amounts for another window are ignored.
   */
  readonly setBudget: (agent: string, budget: BudgetOptions) => Promise<AgentStatus>
  /** Goes back to the budget that was last registered, or else to the default. */
  readonly restoreBudget: (agent: string) => Promise<AgentStatus>
  /**
   * Gives each name that matches a pattern such as `customer:*` this budget, from its next step. What is left out stays.
   * A program that registers any limit replaces the default, and an operator's options override it one by one.
   */
  readonly setDefaultBudget: (pattern: string, budget: BudgetOptions) => Promise<ReadonlyArray<DefaultBudget>>
  /** Removes a pattern's default budget. */
  readonly removeDefaultBudget: (pattern: string) => Promise<ReadonlyArray<DefaultBudget>>
  /** The default budgets, in the order of their patterns. */
  readonly defaultBudgets: () => Promise<ReadonlyArray<DefaultBudget>>
  /** Deletes an agent or shared account with its budget, its kill and its history. Its receipts stay. */
  readonly remove: (agent: string) => Promise<AgentStatus>
  /** Counts the current window from zero again. Reports keep the history. */
  readonly resetSpend: (agent: string) => Promise<AgentStatus>
  /** Corrects what is spent, or moves the dollar limit, by an amount. */
  readonly adjust: (agent: string, adjustment: Adjustment) => Promise<AgentStatus>
  /**
   * Books spend that was made elsewhere. It then rejects if that crossed the budget, the agent is killed, or the model has no
   * price under a dollar limit. Never repeat it: even in an outage the spend is kept, and written when the store is back.
   * With a `model`, a bare `tokens` is priced as output and is unconfirmed.
   */
  readonly recordSpend: (agent: string, spend: Spend) => Promise<void>
  /** Every agent and shared account, in the order of their names. */
  readonly status: () => Promise<ReadonlyArray<AgentStatus>>
  /** A page of agents and shared accounts, and the kill-all that is in force, if any. */
  readonly agents: (query?: AgentQuery) => Promise<AgentPage>
  /** One agent or shared account. */
  readonly statusOf: (agent: string) => Promise<AgentStatus>
  /** Spend by day, agent and model. A cost counts once, under its innermost agent or else its first account by name. */
  readonly report: (options?: ReportOptions) => Promise<ReadonlyArray<ReportRow>>
  /** Blocks the agent's later steps and cuts off those in flight, in every process. It resolves once that is durable. */
  readonly kill: (agent: string, reason?: string) => Promise<AgentStatus>
  /** Lets new sessions of the agent work. Those that the kill ended stay ended. */
  readonly revive: (agent: string) => Promise<AgentStatus>
  /**
   * Kills every agent and shared account, and each that appears before `reviveAll`. It gives the first 100. `onKill` is
   * called for those, and for each agent that has a session.
   */
  readonly killAll: (reason?: string) => Promise<ReadonlyArray<AgentStatus>>
  /** Lifts `killAll`. Agents that were killed by name stay killed. It gives the first 100 agents. */
  readonly reviveAll: () => Promise<ReadonlyArray<AgentStatus>>
  /** Whether the agent is neither killed nor exhausted. */
  readonly isAlive: (agent: string) => Promise<boolean>
  /** The tool calls that wait for a person, oldest first. */
  readonly approvals: () => Promise<ReadonlyArray<ApprovalRequest>>
  /** Lets the call of a request run, once. It rejects with `NotPending` if it is too late. */
  readonly approve: (id: string, options?: AnswerOptions) => Promise<ApprovalRequest>
  /** Refuses the call of a request. The agent's model is told the reason. */
  readonly reject: (id: string, options?: AnswerOptions) => Promise<ApprovalRequest>
  /** Receipts from the signed log, newest first. */
  readonly receipts: (query?: ReceiptQuery) => Promise<ReadonlyArray<Receipt>>
}

export const fleetControls = (run: <A>(effect: Effect.Effect<A, unknown, Services>) => Promise<A>): FleetControls => ({
  register: flow(Fleet.register, run),
  setBudget: flow(Fleet.setBudget, run),
  restoreBudget: flow(Fleet.restoreBudget, run),
  setDefaultBudget: flow(Fleet.setDefaultBudget, run),
  removeDefaultBudget: flow(Fleet.removeDefaultBudget, run),
  defaultBudgets: () => run(Fleet.defaultBudgets),
  remove: flow(Fleet.remove, run),
  resetSpend: flow(Fleet.resetSpend, run),
  adjust: flow(Fleet.adjust, run),
  recordSpend: flow(Fleet.recordSpend, run),
  status: () => run(Fleet.status),
  agents: flow(Fleet.agents, run),
  statusOf: flow(Fleet.statusOf, run),
  report: flow(Fleet.report, run),
  kill: flow(Fleet.kill, run),
  revive: flow(Fleet.revive, run),
  killAll: flow(Fleet.killAll, run),
  reviveAll: () => run(Fleet.reviveAll),
  isAlive: flow(Fleet.isAlive, run),
  approvals: () => run(Fleet.approvals),
  approve: flow(Fleet.approve, run),
  reject: flow(Fleet.reject, run),
  receipts: flow(Fleet.receipts, run)
})
