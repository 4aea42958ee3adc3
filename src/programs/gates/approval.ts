/** Gets a person's answer to a tool call. The step holds nothing while it waits. */
import * as Effect from "effect/Effect"
import { type ApprovalStatus, bindingOf } from "../../domain/approvals/request.ts"
import { MAX_SHOWN_MIB, shown } from "../../domain/approvals/shown.ts"
import { expired, rejected, required } from "../../domain/approvals/stops.ts"
import type { Decision } from "../../domain/firewall/policy/decision.ts"
import { MAX_NAME_LENGTH } from "../../domain/options/validation.ts"
import type { Reason } from "../../domain/reasons.ts"
import { visible } from "../../domain/util/text.ts"
import { emit, stepFields } from "../reporting/events.ts"
import { decisionReceipt, exactArgsOf } from "../reporting/receipts.ts"
import { isOutermostIn, type Step } from "../state/Step.ts"

const TOO_LARGE = `Its arguments are too large to show a person, who can be shown ${MAX_SHOWN_MIB} MiB. Split the call.`

/** Gives nothing if the call is approved. If it had to wait, it gives the request's id, and must be called again with that. */
export const seekApproval = Effect.fnUntraced(function* (
  step: Step,
  decision: Decision,
  awaited: string | undefined
): Effect.fn.Return<string | undefined, Reason> {
  const { approvals } = step.session
  const call = bind(step, decision)
  if (!call) return yield* required(decision, TOO_LARGE)

  const receipt = decisionReceipt(step, required(decision, ""))
  const claim = { ...call, args: shown(call.args), cwd: call.cwd && visible(call.cwd), reason: decision.reason }
  // A claim whose answer never comes may have written its receipt, so a block would then need an id of its own.
  step.receiptId = undefined
  const claimed = approvals.claim({ ...claim, awaited, receipt })
  const keep = (status: ApprovalStatus) => step.scope.addFinalizer(() => releaseIfUnused(step, status))
  const status = yield* Effect.uninterruptible(Effect.tap(claimed, keep))
  step.receiptId = receipt.id

  if (status._tag === "Unasked") return yield* required(decision, status.why)
  step.hasWaited = true
  if (status._tag === "Pending") {
    step.askedIn = receipt.id
    yield* awaitAnswer(step, decision, status)
    return status.request.id
  }
  step.answer = { ...status, binding: call.binding }
  if (status._tag === "Granted") return undefined
  return yield* status._tag === "Rejected" ? rejected(decision, status) : expired(decision, status.id)
})

/** An approval is for one run, so a step that never started gives it back. */
const releaseIfUnused = ({ phase, session }: Step, status: ApprovalStatus) =>
  status._tag === "Granted" && phase === "blocked"
    ? session.approvals.release({ id: status.id, ticket: status.ticket, agent: session.reportedAs })
    : Effect.void

/** Whether the step's approval still covers the call. */
export const isApproved = (step: Step, decision: Decision): boolean =>
  decision.outcome === "ask" && step.answer !== undefined && bind(step, decision)?.binding === step.answer.binding

const ifAny = <A>(list: ReadonlyArray<A>) => (list.length > 0 ? list : undefined)

/** What an approval is good for. Nothing can be bound to arguments that are past the limits. */
const bind = ({ session, call }: Step, { rule, policy }: Decision) => {
  const args = exactArgsOf(call, Infinity)
  if (args === undefined || JSON.stringify(args).length > MAX_SHOWN_MIB * 2 ** 20) return undefined
  const agent = session.reportedAs
  const accounts = ifAny(session.named.filter((name) => name !== agent).toSorted())
  const runIds = ifAny([...new Set(session.lineage.flatMap(({ runId }) => runId ?? []).toReversed())])
  const bound = { agent, accounts, tool: call.tool!, args, cwd: call.cwd, rule }
  const runId = runIds && visible(runIds.join("/")).slice(0, MAX_NAME_LENGTH)
  return { ...bound, runId, binding: bindingOf({ ...bound, policy, runIds }) }
}

const awaitAnswer = Effect.fnUntraced(function* (
  step: Step,
  decision: Decision,
  { request, expiresInMillis }: Extract<ApprovalStatus, { _tag: "Pending" }>
) {
  const { session } = step
  const { approvals, clock, closing } = session
  const unanswered = (problem = "") =>
    required(decision, `${problem} ${approvals.directions(request)}`.trim(), request.id)
  const { id: approvalId, rule } = request
  yield* emit(session, () => ({ _tag: "ApprovalRequested", ...stepFields(step), approvalId, rule }))
  if (!approvals.waits && !step.plan.waitsForApproval) return yield* unanswered()

  const expiry = clock.sleep(expiresInMillis)
  const answered = Effect.raceFirst(Effect.mapError(approvals.awaitAnswer(request), unanswered), expiry)
  // A program that has closed, or whose batch failed on another call, may well make this call again. So its request stays.
  const withdraw = () => (step.cancellation.reason?._tag === "SessionEnded" ? Effect.void : approvals.withdraw(request))
  yield* Effect.onInterrupt(isOutermostIn(step, session) ? closing.orInterrupt(answered) : answered, withdraw)
})
