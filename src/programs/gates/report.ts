/** Counts a step, and tells telemetry and the log how it ended. This gate blocks nothing, and is released last. */
import * as Effect from "effect/Effect"
import { nothingSettled } from "../../domain/hold.ts"
import { toUsd } from "../../domain/money.ts"
import { labelOf } from "../../domain/quote.ts"
import { costFields, count, countCharge, emit, raiseAlerts, stepFields, warnOnce } from "../reporting/events.ts"
import { recordBlock } from "../reporting/receipts.ts"
import { outcomeOf, type Step } from "../state/Step.ts"
import { reportLetThrough } from "./shadow.ts"

export const report = (step: Step): Effect.Effect<void> =>
  Effect.sync(() => {
    const { cancellation, session, scope } = step
    // A step that is cancelled from the start is not waited for, or a loop of retries would keep its session from closing.
    const waitingFor = cancellation.reason ? [] : session.lineage
    for (const { inFlight } of waitingFor) inFlight.enter()
    scope.addFinalizer(() => {
      for (const { inFlight, background } of waitingFor) (step.isInBackground ? background : inFlight).leave()
      return Effect.void
    })
    scope.addFinalizer(() => (step.phase === "blocked" ? reportBlock(step) : reportEnd(step)))
  })

export const reportStart = (step: Step): Effect.Effect<void> => {
  const { session, enclosing, hold } = step
  count(session, "started")
  const letThrough = reportLetThrough(step)
  if (!session.telemetry.enabled) return letThrough
  if (step.call.model !== undefined)
    for (let outer = enclosing; outer; outer = outer.enclosing) outer.wrapsModelCall = true
  return Effect.flatMap(Effect.andThen(letThrough, session.clock.monotonicMillis), (nowMillis) => {
    step.startedAtMillis = nowMillis
    const maxUsd = toUsd(hold!.quote.worst.nanoUsd)
    return emit(session, () => ({ _tag: "StepStarted", ...stepFields(step), parentStepId: enclosing?.id, maxUsd }))
  })
}

const reportEnd = (step: Step): Effect.Effect<void> => {
  const { session, reason, bill, settlement = nothingSettled } = step
  count(session, outcomeOf(step))
  countCharge(session, bill!, settlement)
  for (const each of reason ? session.lineage : []) {
    if (!each.cancellation.reason) continue
    each.interrupted ??= { firstStep: labelOf(step.call), nanoUsd: 0 }
    each.interrupted.nanoUsd += step.settlement?.added.nanoUsd ?? step.chargedNanoUsd
  }
  return settlement.overrun || session.lineage.some(({ telemetry }) => telemetry.enabled) ? emitEnd(step) : Effect.void
}

/** A step around a model call leaves it to the inner step, so that dashboards count the call once. */
const modelCallField = ({ plan, wrapsModelCall }: Step) => {
  const modelCall = wrapsModelCall ? undefined : plan.modelCallFacts?.()
  return modelCall && { modelCall }
}

const endEvents = { completed: "StepCompleted", failed: "StepFailed", interrupted: "StepInterrupted" } as const

const emitEnd = Effect.fnUntraced(function* (step: Step) {
  const { session, reason, bill, settlement = nothingSettled } = step
  const durationMillis = (yield* session.clock.monotonicMillis) - step.startedAtMillis!
  const fields = { ...stepFields(step), ...costFields(bill!, settlement), durationMillis }
  yield* emit(session, () => ({
    _tag: endEvents[outcomeOf(step)],
    ...fields,
    ...modelCallField(step),
    ...(reason && { reason: reason._tag })
  }))
  yield* raiseAlerts(session)
  for (const consequence of step.consequences) yield* consequence
  const { overrun, atFault } = settlement
  if (overrun && !atFault && !reason)
    yield* warnOnce(
      session,
      `A limit was passed, because an earlier step cost more than it declared. ${overrun.message}`
    )
})

/** With no reason, the caller gave up on the step, and that is no block. */
const reportBlock = Effect.fnUntraced(function* (step: Step) {
  const { session, reason } = step
  if (!reason) return
  count(session, "blocked")
  yield* emit(session, () => ({
    _tag: "StepBlocked",
    ...stepFields(step),
    ...modelCallField(step),
    reason: reason._tag
  }))
  yield* recordBlock(step, reason)
})
