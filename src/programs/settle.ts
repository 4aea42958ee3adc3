/** Ends a step that started: charges it, tells those who watch it, and gives its caller the result or the stop. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import * as Redacted from "effect/Redacted"
import type { Amount } from "../domain/amount.ts"
import { competes } from "../domain/balance.ts"
import type { Health } from "../domain/circuit.ts"
import { isStop, StepInterrupted, StepOverran } from "../domain/errors.ts"
import { chargedNanoUsd, type Settlement } from "../domain/ledger.ts"
import type { CallResult } from "../domain/loops/rule.ts"
import { toUsd } from "../domain/money.ts"
import type { Bill } from "../domain/quote.ts"
import type { Reason } from "../domain/reasons.ts"
import { inTurn, through } from "./inTurn.ts"
import { showResult } from "./loops.ts"
import { endingOf } from "./receipts.ts"
import { announceTransition, costFields, count, emit, raiseAlerts, stepFields, warnOnce } from "./report.ts"
import { isOutermostIn, labelOf, type Purse, type SessionState, type Step } from "./state.ts"

interface Ended<A = unknown, E = unknown> {
  readonly step: Step<A, E>
  readonly exit: Exit.Exit<A, E>
  readonly outcome: ReturnType<typeof outcomeOf>
  /** Why it was interrupted, if that was the guard's doing. */
  readonly cutBy: Reason | undefined
  readonly bill: Bill
  readonly settlement: Settlement
}

export const settle = <A, E>(
  step: Step<A, E>,
  exit: Exit.Exit<A, E>
): Effect.Effect<A, E | StepInterrupted | StepOverran> => {
  const outcome = outcomeOf(exit, step.lifetime.reason)
  const cutBy = outcome === "interrupted" ? step.lifetime.reason : undefined
  return Effect.flatMapEager(billOf(step, exit, outcome), (bill) =>
    Effect.flatMap(
      step.session.budget.settle(step.reserved!.hold, bill, endingOf(step, outcome, cutBy)),
      (settlement) => {
        const ended: Ended<A, E> = { step, exit, outcome, cutBy, bill, settlement }
        const told = through<Ended, never>(watchers, ended)
        return Effect.flatMapEager(told, () => resultOf(ended))
      }
    )
  )
}

export const outcomeOf = (exit: Exit.Exit<unknown, unknown>, cutBy: Reason | undefined) => {
  if (Exit.isSuccess(exit)) return "completed"
  return cutBy || Cause.hasInterrupts(exit.cause) ? "interrupted" : "failed"
}

/** A hold must end whatever becomes of its bill. */
const billOf = <A, E>({ plan, session, reserved }: Step<A, E>, exit: Exit.Exit<A, E>, outcome: Ended["outcome"]) => {
  const { quote } = reserved!
  const fallback = () => Effect.succeed(quote.fallback)
  try {
    const bill = outcome === "interrupted" ? fallback() : plan.bill(exit, quote, session)
    return Effect.matchCauseEffectEager(bill, { onSuccess: Effect.succeed, onFailure: fallback })
  } catch {
    return fallback()
  }
}

const moveLine = ({ account, line }: Purse, worst: Amount) =>
  line.front && competes(worst, account) ? line.moved() : Effect.void

/** Wakes the steps that wait for what this one held. */
export const moveLines = ({ session, reserved }: Step) => inTurn(session.purses, moveLine, reserved!.quote.worst)

export const countCharge = (session: SessionState, bill: Bill, { overrun }: Settlement): void => {
  if (bill.unpriced) count(session, "unpriced")
  if (overrun) count(session, "overruns")
}

const endEvents = { completed: "StepCompleted", failed: "StepFailed", interrupted: "StepInterrupted" } as const

