/** Ends a step, however far it came: closes its hold, hands back its passes, and says what happened. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import * as Redacted from "effect/Redacted"
import { competes } from "../domain/balance.ts"
import type { Health } from "../domain/circuit.ts"
import { isStop, StepBlocked, StepInterrupted, StepOverran } from "../domain/errors.ts"
import { agentOf, chargedNanoUsd, type Hold, type Settlement } from "../domain/ledger.ts"
import type { Ending } from "../domain/log/receipt.ts"
import { toUsd } from "../domain/money.ts"
import type { Bill } from "../domain/quote.ts"
import type { Reason } from "../domain/reasons.ts"
import { type Charge, noCharge } from "../domain/tally.ts"
import { showResult } from "./loops.ts"
import type { Plan } from "./plan.ts"
import { endingOf, recordStop } from "./receipts.ts"
import { announceTransition, costFields, count, emit, raiseAlerts, stepFields, warnOnce } from "./report.ts"
import { isOutermostIn, labelOf, type SessionState, type StepState } from "./state.ts"

const endHold = Effect.fnUntraced(function* (
  { session }: StepState,
  hold: Hold,
  charge: Charge,
  receipt: Ending | undefined
) {
  const settlement = yield* session.budget.settle(hold, charge, receipt)
  for (const { account, line } of session.purses) if (competes(hold.claim.worst, account)) yield* line.moved()
  return settlement
})

/** Gives the sessions whose circuit has tripped since the step was let through: to them its result is stale. */
export const returnPasses = Effect.fnUntraced(function* (step: StepState, health: Health) {
  const stale: Array<SessionState> = []
  for (const [session, pass] of step.passes) {
    step.passes.delete(session)
    // A nested step's failure reaches the circuit through the step around it, and so counts once.
    const transition = yield* session.breaker.report(
      pass,
      pass.probe || isOutermostIn(step, session) ? health : "unknown"
    )
    if (transition.from.trips !== pass.trips) stale.push(session)
    yield* announceTransition(session, transition)
  }
  return stale
})

/** A step that never started gives back whatever it took. */
export const giveBack = Effect.fnUntraced(function* (step: StepState, reason?: Reason) {
  const { reserved, answer, session } = step
  if (reserved) yield* endHold(step, reserved.hold, noCharge, endingOf(step, "not-started", reason))
  if (answer?._tag === "Granted") yield* session.approvals.giveBack({ id: answer.id, agent: agentOf(session.account) })
  yield* returnPasses(step, "unknown")
})

export const block = Effect.fnUntraced(function* (step: StepState, reason: Reason) {
  yield* recordStop(step, reason)
  count(step.session, "blocked")
  yield* emit(step.session, () => ({ _tag: "StepBlocked", ...stepFields(step), reason: reason._tag }))
  return yield* new StepBlocked({ step: labelOf(step.call), reason, ...(step.enclosing && { nested: true }) })
})

export const countCharge = (session: SessionState, bill: Bill, { overrun }: Settlement): void => {
  if (bill.unpriced) count(session, "unpriced")
  if (overrun) count(session, "overruns")
}

export const outcomeOf = (exit: Exit.Exit<unknown, unknown>, cutBy: Reason | undefined) => {
  if (Exit.isSuccess(exit)) return "completed"
  return cutBy || Cause.hasInterrupts(exit.cause) ? "interrupted" : "failed"
}

/** Only the operation's own failure, or its own time limit, says that something is wrong with it. */
const healthOf = (exit: Exit.Exit<unknown, unknown>, cutBy: Reason | undefined): Health => {
  if (Exit.isSuccess(exit)) return "succeeded"
  const error = Option.getOrUndefined(Exit.findErrorOption(exit))
  const stoppedBy = cutBy ?? (isStop(error) ? error.reason : undefined)
  if (stoppedBy) return stoppedBy._tag === "DurationLimitExceeded" && stoppedBy.scope === "step" ? "failed" : "unknown"
  return Cause.hasInterrupts(exit.cause) ? "unknown" : "failed"
}

const endEvents = { completed: "StepCompleted", failed: "StepFailed", interrupted: "StepInterrupted" } as const

/** Charges a step that started, and gives its caller the result or the stop. */
export const settle = Effect.fnUntraced(function* <A, E>(
  step: StepState,
  plan: Plan<A, E>,
  exit: Exit.Exit<A, E>
): Effect.fn.Return<A, E | StepInterrupted | StepOverran> {
  const { session, call } = step
  const { quote, hold } = step.reserved!
  const cutBy = step.lifetime.reason
  const outcome = outcomeOf(exit, cutBy)

  const bill =
    outcome === "interrupted"
      ? quote.fallback
      : yield* Effect.catchDefect(plan.bill(exit, quote, session), () => Effect.succeed(quote.fallback))
  const settlement = yield* endHold(
    step,
    hold,
    bill,
    endingOf(step, outcome, outcome === "interrupted" ? cutBy : undefined)
  )
  count(session, outcome)
  countCharge(session, bill, settlement)
  if (session.telemetry.enabled) {
    const durationMillis = (yield* session.clock.monotonicMillis) - step.startedAtMillis
    const fields = { ...stepFields(step), ...costFields(bill, settlement), durationMillis }
    const reason = outcome === "interrupted" && cutBy ? { reason: cutBy._tag } : {}
    yield* emit(session, () => ({ _tag: endEvents[outcome], ...fields, ...reason }))
  }
  yield* raiseAlerts(session)

  const stale = yield* returnPasses(step, healthOf(exit, cutBy))
  if (outcome !== "interrupted") {
    const result = Exit.isSuccess(exit)
      ? { value: exit.value, failed: false, response: yield* plan.response(exit.value, session) }
      : { value: Cause.squash(exit.cause), failed: true, response: undefined }
    for (const each of session.lineage) {
      const finding = stale.includes(each) ? undefined : yield* showResult(each, session, call, result)
      if (finding?._tag === "LoopWarning") step.nudge = finding.nudge
    }
  }

  const label = labelOf(call)
  if (outcome === "interrupted" && cutBy) {
    for (const each of session.lineage) {
      if (each.lifetime.reason) (each.cutOff ??= { firstStep: label, nanoUsd: 0 }).nanoUsd += settlement.added.nanoUsd
    }
    return yield* new StepInterrupted({ step: label, reason: cutBy, chargedUsd: toUsd(chargedNanoUsd(hold)) })
  }
  if (settlement.overrun && !settlement.atFault) {
    yield* warnOnce(
      session,
      `A limit was passed, because an earlier step cost more than it declared. ${settlement.overrun.message}`
    )
  } else if (settlement.overrun && Exit.isSuccess(exit)) {
    return yield* new StepOverran({ step: label, reason: settlement.overrun, value: Redacted.make(exit.value) })
  }
  return yield* exit
})
