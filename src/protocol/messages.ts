/** The schemas of the gateway's requests and responses. Money is in dollars, and a limit of `null` means no limit. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { roles } from "../domain/access/key.ts"
import { argumentKinds, outcomes } from "../domain/firewall/policy/decision.ts"
import { MAX_VALUES } from "../domain/firewall/policy/history.ts"
import { agentFilters, agentOrders, MAX_AGENT_PAGE } from "../domain/fleet/agentPage.ts"
import { budgetModes, isName, MAX_FURTHER_LIMITS, MAX_STORED_NAME_LENGTH } from "../domain/fleet/options.ts"
import { periods } from "../domain/fleet/window.ts"
import { DecisionDraft, OutcomeDraft } from "../domain/log/receipt.ts"
import { MAX_STEP_USD } from "../domain/money.ts"
import { MAX_NAME_LENGTH } from "../domain/options/validation.ts"

const { Array, Boolean, Finite, Int, Literal, Literals, NullOr, Record, String, Struct, Union, Unknown, optional } =
  Schema

const optionalField = <S extends Schema.Top>(schema: S, description: string) =>
  optional(schema.annotate({ description }))

export const listOf = <S extends Schema.Top>(item: S, max: number) => Array(item).check(Schema.isMaxLength(max))

export const MAX_BATCH = 1000

export const Name = String.check(
  Schema.isMinLength(1),
  Schema.isMaxLength(MAX_STORED_NAME_LENGTH),
  Schema.makeFilter(isName, {
    expected: `a name of 1 to ${MAX_STORED_NAME_LENGTH} characters, with no control characters and no space at either end`
  })
)
export const Text = String.check(Schema.isMaxLength(MAX_NAME_LENGTH))
export const Count = Int.check(Schema.isBetween({ minimum: 0, maximum: 1e12 }))
export const Id = String.check(Schema.isPattern(/^[\w.:-]{1,100}$/))
const Usd = Finite.check(Schema.isBetween({ minimum: 0, maximum: MAX_STEP_USD }))
const Limit = NullOr(Finite)

export const Empty = Struct({})

export const Cost = Struct({ usd: Finite, tokens: Finite, modelCalls: Finite })
export const Limits = Struct({ usd: Limit, tokens: Limit, modelCalls: Limit })

const givenLimits = {
  usd: optional(Limit),
  tokens: optional(Limit),
  modelCalls: optional(Limit),
  per: optional(Literals(periods))
}

export const Budget = Struct({
  ...givenLimits,
  also: optionalField(
    listOf(
      Struct({ ...givenLimits, rolling: optionalField(Text, 'In place of per: from "1 minute" to "31 days"') }),
      MAX_FURTHER_LIMITS
    ),
    "Further limits, each in a window of its own. The list replaces the one before"
  ),
  billingDay: optionalField(Int, "The day on which a month starts, from 1 to 31"),
  timeZone: optional(Text),
  alertAt: optional(Array(Finite)),
  mode: optionalField(
    Literals(budgetModes),
    "By default enforce. A budget in shadow mode meters and alerts, and stops nothing"
  )
})

/** A field that a 0.1.0 gateway leaves out. */
const added = <S extends Schema.Top>(schema: S, fallback: S["Encoded"]) =>
  schema.pipe(Schema.withDecodingDefaultKey(Effect.succeed(fallback)))

const budgetFields = {
  ...Limits.fields,
  per: Literals(periods),
  timeZone: String,
  alertAt: Array(Finite),
  mode: added(Literals(budgetModes), "enforce"),
  billingDay: added(Finite, 1),
  also: added(Array(Struct({ ...Limits.fields, per: NullOr(Literals(periods)), rolling: NullOr(String) })), [])
}

export const ifVersion = optionalField(
  Text,
  "The budgetVersion that you read. If the budget has changed since, the answer is Conflict"
)

