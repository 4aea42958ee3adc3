/** Agents and shared accounts: their budgets, their kill switch, their approvals, and what they have done and spent. */
import * as Effect from "effect/Effect"
import { checkAnswer, checkRequestId } from "../domain/approvals/options.ts"
import type { AnswerOptions, ApprovalRequest, NotPending } from "../domain/approvals/request.ts"
import type { StepOverran } from "../domain/errors.ts"
import { type AgentPage, type AgentQuery, checkAgentQuery } from "../domain/fleet/agentPage.ts"
import type { DefaultBudget } from "../domain/fleet/defaults.ts"
import type { UnknownAgent } from "../domain/fleet/errors.ts"
import { reasonFrom } from "../domain/fleet/operations.ts"
import {
  type Adjustment,
  type BudgetOptions,
  checkAdjustment,
  checkAgent,
  checkBudget,
  checkPattern,
  checkReason
} from "../domain/fleet/options.ts"
import { checkReportOptions, type ReportOptions, type ReportRow } from "../domain/fleet/report.ts"
import type { AgentStatus } from "../domain/fleet/status.ts"
import { checkReceiptQuery, type ReceiptQuery } from "../domain/log/query.ts"
import type { Receipt } from "../domain/log/receipt.ts"
import type { Spend } from "../domain/options/spend.ts"
import type { GuardUnavailable } from "../domain/reasons.ts"
import { recordSpend as record } from "../programs/plans/recordSpend.ts"
import { Accounts } from "../services/Accounts.ts"
import { Approvals } from "../services/Approvals.ts"
import { Audit } from "../services/Audit.ts"
import type { Clock } from "../services/Clock.ts"
import { KillSwitch } from "../services/KillSwitch.ts"
import type { Pricing } from "../services/Pricing.ts"

type Stored<A, Service, E = never> = Effect.Effect<A, E | GuardUnavailable, Service>

const about = <A, E, R>(agent: string, effect: Effect.Effect<A, E, R>, checkRest?: () => void) =>
  Effect.suspend(() => {
    checkAgent(agent)
    checkRest?.()
    return effect
  })

/** Call it at every start. It never resets spend, revives the agent or replaces a budget that an operator has set. */
export const register = (agent: string, budget: BudgetOptions = {}): Stored<AgentStatus, Accounts> =>
  about(
    agent,
    Accounts.use((accounts) => accounts.register(agent, budget)),
    () => checkBudget(budget)
  )

/**
 * Changes a budget as an operator, so that `register` leaves it alone. What `budget` leaves out stays as it is, and
 * `Infinity` lifts a limit. Setting a limit also fixes its window, so a program's amounts for another window are ignored.
 */
export const setBudget = (agent: string, budget: BudgetOptions): Stored<AgentStatus, Accounts> =>
  about(
    agent,
    Accounts.use((accounts) => accounts.setBudget(agent, budget)),
    () => checkBudget(budget)
  )

/** Goes back to the budget that was last registered, or else to the default. */
export const restoreBudget = (agent: string): Stored<AgentStatus, Accounts, UnknownAgent> =>
  about(
    agent,
    Accounts.use((accounts) => accounts.restoreBudget(agent))
  )

/**
 * Gives each name that matches a pattern such as `customer:*` this budget, from its next step. What is left out stays.
 * A program that registers any limit replaces the default, and an operator's options override it one by one.
 */
export const setDefaultBudget = (
  pattern: string,
  budget: BudgetOptions
): Stored<ReadonlyArray<DefaultBudget>, Accounts> =>
  Accounts.use((accounts) => {
    checkPattern(pattern)
    checkBudget(budget)
    return accounts.setDefault(pattern, budget)
  })

/** Removes a pattern's default budget. */
export const removeDefaultBudget = (pattern: string): Stored<ReadonlyArray<DefaultBudget>, Accounts> =>
  Accounts.use((accounts) => {
    checkPattern(pattern)
    return accounts.setDefault(pattern, null)
  })

/** The default budgets, in the order of their patterns. */
export const defaultBudgets: Stored<ReadonlyArray<DefaultBudget>, Accounts> = Accounts.use(({ defaults }) => defaults)

/** Deletes an agent or shared account with its budget, its kill and its history. Its receipts stay. */
export const remove = (agent: string): Stored<AgentStatus, Accounts, UnknownAgent> =>
  about(
    agent,
    Accounts.use((accounts) => accounts.remove(agent))
  )

/** Counts the current window from zero again. Reports keep the history. */
export const resetSpend = (agent: string): Stored<AgentStatus, Accounts, UnknownAgent> =>
  about(
    agent,
    Accounts.use((accounts) => accounts.resetSpend(agent))
  )

