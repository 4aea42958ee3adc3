/** What a receipt says. These shapes are the published format: a field may be added, and none may change. */
import * as Schema from "effect/Schema"
import { toUsd } from "../money.ts"
import type { ModelCharge } from "../tally.ts"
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
  /** The receipts that it follows from, the nearest first. */
  follows: optional(Texts),
  /** The operator, where one is known. */
  by: optional(String)
}

const cost = { costUsd: Number, tokens: Number, confirmed: Boolean, model: optional(String) }

export const DecisionDraft = Struct({
  ...common,
  type: Literal("decision"),
  /** `block` is a stop that is not the policy's. */
  outcome: Literals(["allow", "ask", "deny", "block"]),
  /** The tag of the reason, for a step that was stopped. */
  reason: optional(String),
  /** It was only a check, and nothing was to run. */
  check: optional(Boolean),
  session: optional(String),
  /** The decision on the step around this one. */
  within: optional(String),
  /** The other budgets that it answers to. */
  accounts: optional(Texts),
  name: optional(String),
  model: optional(String),
  holdUsd: optional(Number),
  tool: optional(String),
  argsDigest: optional(String),
  rule: optional(String),
  /** The version of the policy. */
  policy: optional(String),
  /** What a rule in shadow mode would have made of it. */
  shadow: optional(String),
  approvalId: optional(String),
  /** Kept beside the receipt, and never in it. */
  salt: optional(ReceiptId)
})
export type DecisionDraft = typeof DecisionDraft.Type

/** An outcome before the Budget has added its cost. */
export const OutcomeDraft = Struct({
  ...common,
  type: Literal("outcome"),
  /** `recorded` is spend that was reported after the fact. */
  outcome: Literals(["completed", "failed", "interrupted", "not-started", "recorded"]),
  reason: optional(String)
})
export type OutcomeDraft = typeof OutcomeDraft.Type

const drafts = [
  DecisionDraft,
  Struct({ ...OutcomeDraft.fields, ...cost }),
  /** A silent process's holds were charged in full. A negative cost takes that back. */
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
    change: Literals(["register", "set", "restore", "reset", "adjust"]),
    usd: optional(Number),
    tokens: optional(Number),
    modelCalls: optional(Number),
    per: String,
    timeZone: String,
    /** In the window, after the change and before it. */
    spentUsd: Number,
    spentBeforeUsd: Number
  }),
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

/** A receipt before the log has given it a place and a time. */
export type Draft = (typeof drafts)[number]["Type"]

/** `amount` is what reached the books, which for a step around others is less than its charge. */
export const withCost = (
  { type, id, agent, follows, outcome, reason }: OutcomeDraft,
  { confirmed, model, amount: charged }: ModelCharge,
  amount = charged
): Draft => ({
  type,
  id,
  agent,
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
  "access",
  "late",
  "gap",
  "prune",
  "key"
] as const satisfies ReadonlyArray<Draft["type"]>
