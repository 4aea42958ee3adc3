/** Ends a step that never started: it gives back whatever it took, and says why. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { StepBlocked } from "../domain/errors.ts"
import { agentOf } from "../domain/ledger.ts"
import type { Reason } from "../domain/reasons.ts"
import { noCharge } from "../domain/tally.ts"
import { endingOf, recordStop } from "./receipts.ts"
import { count, emit, stepFields } from "./report.ts"
import { moveLines, reportHealth } from "./settle.ts"
import { labelOf, type Step } from "./state.ts"

/** For a step that waits or is turned away. If it runs after all, it does so on new passes. */
export const returnPasses = (step: Step): Effect.Effect<void> =>
  Effect.map(reportHealth(step, "unknown"), () => void (step.staleTo = undefined))

export const giveBack = Effect.fnUntraced(function* (step: Step, reason?: Reason) {
  const { reserved, answer, session } = step
  if (reserved) {
    yield* session.budget.settle(reserved.hold, noCharge, endingOf(step, "not-started", reason))
    yield* moveLines(step)
  }
  if (answer?._tag === "Granted")
    yield* session.approvals.release({ id: answer.id, ticket: answer.ticket, agent: agentOf(session.account) })
  yield* returnPasses(step)
})

/** A cause that holds no reason is an interruption or a defect, and is passed on. */
export const turnAway = Effect.fnUntraced(function* (step: Step, cause: Cause.Cause<Reason>) {
  const reason = Option.getOrUndefined(Cause.findErrorOption(cause))
  yield* giveBack(step, reason)
  if (!reason) return yield* Effect.failCause(cause as Cause.Cause<never>)
  yield* recordStop(step, reason)
  count(step.session, "blocked")
  yield* emit(step.session, () => ({ _tag: "StepBlocked", ...stepFields(step), reason: reason._tag }))
  return yield* new StepBlocked({ step: labelOf(step.call), reason, ...(step.enclosing && { nested: true }) })
})
