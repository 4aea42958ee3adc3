import type { StepBlocked } from "./errors.ts"
import type { ApprovalRequired, PolicyDenied } from "./reasons.ts"

export type PolicyStop = StepBlocked & { readonly reason: PolicyDenied | ApprovalRequired }

/** A call that the policy did not let run, as a value. It can go to a model as it is, as text or as JSON. */
export class Block {
  readonly blocked = true
  readonly outcome: "deny" | "ask"
  readonly rule: string
  readonly reason: string
  /** For the model: what was unsafe, and how to revise the call. */
  readonly challenge: string
  readonly safePath: string | undefined
  readonly receiptId: string

  constructor({ reason: stopped }: PolicyStop) {
    this.outcome = stopped._tag === "PolicyDenied" ? "deny" : "ask"
    this.rule = stopped.rule
    this.reason = stopped.reason
    this.challenge = stopped.challenge
    this.safePath = stopped.safePath
    this.receiptId = stopped.receiptId
  }

  toString(): string {
    return this.challenge
  }
}

/** Whether a tool with `onBlock: "return"` was blocked. No result of the tool's own can pass for one. */
export const isBlock = (value: unknown): value is Block => value instanceof Block
