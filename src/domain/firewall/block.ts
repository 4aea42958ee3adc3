import type { StepBlocked } from "../errors.ts"
import type { Reason } from "../reasons.ts"

export type PolicyReason = Extract<Reason, { readonly challenge: string }>

export type PolicyStop = StepBlocked & { readonly reason: PolicyReason }

/** Whether a stop is of this one call, by the policy or by a person, so that a model can revise it. */
export const isPolicyReason = (reason: Reason): reason is PolicyReason => "challenge" in reason

/** A call that the policy did not let run, as a value. It can go to a model as it is, as text or as JSON. */
export class Block {
  readonly blocked = true
  /** A call that was rejected, or whose request expired, is denied. */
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

/** Whether a tool with `onBlock: "return"` was blocked. No result of the tool's own can pass for one. */
export const isBlock = (value: unknown): value is Block => value instanceof Block
