/** What a receipt says. These shapes are the published format: a field may be added, and none may change. */
import * as Schema from "effect/Schema"
import { toUsd } from "../money.ts"
import type { Charge } from "../tally.ts"
import { RECEIPT_ID } from "./receiptId.ts"

const { Boolean, Finite: Number, Literal, Literals, Struct, optional } = Schema

// A gateway takes some receipts from its clients, so each field has a limit.
const String = Schema.String.check(Schema.isMaxLength(1024))
const Texts = Schema.Array(String).check(Schema.isMaxLength(64))
export const ReceiptId = Schema.String.check(Schema.isPattern(RECEIPT_ID))

export const EVERY_AGENT = "*"

const common = {
  id: ReceiptId,
  /** The agent or shared account. `*` is all of them, and the log's own receipts have none. */
  agent: optional(String),
  /** The ids of the earlier receipts that led to this one, nearest first. */
  follows: optional(Texts),
  /** The operator, where one is known. */
  by: optional(String)
}

const cost = { costUsd: Number, tokens: Number, confirmed: Boolean, model: optional(String) }

export const DecisionDraft = Struct({
  ...common,
  type: Literal("decision"),
  /** `block` is a stop that does not come from the policy. */
  outcome: Literals(["allow", "ask", "deny", "block"]),
  /** The tag of the reason, for a step that was stopped. */
  reason: optional(String),
  /** True if the call was only checked, and was not going to run. */
  check: optional(Boolean),
  session: optional(String),
  /** The receipt id of the decision on the enclosing step. */
  within: optional(String),
  /** The other accounts that the step is charged to. */
  accounts: optional(Texts),
  name: optional(String),
  model: optional(String),
  holdUsd: optional(Number),
  tool: optional(String),
  argsDigest: optional(String),
  rule: optional(String),
  /** The version of the policy. */
  policy: optional(String),
  /** The outcome that a rule or a limit in shadow mode would have given. */
  shadow: optional(String),
  approvalId: optional(String),
  /** The salt of `argsDigest`. It is stored beside the receipt, and is never part of the leaf. */
  salt: optional(ReceiptId)
})
/** The receipt of a decision, before the log has given it an index and a time. */
export type DecisionDraft = typeof DecisionDraft.Type

/** An outcome before the Budget has added its cost. */
export const OutcomeDraft = Struct({
  ...common,
  type: Literal("outcome"),
  /** `recorded` is spend that was reported after the fact. `delegated` is a tool call that another program was left to run. */
  outcome: Literals(["completed", "failed", "interrupted", "not-started", "recorded", "delegated"]),
  reason: optional(String),
  /** The other accounts that were charged, for spend that had no decision to name them. */
  accounts: optional(Texts)
})
/** The receipt of how a step ended, before the Budget has added its cost. */
export type OutcomeDraft = typeof OutcomeDraft.Type

const drafts = [
  DecisionDraft,
  Struct({ ...OutcomeDraft.fields, ...cost }),
  /** A process stopped renewing its lease, so its holds were charged in full. A negative cost reverses that. */
  Struct({ ...common, type: Literal("lapse"), costUsd: Number }),
  Struct({
    ...common,
    type: Literal("approval"),
    outcome: Literals(["approved", "rejected", "expired", "withdrawn"]),
    approvalId: String,
    tool: String,
    note: optional(String)
  }),
  Struct({ ...common, type: Literals(["kill", "revive"]), note: optional(String) }),
  Struct({
    ...common,
    type: Literal("budget"),
    change: Literals(["register", "set", "restore", "reset", "adjust", "set-default", "remove-default"]),
    usd: optional(Number),
    tokens: optional(Number),
    modelCalls: optional(Number),
    per: String,
    timeZone: String,
    billingDay: optional(Number),
    /** Its further limits, each as a text such as "$5.00 per day". */
    also: optional(Texts),
    /** `enforce` or `shadow`. A receipt without it is of a budget that is enforced. */
    mode: optional(String),
    /** The spend in the current window, after the change and before it. */
    spentUsd: Number,
    spentBeforeUsd: Number
  }),
  /** An account and its history were removed. */
  Struct({ ...common, type: Literal("removal"), lifetimeUsd: Number }),
  /** A gateway's key was made or revoked. */
  Struct({
    ...common,
    type: Literal("access"),
    change: Literals(["create", "revoke"]),
    keyId: String,
    role: String,
    name: optional(String)
  }),
  /** The receipts from this index up to this receipt were written without the key. */
  Struct({ ...common, type: Literal("late"), from: Number }),
  /** This many receipts of stopped steps were dropped in an outage. */
  Struct({ ...common, type: Literal("gap"), count: Number }),
  Struct({ ...common, type: Literal("prune"), before: Number, olderThan: String }),
  /** `vouched` is false if the old key did not sign the change. */
  Struct({ ...common, type: Literal("key"), key: String, oldKey: optional(String), vouched: Boolean })
] as const

/** A receipt before the log has given it an index and a time. */
export type Draft = (typeof drafts)[number]["Type"]

/** Adds the cost to an outcome. `amount` is what was booked, which excludes what nested steps already booked. */
export const withCost = (
  { type, id, agent, accounts, follows, outcome, reason }: OutcomeDraft,
  { confirmed, model, amount: charged }: Charge,
  amount = charged
): Draft => ({
  type,
  id,
  agent,
  accounts,
  follows,
  outcome,
  reason,
  costUsd: toUsd(amount.nanoUsd),
  tokens: amount.tokens,
  confirmed,
  model
})

type Sequenced<Each> = Each extends unknown
  ? Omit<Each, "salt"> & {
      /** Its place in the log, from 0. */
      readonly index: number
      /** In ISO 8601, by the store's clock. */
      readonly at: string
    }
  : never

/** One entry of the signed log, told apart by `type`. */
export type Receipt = Sequenced<Draft>

export const receiptOutcomes: ReadonlyArray<string> = drafts.flatMap(({ fields }) =>
  "outcome" in fields ? [...fields.outcome.literals] : []
)

export const receiptTypes = [
  "decision",
  "outcome",
  "lapse",
  "approval",
  "kill",
  "revive",
  "budget",
  "removal",
  "access",
  "late",
  "gap",
  "prune",
  "key"
] as const satisfies ReadonlyArray<Draft["type"]>
