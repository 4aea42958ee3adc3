/** Counts a step, and tells telemetry and the log how it ended. This gate blocks nothing, and is released last. */
import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import { nothingSettled } from "../../domain/hold.ts"
import { toUsd } from "../../domain/money.ts"
import { labelOf } from "../../domain/quote.ts"
import type { Reason } from "../../domain/reasons.ts"
import { costFields, count, countCharge, emit, raiseAlerts, stepFields, warnOnce } from "../reporting/events.ts"
import { recordBlock } from "../reporting/receipts.ts"
import { outcomeOf, type Step } from "../state/Step.ts"

export const report = (step: Step): Effect.Effect<unknown> =>
  Effect.uninterruptible(
    Effect.andThen(
      countInFlight(step),
      step.addFinalizer(() => reportEnd(step))
    )
  )

/** A step that is cancelled from the start is left out, or a loop of retries would keep its session from ever closing. */
const countInFlight = (step: Step) =>
  Effect.suspend(() => {
    const { cancellation, scope } = step
    const { lineage } = step.session
    if (cancellation.reason) return Effect.void
    for (const { inFlight } of lineage) inFlight.enter()
    return Scope.addFinalizer(
      scope,
      Effect.sync(() =>
        lineage.forEach(({ inFlight, background }) => (step.isInBackground ? background : inFlight).leave())
      )
    )
  })

export const reportStart = (step: Step): Effect.Effect<void> => {
  const { session, enclosing, hold } = step
  count(session, "started")
  if (!session.telemetry.enabled) return Effect.void
  return Effect.flatMap(session.clock.monotonicMillis, (nowMillis) => {
    step.startedAtMillis = nowMillis
    const maxUsd = toUsd(hold!.quote.worst.nanoUsd)
    return emit(session, () => ({ _tag: "StepStarted", ...stepFields(step), parentStepId: enclosing?.id, maxUsd }))
  })
}

const endEvents = { completed: "StepCompleted", failed: "StepFailed", interrupted: "StepInterrupted" } as const

const reportEnd = Effect.fnUntraced(function* (step: Step) {
  const { session, reason, settlement = nothingSettled } = step
  const outcome = outcomeOf(step)
  // With no reason, the caller gave up on it, and that is no block.
  if (outcome === "not-started") return yield* reason ? reportBlock(step, reason) : Effect.void

  const bill = step.bill!
  count(session, outcome)
  countCharge(session, bill, settlement)
  for (const each of reason ? session.lineage : []) {
    if (!each.cancellation.reason) continue
    each.interrupted ??= { firstStep: labelOf(step.call), nanoUsd: 0 }
    each.interrupted.nanoUsd += step.settlement?.added.nanoUsd ?? step.chargedNanoUsd
  }
  if (session.telemetry.enabled) {
    const durationMillis = (yield* session.clock.monotonicMillis) - step.startedAtMillis!
    const fields = { ...stepFields(step), ...costFields(bill, settlement), durationMillis }
    yield* emit(session, () => ({ _tag: endEvents[outcome], ...fields, ...(reason && { reason: reason._tag }) }))
  }
  yield* raiseAlerts(session)
  for (const consequence of step.consequences) yield* consequence
  const { overrun, atFault } = settlement
  if (overrun && !atFault && !reason)
    yield* warnOnce(
      session,
      `A limit was passed, because an earlier step cost more than it declared. ${overrun.message}`
    )
})

const reportBlock = Effect.fnUntraced(function* (step: Step, reason: Reason) {
  count(step.session, "blocked")
  yield* emit(step.session, () => ({ _tag: "StepBlocked", ...stepFields(step), reason: reason._tag }))
  yield* recordBlock(step, reason)
})
