/** What passes between a step, the store and the person who decides. */
import { hash } from "node:crypto"
import canonicalize from "canonicalize"
import * as Schema from "effect/Schema"
import { DecisionDraft } from "../log/receipt.ts"
import { inQuotes, showMessage, visible } from "../util/text.ts"

const { Literals, String, Struct, TaggedStruct, optional } = Schema

export const ApprovalId = String.check(Schema.isPattern(/^[\da-f]{1,64}$/))

const Text = String.check(Schema.isMaxLength(4096))

const call = {
  /** Absent for a session that names none. */
  agent: optional(String),
  /** The other accounts of its session: shared accounts, and the agents that it runs under. */
  accounts: optional(Schema.Array(Text).check(Schema.isMaxLength(1000))),
  /** The `runId` of its session. Those of nested sessions are joined by slashes. */
  runId: optional(Text),
  tool: Text,
  /** With secrets masked and control characters made visible. */
  args: Schema.Json,
  cwd: optional(Text),
  /** The rule that asks, and what it says the call would do. */
  rule: Text,
  reason: Text
}

/** A tool call that waits for a person. Times are in ISO 8601. */
export const ApprovalRequest = Struct({
  id: String,
  ...call,
  requestedAt: String,
  expiresAt: String,
  receiptId: String
})
export type ApprovalRequest = typeof ApprovalRequest.Type

/** What a step sends to use an approval, or to ask for one. */
export const ApprovalClaim = Struct({
  ...call,
  binding: Text.check(Schema.isMinLength(1)),
  /** The request that the step has been waiting for. */
  awaited: optional(ApprovalId),
  /** How long a new request is to stay open. */
  lifeMillis: optional(Schema.Int.check(Schema.isBetween({ minimum: 1, maximum: 365 * 86_400_000 }))),
  /** Written if the step must wait. */
  receipt: DecisionDraft
})
export type ApprovalClaim = typeof ApprovalClaim.Type

export const ApprovalStatus = Schema.Union([
  /** The approval is now used up. `receiptId` is the approval's receipt, and `ticket` is needed to release it. */
  TaggedStruct("Granted", { id: String, receiptId: String, ticket: String }),
  TaggedStruct("Pending", { request: ApprovalRequest, expiresInMillis: Schema.Finite }),
  TaggedStruct("Rejected", { id: String, receiptId: String, note: String }),
  TaggedStruct("Expired", { id: String, receiptId: String }),
  /** No request was made. `why` says what to do about that. */
  TaggedStruct("Unasked", { why: String })
])
export type ApprovalStatus = typeof ApprovalStatus.Type

/** A person's answer. */
export interface Answer {
  readonly approved: boolean
  /** Goes to the agent's model, and into the receipt. */
  readonly reason?: string | undefined
  /** Who decided, for the receipt. */
  readonly by?: string | undefined
}

/** Why a request is approved or rejected, and by whom. */
export type AnswerOptions = Omit<Answer, "approved">

/** The hash of all that an approval covers. It is good for no other call. */
export const bindingOf = (call: {
  readonly agent: string | undefined
  readonly accounts: ReadonlyArray<string> | undefined
  readonly runIds: ReadonlyArray<string> | undefined
  readonly tool: string
  readonly args: Schema.Json
  readonly cwd: string | undefined
  readonly rule: string
  readonly policy: string | undefined
}): string => hash("sha256", JSON.stringify({ ...call, args: canonicalize(call.args) }), "base64")

/** Ties a binding to what the person is shown, so that a gateway's client cannot show one call and bind another. */
export const sealOf = ({ binding, accounts, runId, tool, args, cwd, rule, reason }: ApprovalClaim): string =>
  hash("sha256", canonicalize({ binding, accounts, runId, tool, args, cwd, rule, reason })!, "base64")

/** An approval that a step was granted. */
export interface Grant extends Pick<ApprovalRequest, "id" | "agent"> {
  readonly ticket: string
}

export const states = ["pending", "approved", "used", "rejected", "expired", "withdrawn"] as const

const endings = {
  approved: "is already approved",
  used: "was approved, and has been used",
  rejected: "was rejected",
  expired: "has expired",
  withdrawn: "was withdrawn, since its step has ended or its agent was killed"
}

/** There is no such request, or it is too late to decide it. */
export class NotPending extends Schema.TaggedError<NotPending>()("NotPending", {
  id: String,
  state: Literals(["unknown", "approved", "used", "rejected", "expired", "withdrawn"]),
  /** Who approved or rejected it, where that is known. */
  by: optional(String)
}) {
  override get message(): string {
    if (this.state === "unknown") return `There is no request ${inQuotes(this.id)}.`
    const who = this.by === undefined ? "" : ` It was decided by ${visible(this.by)}.`
    return `The request ${inQuotes(this.id)} ${endings[this.state]}.${who}`
  }
}

showMessage(NotPending)
