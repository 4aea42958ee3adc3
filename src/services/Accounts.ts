import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { AgentPage, AgentQuery } from "../domain/fleet/agentPage.ts"
import type { DefaultBudget } from "../domain/fleet/defaults.ts"
import type { UnknownAgent } from "../domain/fleet/errors.ts"
import type { Adjustment, BudgetOptions } from "../domain/fleet/options.ts"
import type { ReportOptions, ReportRow } from "../domain/fleet/report.ts"
import type { AgentStatus } from "../domain/fleet/status.ts"
import type { Bill } from "../domain/quote.ts"
import type { GuardUnavailable, Reason } from "../domain/reasons.ts"

type Changed<E = never> = Effect.Effect<AgentStatus, E | GuardUnavailable>

type Defaults = Effect.Effect<ReadonlyArray<DefaultBudget>, GuardUnavailable>

interface Precondition {
  /** For a gateway: the `budgetVersion` that its caller read. */
  readonly ifVersion?: string | undefined
}

/** The budgets of agents and shared accounts, and what they have spent. */
export class Accounts extends Context.Service<
  Accounts,
  {
    /** Sets a program's own budget. Spend, a kill, and whatever an operator has set all stay as they are. */
    readonly register: (agent: string, budget: BudgetOptions, terms?: { readonly mayLoosen: boolean }) => Changed
    /** Sets a budget as an operator. An option that is left out stays as it is. */
    readonly setBudget: (agent: string, budget: BudgetOptions, terms?: Precondition) => Changed
    /** Sets a pattern's default budget in the same way, or with `null` removes it. It gives all the defaults. */
    readonly setDefault: (pattern: string, budget: BudgetOptions | null, terms?: Precondition) => Defaults
    readonly defaults: Defaults
    /** Deletes an account and its history, and gives its last status. */
    readonly remove: (agent: string) => Changed<UnknownAgent>
    readonly restoreBudget: (agent: string) => Changed<UnknownAgent>
    readonly resetSpend: (agent: string) => Changed<UnknownAgent>
    readonly adjust: (agent: string, adjustment: Adjustment) => Changed<UnknownAgent>
    /** Records spend that had no hold. Returns the reason why the agent should now stop, if there is one. */
    readonly record: (agent: string, bill: Bill) => Effect.Effect<Reason | undefined>
    readonly statusOf: (agent: string) => Changed<UnknownAgent>
    /** Every account, sorted by name. Like `statusOf` and `report`, it waits for this process's writes in flight. */
    readonly status: Effect.Effect<ReadonlyArray<AgentStatus>, GuardUnavailable>
    readonly page: (query: AgentQuery) => Effect.Effect<AgentPage, GuardUnavailable>
    readonly report: (options: ReportOptions) => Effect.Effect<ReadonlyArray<ReportRow>, GuardUnavailable>
  }
>()("breakwater/Accounts") {}