const announceEnd = ({ step, outcome, cutBy, bill, settlement }: Ended): Effect.Effect<void> => {
  const { session } = step
  count(session, outcome)
  countCharge(session, bill, settlement)
  if (!session.telemetry.enabled) return Effect.void
  return Effect.flatMap(session.clock.monotonicMillis, (nowMillis) =>
    emit(session, () => ({
      _tag: endEvents[outcome],
      ...stepFields(step),
      ...costFields(bill, settlement),
      durationMillis: nowMillis - step.startedAtMillis!,
      ...(cutBy && { reason: cutBy._tag })
    }))
  )
}

/** Only the operation's own failure, or its own time limit, says that something is wrong with it. */
const healthOf = ({ exit, cutBy }: Ended): Health => {
  if (Exit.isSuccess(exit)) return "succeeded"
  const error = Option.getOrUndefined(Exit.findErrorOption(exit))
  const stoppedBy = cutBy ?? (isStop(error) ? error.reason : undefined)
  if (stoppedBy) return stoppedBy._tag === "DurationLimitExceeded" && stoppedBy.scope === "step" ? "failed" : "unknown"
  return Cause.hasInterrupts(exit.cause) ? "unknown" : "failed"
}

/** Hands back each of the step's passes, and notes the circuits that have tripped since it was let through. */
export const reportHealth = (step: Step, health: Health): Effect.Effect<void> => {
  if (!step.passes) return Effect.void
  const { session, pass, next } = step.passes
  step.passes = next
  // A nested step's failure reaches the circuit through the step around it, and so counts once.
  const reported = session.breaker.report(pass, pass.probe || isOutermostIn(step, session) ? health : "unknown")
  return Effect.flatMapEager(reported, (transition) => {
    if (transition.from.trips !== pass.trips) (step.staleTo ??= []).push(session)
    return Effect.flatMapEager(announceTransition(session, transition), () => reportHealth(step, health))
  })
}

const showDetector = (watcher: SessionState, { step, result }: { step: Step; result: CallResult }) =>
  step.staleTo?.includes(watcher)
    ? Effect.void
    : Effect.flatMapEager(showResult(watcher, step.session, step.call, result), (finding) => {
        if (finding?._tag === "LoopWarning") step.nudge = finding.nudge
        return Effect.void
      })

const showDetectors = ({ step, exit, outcome }: Ended): Effect.Effect<void> => {
  if (outcome === "interrupted") return Effect.void
  const { session, plan } = step
  const failed = Exit.isFailure(exit)
  const value = failed ? Cause.squash(exit.cause) : exit.value
  return Effect.flatMapEager(failed ? Effect.undefined : plan.response(value, session), (response) =>
    inTurn(session.lineage, showDetector, { step, result: { value, failed, response } })
  )
}

const watchers: ReadonlyArray<(ended: Ended) => Effect.Effect<void>> = [
  ({ step }) => moveLines(step),
  announceEnd,
  ({ step }) => raiseAlerts(step.session),
  (ended) => reportHealth(ended.step, healthOf(ended)),
  showDetectors
]

const resultOf = <A, E>(ended: Ended<A, E>): Effect.Effect<A, E | StepInterrupted | StepOverran> => {
  const { step, exit, cutBy, settlement } = ended
  const { overrun, atFault } = settlement
  if (cutBy) return Effect.fail(interruption(step, cutBy, settlement))
  if (overrun && !atFault) {
    const warning = `A limit was passed, because an earlier step cost more than it declared. ${overrun.message}`
    return Effect.andThen(warnOnce(step.session, warning), exit)
  }
  if (overrun && Exit.isSuccess(exit))
    return Effect.fail(new StepOverran({ step: labelOf(step.call), reason: overrun, value: Redacted.make(exit.value) }))
  return exit
}

/** A session that was cut reports what its steps in flight were charged. */
const interruption = ({ session, call, reserved }: Step, reason: Reason, { added }: Settlement) => {
  const label = labelOf(call)
  for (const each of session.lineage) {
    if (each.lifetime.reason) (each.cutOff ??= { firstStep: label, nanoUsd: 0 }).nanoUsd += added.nanoUsd
  }
  return new StepInterrupted({ step: label, reason, chargedUsd: toUsd(chargedNanoUsd(reserved!.hold)) })
}