export const DefaultBudgets = Array(
  Struct({ pattern: String, budget: Struct(budgetFields), budgetVersion: String }).annotate({
    identifier: "DefaultBudget"
  })
)

export const AgentStatus = Struct({
  agent: String,
  state: Literals(["alive", "killed", "exhausted"]),
  overShadowBudget: added(Boolean, false),
  spentUsd: Finite,
  heldUsd: Finite,
  unconfirmedUsd: Finite,
  tokens: Finite,
  modelCalls: Finite,
  running: Finite,
  budget: Struct({ ...budgetFields, setBy: Literals(["program", "operator"]) }),
  budgetVersion: added(String, ""),
  defaultPattern: added(NullOr(String), null),
  also: added(
    Array(Struct({ spentUsd: Finite, heldUsd: Finite, tokens: Finite, modelCalls: Finite, renewsAt: NullOr(String) })),
    []
  ),
  renewsAt: NullOr(String),
  lifetimeUsd: Finite,
  lastActiveAt: NullOr(String),
  kill: NullOr(Struct({ reason: String, at: String, stop: Literals(["requested", "confirmed", "unknown"]) }))
}).annotate({ identifier: "AgentStatus" })

const KillAll = NullOr(Struct({ reason: String, at: String })).annotate({
  description: "The kill of all agents that is in force, if any"
})

export const AgentQuery = Struct({
  search: optionalField(Text, "Only names that contain this text, in either letter case"),
  only: optionalField(Literals(agentFilters), "running is those with operations in flight, or an unconfirmed stop"),
  sort: optionalField(Literals(agentOrders), "By default name. Any other order reads every account that is found"),
  after: optionalField(Text, "The next of the page before"),
  limit: optionalField(Int.check(Schema.isBetween({ minimum: 1, maximum: MAX_AGENT_PAGE })), "By default 100")
})

export const AgentPage = Struct({ agents: Array(AgentStatus), next: NullOr(String), killAll: KillAll })

/** How many accounts there are, how many have operations in flight, and how many are in each state but alive. */
export const Overview = Struct({ accounts: Finite, running: Finite, killed: Finite, exhausted: Finite })
export type Overview = typeof Overview.Type

const reportFigures = { spentUsd: Finite, unconfirmedUsd: Finite, tokens: Finite, modelCalls: Finite }

export const ReportRow = Struct({
  day: String,
  account: Schema.optionalKey(String),
  agent: String,
  model: NullOr(String),
  ...reportFigures
})

export const GroupedRow = Struct({
  day: Schema.optionalKey(String),
  account: Schema.optionalKey(String),
  agent: Schema.optionalKey(String),
  model: Schema.optionalKey(NullOr(String)),
  ...reportFigures
})

const Window = Struct({ per: optional(String), renewsAtMillis: optional(Finite) })

/** The state of an account after a request. */
export const AccountView = Struct({
  name: String,
  revision: Finite,
  limits: Limits,
  shadowLimits: optionalField(Limits, "The limits of a budget in shadow mode. Those in limits are then all null"),
  spent: Cost,
  held: Cost,
  unconfirmedUsd: Finite,
  refused: Boolean,
  renewsAtMillis: NullOr(Finite),
  windows: optionalField(
    Struct({ nanoUsd: Window, tokens: Window, modelCalls: Window }),
    "With further limits, each figure is that of the window with the least left. This names those windows"
  ),
  holdsEnded: Finite,
  kill: NullOr(
    Struct({ serial: Finite, active: Boolean, reason: String, atMillis: Finite, receiptId: String, all: Boolean })
  )
}).annotate({ identifier: "Account" })
export type AccountView = typeof AccountView.Type

const noticeFields = { agent: String, at: String, message: String }

