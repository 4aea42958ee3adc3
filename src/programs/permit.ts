/** The policy's gate. A call that it asks about needs a person's approval, and waits here for one while holding nothing. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { bindingOf, type ApprovalRequest } from "../domain/approvals/request.ts"
import { MAX_SHOWN_MIB, shown } from "../domain/approvals/shown.ts"
import { denied, expired, rejected, required } from "../domain/approvals/stops.ts"
import type { Decision } from "../domain/firewall/policy/decision.ts"
import { agentOf } from "../domain/ledger.ts"
import type { ApprovalRequired, Reason } from "../domain/reasons.ts"
import { Roster } from "../domain/roster.ts"
import { visible } from "../domain/util/text.ts"
import { type Gate, sessionGates } from "./gates.ts"
import { through } from "./inTurn.ts"
import { decisionReceipt, exactArgsOf } from "./receipts.ts"
import { emit, stepFields } from "./report.ts"
import { announce, decideIn } from "./screen.ts"
import { isOutermostIn, type Step } from "./state.ts"
import { returnPasses } from "./unstarted.ts"

const decide = ({ session, call: { tool, args, kinds, parameters, cwd, retryOf } }: Step) =>
  decideIn(session, { tool: tool!, args, kinds, parameters, cwd, retryOf })

/** Makes a decision the step's own, and fails if it denies the call. */
const adopt = Effect.fnUntraced(function* (step: Step, decision: Decision) {
  step.decision = decision
  step.receiptId = decision.receiptId
  yield* announce(step.session, step.call.tool!, decision, step.id)
  if (decision.outcome === "deny") return yield* denied(decision)
})

/** Nothing can be bound to arguments that are past the limits. */
const boundCall = ({ session, call }: Step, { rule, policy }: Decision) => {
  const args = exactArgsOf(call, Infinity)
  if (args === undefined || JSON.stringify(args).length > MAX_SHOWN_MIB * 2 ** 20) return undefined
  const bound = { agent: agentOf(session.account), tool: call.tool!, args, cwd: call.cwd, rule }
  return { ...bound, binding: bindingOf({ ...bound, policy }) }
}

const park = Effect.fnUntraced(function* (
  step: Step,
  { request, expiresInMillis }: { readonly request: ApprovalRequest; readonly expiresInMillis: number },
  unanswered: (problem?: string) => ApprovalRequired
): Effect.fn.Return<void, Reason> {
  const { approvals, clock } = step.session
  yield* returnPasses(step)
  const answered = Effect.raceFirst(approvals.awaitAnswer(request), clock.sleep(expiresInMillis))
  const place = isOutermostIn(step, step.session)
    ? (step.session.parked ??= new Roster()).join(step.lifetime)
    : undefined
  const waited = yield* step.lifetime.wait(answered, step.restore)
  place?.roster.leave(place)
  const { reason } = step.lifetime
  // A program that has closed, or whose batch failed on another call, may well make this call again.
  const isDropped = reason ? reason._tag !== "SessionEnded" : Exit.hasInterrupts(waited)
  if (isDropped) yield* approvals.withdraw(request)
  if (reason) return yield* reason
  yield* Effect.mapError(waited, unanswered)
  yield* through(sessionGates, step)
})

export const passPolicy: Gate = (step) => (step.call.tool === undefined ? Effect.void : seekPermit(step))

const seekPermit = Effect.fnUntraced(function* (step: Step): Effect.fn.Return<void, Reason> {
  const { session, plan } = step
  const { approvals } = session
  let decision = yield* decide(step)
  if (decision.outcome === "ask" && plan.pin) {
    step.call = plan.pin()
    decision = yield* decide(step)
  }

  for (let awaited: string | undefined; ; decision = yield* decide(step)) {
    yield* adopt(step, decision)
    if (decision.outcome === "allow") return
    const call = boundCall(step, decision)
    if (!call)
      return yield* required(
        decision,
        `Its arguments are too large to show a person, who can be shown ${MAX_SHOWN_MIB} MiB. Split the call.`
      )

    const receipt = decisionReceipt(step, required(decision, ""))
    const claim = {
      ...call,
      args: shown(call.args),
      cwd: call.cwd && visible(call.cwd),
      reason: decision.reason,
      awaited,
      receipt
    }
    // A claim whose answer was lost may have written its receipt, so the block needs an id of its own.
    const status = yield* Effect.tapError(approvals.claim(claim), () => Effect.sync(() => (step.receiptId = undefined)))
    if (status._tag === "Unasked") return yield* required(decision, status.why)
    if (status._tag !== "Pending") {
      step.answer = { ...status, binding: call.binding }
      if (status._tag === "Granted") return
      return yield* status._tag === "Rejected" ? rejected(decision, status) : expired(decision, status.id)
    }

    const { request } = status
    const asked = decision
    const unanswered = (problem?: string) =>
      required(asked, [problem, approvals.directions(request)].join(" ").trim(), request.id)
    step.askedIn = receipt.id
    yield* emit(session, () => ({
      _tag: "ApprovalRequested",
      ...stepFields(step),
      approvalId: request.id,
      rule: request.rule
    }))
    if (!approvals.waits) return yield* unanswered()
    yield* park(step, status, unanswered)
    awaited = request.id
  }
})

/** For a step that has its hold and cannot wait any more, or a manual check, which never can. */
export const passPolicyAtOnce = Effect.fnUntraced(function* (step: Step): Effect.fn.Return<void, Reason> {
  if (step.call.tool === undefined) return
  const decision = yield* decide(step)
  const isApproved =
    decision.outcome === "ask" && step.answer && boundCall(step, decision)?.binding === step.answer.binding
  if (step.decision && (isApproved || decision.outcome === "allow")) return
  yield* adopt(step, decision)
  if (decision.outcome === "allow") return
  const why = step.reserved
    ? "Its arguments or the policy changed before it could start. Make the call again."
    : "A manual check cannot ask for one. Use shield.tool or session.step."
  return yield* required(decision, why)
})