/** Corrects what is spent, or moves the dollar limit, by an amount. */
export const adjust = (agent: string, adjustment: Adjustment): Stored<AgentStatus, Accounts, UnknownAgent> =>
  about(
    agent,
    Accounts.use((accounts) => accounts.adjust(agent, adjustment)),
    () => checkAdjustment(adjustment)
  )

/**
 * Books spend that was made elsewhere. It then fails if that crossed the budget, the agent is killed, or the model has no
 * price under a dollar limit. Never repeat it: even in an outage the spend is kept, and written when the store is back.
 * With a `model`, a bare `tokens` is priced as output and is unconfirmed.
 */
export const recordSpend = (
  agent: string,
  spend: Spend
): Effect.Effect<void, StepOverran, Accounts | Clock | Pricing> => about(agent, record(agent, spend))

/** Every agent and shared account, in the order of their names. */
export const status: Stored<ReadonlyArray<AgentStatus>, Accounts> = Accounts.use((accounts) => accounts.status)

/** A page of agents and shared accounts, and the kill-all that is in force, if any. */
export const agents = (query: AgentQuery = {}): Stored<AgentPage, Accounts> =>
  Accounts.use((accounts) => {
    checkAgentQuery(query)
    return accounts.page(query)
  })

/** One agent or shared account. */
export const statusOf = (agent: string): Stored<AgentStatus, Accounts, UnknownAgent> =>
  about(
    agent,
    Accounts.use((accounts) => accounts.statusOf(agent))
  )

/** Spend by day, agent and model. A cost counts once, under its innermost agent or else its first account by name. */
export const report = (options: ReportOptions = {}): Stored<ReadonlyArray<ReportRow>, Accounts> =>
  Accounts.use((accounts) => {
    checkReportOptions(options)
    return accounts.report(options)
  })

/**
 * Blocks the agent's later steps and cuts off those in flight, in every process. It succeeds once that is durable. An
 * unknown name is added, killed. In Effect, a stop is confirmed when the fibers end, even if a promise runs on.
 */
export const kill = (agent: string, reason?: string): Stored<AgentStatus, KillSwitch> =>
  about(
    agent,
    KillSwitch.use((killSwitch) => killSwitch.kill(agent, reasonFrom(reason))),
    () => checkReason(reason)
  )

/** Lets new sessions of the agent work. Those that the kill ended stay ended. */
export const revive = (agent: string): Stored<AgentStatus, KillSwitch, UnknownAgent> =>
  about(
    agent,
    KillSwitch.use((killSwitch) => killSwitch.revive(agent))
  )

/**
 * Kills every agent and shared account, and each that appears before `reviveAll`. It gives the first 100. `onKill` is
 * called for those, and for each agent that has a session.
 */
export const killAll = (reason?: string): Stored<ReadonlyArray<AgentStatus>, KillSwitch> =>
  KillSwitch.use((killSwitch) => {
    checkReason(reason)
    return killSwitch.killAll(reasonFrom(reason))
  })

/** Lifts `killAll`. Agents that were killed by name stay killed. It gives the first 100 agents. */
export const reviveAll: Stored<ReadonlyArray<AgentStatus>, KillSwitch> = KillSwitch.use(
  (killSwitch) => killSwitch.reviveAll
)

/** Whether the agent is neither killed nor exhausted. */
export const isAlive = (agent: string): Stored<boolean, KillSwitch> =>
  about(
    agent,
    KillSwitch.use((killSwitch) => killSwitch.isAlive(agent))
  )

/** The tool calls that wait for a person, oldest first. */
export const approvals: Stored<ReadonlyArray<ApprovalRequest>, Approvals> = Approvals.use(({ pending }) => pending)

const answering =
  (approved: boolean) =>
  (id: string, options: AnswerOptions = {}): Stored<ApprovalRequest, Approvals, NotPending> =>
    Approvals.use(({ decide }) => {
      checkRequestId({ id: id ?? null })
      checkAnswer(options)
      return decide(id.trim().toLowerCase(), { ...options, approved })
    })

/** Lets the call of a request run, once. */
export const approve = answering(true)

/** Refuses the call of a request. The agent's model is told the reason. */
export const reject = answering(false)

/** Receipts from the signed log, newest first. */
export const receipts = (query: ReceiptQuery = {}): Stored<ReadonlyArray<Receipt>, Audit> =>
  Audit.use((audit) => {
    checkReceiptQuery(query)
    return audit.list(query)
  })