const Notice = Union([
  Struct({
    ...noticeFields,
    type: Literal("alert"),
    limit: Literals(["usd", "tokens", "modelCalls"]),
    threshold: Finite,
    used: Finite,
    max: Finite,
    per: optional(String)
  }),
  Struct({ ...noticeFields, type: Literal("kill"), by: Literals(["hand", "budget"]), reason: String })
]).annotate({ identifier: "Notice" })

/** Optional fields of every response about holds. Only Breakwater's own client is sent `accounts` each time. */
export const AccountUpdates = Struct({ accounts: optional(Array(AccountView)), notices: optional(Array(Notice)) })
export type AccountUpdates = typeof AccountUpdates.Type

/** `error` is the tag of a stop's reason or of a gateway error. `details` has that error's fields. */
export const ErrorBody = Struct({ error: String, message: String, details: optional(Unknown) })

export const Problem = Struct({
  ...ErrorBody.fields,
  ...AccountUpdates.fields
})
export type Problem = typeof Problem.Type

export const Caller = Struct({
  id: String,
  role: Literals(roles),
  name: optional(String),
  agent: optional(String),
  keysCommand: optionalField(String, "For an admin: the shell command that makes a key on this gateway's store")
})

export const ToolCall = Struct({
  tool: Text,
  args: optional(Unknown),
  agent: optionalField(Name, "By default the key's own"),
  kinds: optional(Record(String, Literals(argumentKinds))),
  annotations: optionalField(
    Struct({ destructiveHint: optional(Boolean), readOnlyHint: optional(Boolean) }),
    "What an MCP server says of the tool"
  ),
  cwd: optional(Text)
})

const verdictFields = { outcome: Literals(outcomes), rule: String, reason: String }

const Verdict = Struct({
  ...verdictFields,
  challenge: Schema.optionalKey(String),
  safePath: Schema.optionalKey(String),
  shadow: Schema.optionalKey(Struct(verdictFields)),
  policy: Schema.optionalKey(String)
})

const Kept = optional(Schema.Union([String, Finite, Boolean]))

export const CallHistory = Struct({
  revision: Count,
  tallies: listOf(
    Struct({
      name: Text,
      count: Count,
      sum: Finite,
      latest: listOf(Struct({ position: Count, value: Kept }), MAX_VALUES)
    }),
    1000
  )
})

export const HistoryKey = Struct({ agent: optionalField(Name, "By default the key's own"), id: String })

/** For a client that keeps its session's history itself. */
export const VerdictWithMemory = Struct({
  ...Verdict.fields,
  remember: Schema.optionalKey(Schema.Array(Struct({ name: String, part: Count, value: Kept }))),
  needsHistory: Schema.optionalKey(Boolean)
})

export const Check = Struct({
  ...ToolCall.fields,
  accounts: optionalField(listOf(Name, 16), "Shared accounts. An approval is good for these alone"),
  runId: optionalField(Text, "Your own id for the run. An approval is good for that run alone"),
  historyId: optionalField(
    Text,
    "Calls with the same id share a history, for rules with a memory. By default the runId"
  ),
  retryOf: optionalField(Text, "The receiptId of the block that this call is a retry of"),
  checkOnly: optionalField(Boolean, "Only ask the policy. No approval is asked for or used")
})

export const Checked = Struct({ ...Verdict.fields, receiptId: String, approvalId: optional(String) })

const spenderFields = {
  agent: optionalField(Name, "By default the key's own"),
  accounts: optionalField(listOf(Name, 64), "Shared accounts to charge as well"),
  enclosing: optionalField(Id, "The hold that this is inside. It draws on that one first")
}

const leaseFields = {
  lease: optionalField(Id, "Holds that name one lease are renewed together. By default each has its own"),
  leaseSeconds: optionalField(
    Finite.check(Schema.isBetween({ minimum: 1, maximum: 86_400 })),
    "A hold that is not renewed for this long is charged in full. By default 600"
  )
}

