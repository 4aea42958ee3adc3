/**
 * Every route of the gateway, and who may use it. The server, the OpenAPI document and the client are built from it.
 */
import * as Schema from "effect/Schema"
import type { Role } from "../domain/access/key.ts"
import { ApprovalId, ApprovalRequest, ApprovalClaim, ApprovalStatus, states } from "../domain/approvals/request.ts"
import { GuardEvent } from "../domain/events.ts"
import { Leaf, LogState } from "../domain/log/query.ts"
import { DecisionDraft, type Receipt, receiptTypes } from "../domain/log/receipt.ts"
import * as M from "./messages.ts"

const { Array, Boolean, Finite, Literals, NullOr, String, Struct, optional } = Schema

export interface Route<In extends Input = Input, Out extends Schema.Top = Schema.Top> {
  readonly method: "GET" | "POST"
  readonly path: `/${string}`
  readonly roles: ReadonlyArray<Role>
  readonly summary: string
  /** The query of a GET, or the JSON body of a POST. */
  readonly input: In
  readonly output: Out
  /** With `events`, the reply is a stream of server-sent events, and `output` is the schema of each event. */
  readonly reply: "json" | "text" | "events"
}

type Input = Schema.Struct<Schema.Struct.Fields>

const route =
  (method: Route["method"], reply: Route["reply"] = "json") =>
  <In extends Input, Out extends Schema.Top>(
    path: Route["path"],
    roles: ReadonlyArray<Role>,
    summary: string,
    input: In,
    output: Out
  ): Route<In, Out> => ({
    method,
    path,
    roles,
    summary,
    input,
    output,
    reply
  })

const [get, post, text, events] = [route("GET"), route("POST"), route("GET", "text"), route("GET", "events")]

// On every route, an agent's key can read and change only the accounts that it covers.
const anyone = ["agent", "approver", "admin"] as const
const spenders = ["agent", "admin"] as const
const people = ["approver", "admin"] as const
const admins = ["admin"] as const

const agent = { agent: M.Name }
const Agent = Struct(agent)
const Statuses = Array(M.AgentStatus)
const reason = { reason: optional(String) }
const OwnRequest = Struct({ id: ApprovalId, ...agent })
const Answer = Struct({ id: M.Text, ...reason, by: optional(M.Text) })
const Reference = Struct({ receipt: M.Text })
const limit = optional(Schema.Int.check(Schema.isBetween({ minimum: 1, maximum: M.MAX_BATCH })))
const period = {
  account: optional(M.Name),
  since: optional(M.Text),
  until: optional(M.Text),
  timeZone: optional(M.Text)
}
const GroupedPeriod = Struct({
  ...period,
  by: M.Text.annotate({ description: "One or more of day,account,agent,model" })
})

const Rate = Struct({ status: M.AgentStatus, perHour: M.Cost, runsOutAt: NullOr(String) })

/** A later release may add fields and types, so only those that every receipt has are checked. */
const AnyReceipt = Schema.StructWithRest(Struct({ index: Finite, id: String, at: String, type: String }), [
  Schema.Record(String, Schema.Unknown)
]) as unknown as Schema.Codec<Receipt>

