/** What a step's receipts say. Only a session with a named account has any. */
import * as Effect from "effect/Effect"
import { exactData } from "../../domain/approvals/exact.ts"
import { isPolicyReason } from "../../domain/firewall/block.ts"
import type { Decision } from "../../domain/firewall/policy/decision.ts"
import { salted } from "../../domain/log/digest.ts"
import type { DecisionDraft, OutcomeDraft } from "../../domain/log/receipt.ts"
import { newReceiptId } from "../../domain/log/receiptId.ts"
import type { Described } from "../../domain/quote.ts"
import type { Reason } from "../../domain/reasons.ts"
import type { Refusal, Reserved } from "../../services/Budget.ts"
import type { SessionState } from "../state/SessionState.ts"
import type { Step } from "../state/Step.ts"

export const exactArgsOf = (call: Pick<Described, "args" | "allArgs">, maxInstanceValues?: number) =>
  exactData(call.allArgs ?? call.args, maxInstanceValues)

const linksTo = (...ids: ReadonlyArray<string | undefined>) => {
  const known = ids.filter((id) => id !== undefined)
  return known.length > 0 ? known : undefined
}

const killIn = (reason: Reason | undefined) => (reason?._tag === "Killed" ? reason.receiptId : undefined)

export const policyFields = (decision: Decision | undefined, otherShadow?: string) => ({
  rule: decision?.rule,
  policy: decision?.policy,
  shadow: decision?.shadow ? `${decision.shadow.outcome} ${decision.shadow.rule}` : otherShadow
})

export const sessionFields = ({ id, named, reportedAs: agent }: SessionState) => ({
  agent,
  session: id,
  accounts: named.length > 1 ? named.filter((name) => name !== agent) : undefined
})

/** The receipt of a step that is allowed with a hold, or that is stopped for `reason`. */
export const decisionReceipt = (step: Step, reason?: Reason, holdUsd?: number): DecisionDraft => {
  const { call, decision, answer } = step
  const { agent, session, accounts } = sessionFields(step.session)
  const isByPolicy = reason !== undefined && isPolicyReason(reason)
  const receipt: DecisionDraft = {
    type: "decision",
    id: (step.receiptId ??= newReceiptId()),
    agent,
    session,
    accounts,
    outcome: !reason ? "allow" : reason._tag === "ApprovalRequired" ? "ask" : isByPolicy ? "deny" : "block",
    reason: reason?._tag,
    follows: linksTo(answer?.receiptId ?? step.askedIn, call.retryOf, killIn(reason)),
    within: step.enclosing?.allowedIn,
    name: call.name,
    model: call.model,
    holdUsd,
    shadow: step.shadowReason && `block ${step.shadowReason._tag}`
  }
  if (call.tool === undefined) return receipt
  return Object.assign(
    receipt,
    { tool: call.tool, approvalId: answer?.id },
    salted(exactArgsOf(call)),
    policyFields(decision, receipt.shadow)
  )
}

/** Keeps track of the receipt that the Budget writes with a step's hold. No id may be in the log twice. */
export const withReceipt = (step: Step, receipt: DecisionDraft, reserve: Effect.Effect<Reserved | void, Refusal>) => {
  // The step may be blocked before the store has answered, and that block needs an id of its own.
  step.receiptId = undefined
  return Effect.matchEffect(reserve, {
    onSuccess: (reserved) => Effect.succeed(void (step.allowedIn = reserved?.receiptId ?? receipt.id)),
    onFailure: (refusal) => Effect.andThen(noteRefusal(step, receipt, refusal), Effect.fail(refusal))
  })
}

const noteRefusal = (step: Step, receipt: DecisionDraft, refusal: Refusal) => {
  if (refusal._tag !== "GuardUnavailable") return Effect.sync(() => (step.receiptId ??= receipt.id))
  // The store may have written it all the same. Then the log must go on to say that the step never started.
  step.recordedReason = refusal
  return step.session.audit.recordStop({ ...receipt, outcome: "block", reason: refusal._tag, holdUsd: undefined })
}

/** The receipt of what a step cost. Spend that was recorded after the fact had no step. */
export const outcomeReceipt = (
  session: SessionState,
  outcome: OutcomeDraft["outcome"],
  step?: Step
): OutcomeDraft | undefined => {
  const agent = session.reportedAs
  if (agent === undefined) return undefined
  const accounts = step ? undefined : sessionFields(session).accounts
  const follows = linksTo(step?.allowedIn, killIn(step?.reason))
  return { type: "outcome", id: newReceiptId(), agent, accounts, outcome, reason: step?.reason?._tag, follows }
}

/** A step that is blocked after its decision was written gets no second one, unless the policy has decided anew. */
export const recordBlock = (step: Step, reason: Reason): Effect.Effect<void> => {
  const { session, receiptId, allowedIn, askedIn } = step
  if (session.reportedAs === undefined || reason === step.recordedReason) return Effect.void
  if (allowedIn !== undefined && !isPolicyReason(reason)) return Effect.void
  if (receiptId !== undefined && receiptId === askedIn) {
    if (reason._tag === "ApprovalRequired") return Effect.void
    step.receiptId = undefined
  }
  return session.audit.recordStop(decisionReceipt(step, reason))
}

/** A session that was blocked before it had its accounts is recorded under its parent. */
export const recordBlockedSession = (session: SessionState | undefined, name: string | undefined, reason: Reason) => {
  if (session?.reportedAs === undefined) return Effect.void
  const block = { outcome: "block", reason: reason._tag, follows: linksTo(killIn(reason)) } as const
  return session.audit.recordStop({ type: "decision", id: newReceiptId(), ...sessionFields(session), name, ...block })
}