export const Reserve = Struct({
  id: optionalField(Id, "Your own, which makes the request safe to repeat"),
  ...spenderFields,
  ...leaseFields,
  maxUsd: Usd,
  maxTokens: optional(Count),
  modelCalls: optionalField(Count, "By default 1 with a model, and otherwise 0"),
  model: optional(Text),
  name: optional(Text),
  waitSeconds: optionalField(
    Finite.check(Schema.isBetween({ minimum: 0, maximum: 120 })),
    "How long to wait for other holds to end. By default 30"
  ),
  terms: optionalField(
    Struct({
      certainModelCalls: Count,
      capped: Boolean,
      provisional: Boolean,
      patient: Boolean,
      checkOnly: Boolean,
      receipt: optional(DecisionDraft)
    }),
    "For Breakwater's own client"
  )
})

export const Reserved = Struct({
  id: String,
  receiptId: optional(String),
  shadow: optionalField(ErrorBody, "Why a budget in shadow mode would have refused it. The step may start"),
  ...AccountUpdates.fields
})

const tokenCounts = {
  inputTokens: optional(Count),
  outputTokens: optional(Count),
  cacheReadTokens: optional(Count),
  cacheWriteTokens: optional(Count)
}

const used = {
  usage: optionalField(
    Struct({ usd: optional(Usd), model: optional(Text), ...tokenCounts }),
    "What it cost, in dollars or as a model's tokens. Without it, the whole hold is charged"
  ),
  charge: optionalField(
    Struct({ usd: Usd, tokens: Count, modelCalls: Count, confirmed: Boolean, model: optional(Text) }),
    "In place of usage, for a client that has priced it"
  ),
  receipt: optionalField(OutcomeDraft, "For Breakwater's own client")
}

export const Settle = Struct({
  id: Id,
  outcome: optionalField(
    Literals(["completed", "failed", "interrupted", "not-started"]),
    "By default completed. A step that never started costs nothing"
  ),
  ...used
})

const settled = { costUsd: Finite, overrun: optional(ErrorBody), atFault: Boolean }

export const Settled = Struct({ ...settled, ...AccountUpdates.fields })

export const Usage = Struct({
  entries: listOf(
    Struct({ id: optionalField(Id, "Your own, which makes the entry safe to repeat"), ...spenderFields, ...used }),
    MAX_BATCH
  )
})

export const Recorded = Struct({
  entries: Array(Struct({ ...settled, stop: optional(ErrorBody) })),
  ...AccountUpdates.fields
})

export const Renew = Struct({
  id: optionalField(Id, "A hold. Otherwise give lease and accounts"),
  ...leaseFields,
  accounts: optional(listOf(Name, MAX_BATCH)),
  running: optionalField(
    Array(Count),
    "For each account, the operations that have outlived their holds. It needs a lease of its own"
  )
})

export const AccountsRequest = Struct({ accounts: listOf(Name, MAX_BATCH), enclosing: optional(Id) })

export const AccountsResponse = Struct({
  room: Struct({ free: Limits, left: Limits, whole: Limits }),
  ...AccountUpdates.fields
})

/** It follows the first page of agents. The first event lists them all, and later events only those that changed. */
export const Update = Struct({
  agents: Array(AgentStatus),
  gone: optionalField(Array(String), "The agents that were removed, or are no longer followed"),
  overview: NullOr(Overview).annotate({ description: "Null until the fleet has been counted, and for an agent's key" }),
  killAll: KillAll,
  approvals: Array(String),
  waiting: Struct({ count: Finite, version: String }).annotate({
    description: "How many calls wait for a person. The version changes whenever one is added or ends"
  }),
  receipts: Finite,
  nowMillis: optionalField(Finite, "By the store's clock")
})
export type Update = typeof Update.Type

/**
 * `changes` increases with each kill, revive and budget change. The event is also sent every second, as a heartbeat.
 */
export const Kills = Struct({ changes: Finite, killed: Array(Struct({ agent: String, reason: String })) })