export const routes = {
  me: get("/v1/me", anyone, "Say whose key this is", M.Empty, M.Caller),
  openApi: get("/openapi.json", anyone, "This document", M.Empty, Schema.Unknown),
  metrics: text("/metrics", people, "Prometheus metrics", M.Empty, String),
  live: events(
    "/v1/live",
    anyone,
    "Follow agents, approvals and the log. With agents=false or approvals=false, that list is empty",
    Struct({ agents: optional(Boolean), approvals: optional(Boolean) }),
    M.Update
  ),
  kills: events("/v1/kills", anyone, "Hear of each kill at once", M.Empty, M.Kills),

  check: post("/v1/check", spenders, "Decide on a tool call. Run it only if the outcome is allow", M.Check, M.Checked),
  verdict: post(
    "/v1/verdicts",
    spenders,
    "Ask the policy, for a client that writes the receipt with its hold",
    Struct({ ...M.ToolCall.fields, parameters: optional(Array(String)), history: optional(M.CallHistory) }),
    M.VerdictWithMemory
  ),
  history: post("/v1/histories/read", spenders, "Read a shared history of tool calls", M.HistoryKey, M.CallHistory),
  replaceHistory: post(
    "/v1/histories/replace",
    spenders,
    "Replace a shared history, if it is still at this revision",
    Struct({ ...M.HistoryKey.fields, revision: Schema.Int, next: M.CallHistory }),
    Schema.Boolean
  ),
  reserve: post("/v1/holds", spenders, "Reserve a step's worst case, before it starts", M.Reserve, M.Reserved),
  renew: post("/v1/holds/renew", spenders, "Keep holds open", M.Renew, M.AccountUpdates),
  settle: post("/v1/holds/settle", spenders, "End a hold, and charge what the step cost", M.Settle, M.Settled),
  look: post(
    "/v1/accounts",
    spenders,
    "Say how much room some accounts have, adding any that are new",
    M.AccountsRequest,
    M.AccountsResponse
  ),
  usage: post("/v1/usage", spenders, "Book spend that had no hold", M.Usage, M.Recorded),
  events: post(
    "/v1/events",
    spenders,
    "Report events, for the metrics",
    Struct({ id: M.Id, events: M.listOf(GuardEvent, M.MAX_BATCH) }),
    M.Empty
  ),
  decisions: post(
    "/v1/decisions",
    spenders,
    "Write the receipts of checks and of stopped steps",
    Struct({ receipts: M.listOf(DecisionDraft, M.MAX_BATCH), dropped: optional(M.Count) }),
    M.Empty
  ),

  agents: get("/v1/agents", anyone, "List all agents and shared accounts at once", M.Empty, Statuses),
  agentPage: get(
    "/v1/agents/page",
    anyone,
    "Search, sort and page through them, and say whether all are killed",
    M.AgentQuery,
    M.AgentPage
  ),
  agent: get("/v1/agents/status", anyone, "Show one", Agent, M.AgentStatus),
  isAlive: get(
    "/v1/agents/alive",
    anyone,
    "Say whether it is neither killed nor exhausted",
    Agent,
    Struct({ alive: Boolean })
  ),
  register: post(
    "/v1/agents/register",
    spenders,
    "Give a program's budget. An agent's key cannot loosen one",
    Struct({ ...agent, budget: M.Budget }),
    M.AgentStatus
  ),
  kill: post("/v1/agents/kill", spenders, "Kill an agent", Struct({ ...agent, ...reason }), M.AgentStatus),
  revive: post("/v1/agents/revive", admins, "Let it work again", Agent, M.AgentStatus),
  remove: post("/v1/agents/remove", admins, "Delete it and its history. Its receipts stay", Agent, M.AgentStatus),
  killAll: post(
    "/v1/agents/kill-all",
    admins,
    "Kill every agent, and each new one. Lists the first 100",
    Struct(reason),
    Statuses
  ),
  reviveAll: post("/v1/agents/revive-all", admins, "Lift that. Lists the first 100", M.Empty, Statuses),
  setBudget: post(
    "/v1/budgets/set",
    admins,
    "Set a budget as an operator",
    Struct({ ...agent, budget: M.Budget, ifVersion: M.ifVersion }),
    M.AgentStatus
  ),
  defaults: get("/v1/budgets/defaults", people, "List the default budgets", M.Empty, M.DefaultBudgets),
  setDefault: post(
    "/v1/budgets/defaults/set",
    admins,
    "Set the budget of each name that matches a pattern and has none of its own",
    Struct({ pattern: M.Name, budget: M.Budget, ifVersion: M.ifVersion }),
    M.DefaultBudgets
  ),
  removeDefault: post(
    "/v1/budgets/defaults/remove",
    admins,
    "Remove a default budget",
    Struct({ pattern: M.Name, ifVersion: M.ifVersion }),
    M.DefaultBudgets
  ),
  restoreBudget: post("/v1/budgets/restore", admins, "Go back to the program's budget", Agent, M.AgentStatus),
  resetSpend: post("/v1/budgets/reset", admins, "Count the window from zero again", Agent, M.AgentStatus),
  adjust: post(
    "/v1/budgets/adjust",
    admins,
    "Correct the spend or move the limit",
    Struct({ ...agent, spentUsd: optional(Finite), limitUsd: optional(Finite) }),
    M.AgentStatus
  ),
  report: get(
    "/v1/report",
    anyone,
    "Spend by day, agent and model",
    Struct({ ...period, byAccount: optional(Boolean) }),
    Array(M.ReportRow)
  ),
  reportCsv: text("/v1/report/csv", people, "What `breakwater report --csv` prints", GroupedPeriod, String),
  reportSummary: get(
    "/v1/report/summary",
    people,
    "A period's total, its days, and its 200 largest or latest groups",
    GroupedPeriod,
    Struct({ total: NullOr(M.GroupedRow), days: Array(M.GroupedRow), rows: Array(M.GroupedRow), count: Finite })
  ),
  rates: post(
    "/v1/spend/rates",
    people,
    "Who is spending now, fastest first, and when each budget runs out at that rate",
    Struct({ accounts: optional(M.listOf(M.Name, M.MAX_BATCH)), search: optional(M.Text), limit }),
    Array(Rate)
  ),
  ratePage: get(
    "/v1/spend/agents",
    people,
    "A page of agents, and the rates of those that are spending. The rates are null while they cannot be read",
    M.AgentQuery,
    Struct({ ...M.AgentPage.fields, rates: NullOr(Array(Rate)) })
  ),
  spend: get(
    "/v1/spend",
    people,
    "Recent spend by quarter hour and model",
    Struct({ account: optional(M.Name), hours: Schema.Int.check(Schema.isBetween({ minimum: 1, maximum: 168 })) }),
    Array(Struct({ atMillis: Finite, model: String, usd: Finite, unconfirmedUsd: Finite }))
  ),

  approvals: get(
    "/v1/approvals",
    anyone,
    "List the calls that wait for a person, oldest first",
    Struct({ agent: optional(M.Name), search: optional(M.Text), limit: optional(M.Count) }),
    Array(ApprovalRequest)
  ),
  approval: get(
    "/v1/approvals/status",
    people,
    "Show one request, and how it ended. Its arguments are null once it has",
    Struct({ id: M.Text }),
    Struct({ request: ApprovalRequest, state: Literals(states), by: optional(String), note: optional(String) })
  ),
  approve: post("/v1/approvals/approve", people, "Let one run, once", Answer, ApprovalRequest),
  reject: post("/v1/approvals/reject", people, "Refuse one", Answer, ApprovalRequest),
  claim: post(
    "/v1/approvals/claim",
    spenders,
    "Use the answer to a call, or ask for one",
    ApprovalClaim,
    ApprovalStatus
  ),
  stillPending: post(
    "/v1/approvals/pending",
    spenders,
    "Say which of these requests still wait",
    Struct({ ids: M.listOf(ApprovalId, 100_000) }),
    Array(String)
  ),
  giveBack: post(
    "/v1/approvals/give-back",
    spenders,
    "Return an approval whose step never started",
    Struct({ ...OwnRequest.fields, ticket: M.Id }),
    M.Empty
  ),
  withdraw: post("/v1/approvals/withdraw", spenders, "Take back a request", OwnRequest, M.Empty),

  receipts: get(
    "/v1/receipts",
    anyone,
    "List receipts, newest first",
    Struct({
      agent: optional(M.Name),
      type: optional(Literals(receiptTypes)),
      outcome: optional(M.Text),
      tool: optional(M.Text),
      session: optional(M.Text),
      since: optional(M.Text),
      until: optional(M.Text),
      before: optional(M.Count),
      after: optional(M.Count),
      stopped: optional(Boolean),
      shadow: optional(Boolean),
      limit: optional(M.Count)
    }),
    Array(AnyReceipt)
  ),
  chain: get(
    "/v1/receipts/chain",
    anyone,
    "Show a receipt and those linked to it",
    Reference,
    Struct({ receipt: AnyReceipt, chain: Array(AnyReceipt) })
  ),
  stops: get(
    "/v1/receipts/stops",
    people,
    "The latest stops, with the repeats of each as one",
    Struct({ account: optional(M.Name), limit }),
    Array(Struct({ first: AnyReceipt, last: AnyReceipt, times: Finite }))
  ),
  timeline: get(
    "/v1/receipts/timeline",
    people,
    "The last 200 steps of the session that a receipt belongs to, oldest first",
    Struct({ ...Reference.fields, before: optional(M.Count) }),
    Struct({ receipts: Array(AnyReceipt), hasEarlier: Boolean })
  ),
  prove: get(
    "/v1/receipts/proof",
    anyone,
    "Prove that a receipt is in the log",
    Reference,
    Struct({ leaf: String, index: Finite, hashes: Array(String), checkpoint: String, salt: NullOr(String) })
  ),
  log: get("/v1/log", anyone, "The latest checkpoint, and the verifier key", M.Empty, LogState),
  leaves: get(
    "/v1/log/leaves",
    people,
    "A page of the log, for an export",
    Struct({ from: M.Count, to: M.Count }),
    Array(Leaf)
  ),
  consistency: get(
    "/v1/log/consistency",
    anyone,
    "Prove that the log extends an earlier one",
    Struct({ earlier: M.Count, size: M.Count }),
    Array(String)
  ),
  prune: post(
    "/v1/log/prune",
    admins,
    "Erase old receipts",
    Struct({ beforeMillis: Schema.Int }),
    Struct({ pruned: Finite })
  ),
  rotate: post(
    "/v1/log/rotate",
    admins,
    "Change to a new signing key, which this gateway makes",
    Struct({ lost: optional(Boolean) }),
    Struct({ key: String })
  )
}

export type Routes = typeof routes
export type RouteName = keyof Routes
export type InputOf<Name extends RouteName> = Routes[Name]["input"]["Type"]
export type OutputOf<Name extends RouteName> = Routes[Name]["output"]["Type"]

export const HEALTH = "/health"

export const MAX_BODY_MIB = 8
