/** What a step's receipts say. Only a session with a named account has any. */
import * as Effect from "effect/Effect"
import { exactData } from "../domain/approvals/exact.ts"
import { isPolicyReason } from "../domain/firewall/block.ts"
import type { Decision } from "../domain/firewall/policy/decision.ts"
import { agentOf } from "../domain/ledger.ts"
import { salted } from "../domain/log/digest.ts"
import type { DecisionDraft, OutcomeDraft } from "../domain/log/receipt.ts"
import { newReceiptId } from "../domain/log/receiptId.ts"
import type { Described } from "../domain/quote.ts"
import type { Reason } from "../domain/reasons.ts"
import type { SessionState, Step } from "./state.ts"

export const exactArgsOf = (call: Pick<Described, "args" | "allArgs">, maxInstanceValues?: number) =>
  exactData(call.allArgs ?? call.args, maxInstanceValues)

const linksTo = (...ids: ReadonlyArray<string | undefined>) => {
  const known = ids.filter((id) => id !== undefined)
  return known.length > 0 ? known : undefined
}

const killIn = (reason: Reason | undefined) => (reason?._tag === "Killed" ? reason.receiptId : undefined)

export const policyFields = (decision: Decision | undefined) => ({
  rule: decision?.rule,
  policy: decision?.policy,
  shadow: decision?.shadow && `${decision.shadow.outcome} ${decision.shadow.rule}`
})

export const sessionFields = ({ id, account }: SessionState) => {
  const agent = agentOf(account)
  const others = account.named.length > 1 ? account.named.filter(({ name }) => name !== agent) : undefined
  return { agent, session: id, accounts: others?.map(({ name }) => name) }
}

/** The receipt of a step that is allowed with a hold, or that is stopped for `reason`. */
export const decisionReceipt = (step: Step, reason?: Reason, holdUsd?: number): DecisionDraft => {
  const { call, decision, answer } = step
  const { agent, session, accounts } = sessionFields(step.session)
  const isPolicys = reason !== undefined && isPolicyReason(reason)
  const receipt: DecisionDraft = {
    type: "decision",
    id: (step.receiptId ??= newReceiptId()),
    agent,
    session,
    accounts,
    outcome: !reason ? "allow" : reason._tag === "ApprovalRequired" ? "ask" : isPolicys ? "deny" : "block",
    reason: reason?._tag,
    follows: linksTo(answer?.receiptId ?? step.askedIn, call.retryOf, killIn(reason)),
    within: step.enclosing?.allowedIn,
    name: call.name,
    model: call.model,
    holdUsd
  }
  if (call.tool === undefined) return receipt
  return Object.assign(
    receipt,
    { tool: call.tool, approvalId: answer?.id },
    salted(exactArgsOf(call)),
    policyFields(decision)
  )
}

export const endingOf = (
  { session, allowedIn }: { readonly session: SessionState; readonly allowedIn?: string | undefined },
  outcome: OutcomeDraft["outcome"],
  reason?: Reason
): OutcomeDraft | undefined => {
  const agent = agentOf(session.account)
  if (agent === undefined) return undefined
  const follows = linksTo(allowedIn, killIn(reason))
  return { type: "outcome", id: newReceiptId(), agent, outcome, reason: reason?._tag, follows }
}

/** A step that is stopped after its decision was written gets no second one, unless the policy has decided anew. */
export const recordStop = (step: Step, reason: Reason): Effect.Effect<void> => {
  const { session, receiptId, allowedIn, askedIn } = step
  if (agentOf(session.account) === undefined) return Effect.void
  if (allowedIn !== undefined && !isPolicyReason(reason)) return Effect.void
  if (receiptId !== undefined && receiptId === askedIn) {
    if (reason._tag === "ApprovalRequired") return Effect.void
    step.receiptId = undefined
  }
  return session.audit.recordStop(decisionReceipt(step, reason))
}

export const recordRefusedSession = (session: SessionState, reason: Reason) =>
  agentOf(session.account) === undefined
    ? Effect.void
    : session.audit.recordStop({
        type: "decision",
        id: newReceiptId(),
        ...sessionFields(session),
        name: session.name,
        outcome: "block",
        reason: reason._tag,
        follows: linksTo(killIn(reason))
      })
