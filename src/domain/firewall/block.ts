import { StepBlocked } from "../errors.ts"
import type { Reason } from "../reasons.ts"

type PolicyReason = Extract<Reason, { readonly challenge: string }>

export type PolicyStop = StepBlocked & { readonly reason: PolicyReason }

/** Whether the policy or an approver stopped this one call. A model can revise such a call and try again. */
export const isPolicyReason = (reason: Reason): reason is PolicyReason => "challenge" in reason

export const isPolicyStop = (error: unknown): error is PolicyStop =>
  error instanceof StepBlocked && isPolicyReason(error.reason)

/** The result of a call that the policy blocked. It can be sent to a model unchanged, as text or as JSON. */
export class Block {
  readonly blocked = true
  /** A rejected or expired approval request counts as `deny`. */
  readonly outcome: "deny" | "ask"
  readonly rule: string
  readonly reason: string
  /** For the model: what was unsafe, and how to revise the call. */
  readonly challenge: string
  readonly safePath: string | undefined
  readonly receiptId: string
  readonly approvalId: string | undefined

  constructor({ reason: stopped }: PolicyStop) {
    this.outcome = stopped._tag === "ApprovalRequired" ? "ask" : "deny"
    this.rule = stopped.rule
    this.reason = stopped.reason
    this.challenge = stopped.challenge
    this.safePath = stopped.safePath
    this.receiptId = stopped.receiptId
    this.approvalId = "approvalId" in stopped ? stopped.approvalId : undefined
  }

  toString(): string {
    return this.challenge
  }
}

/** Whether a tool with `onBlock: "return"` was blocked. A tool's own result cannot be mistaken for a `Block`. */
export const isBlock = (value: unknown): value is Block => value instanceof Block
