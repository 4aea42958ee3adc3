/** A session's summary, and the events at its start and end. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type { Reason } from "../../domain/reasons.ts"
import { summarize } from "../../domain/summary.ts"
import { add, type Charge, charged } from "../../domain/tally.ts"
import { balancesOf, type SessionState } from "../state/SessionState.ts"
import { type Current, inFlight } from "../state/Step.ts"
import { emit } from "./events.ts"

export const summaryOf = Effect.fnUntraced(function* (session: SessionState) {
  const untilMillis = session.endedAtMillis ?? (yield* session.clock.monotonicMillis)
  const deadlineMillis = Math.min(...session.lineage.map((each) => each.deadlineMillis))
  return summarize(
    session.counts,
    yield* balancesOf(session),
    untilMillis - session.startedAtMillis,
    deadlineMillis - untilMillis
  )
})

/** Adds a charge to the summaries of the sessions whose accounts were already closed. */
export const addLateCharge = ({ lineage }: SessionState, charge: Charge): void => {
  for (const session of lineage) {
    const [own, ...others] = session.finalBalances ?? []
    if (own) session.finalBalances = [{ ...own, tally: add(own.tally, charged(charge)) }, ...others]
  }
}

export const reportSessionStart = Effect.fnUntraced(function* (session: SessionState, around: Current | undefined) {
  const { name, clock, startedAtMillis, deadlineMillis, alertAt, telemetry } = session
  const parents = { parentSessionId: around?.session.id, parentStepId: inFlight(around?.step)?.id }
  yield* emit(session, () => ({ _tag: "SessionStarted", name, ...parents }))
  if (!telemetry.enabled || deadlineMillis === Infinity) return
  const max = Math.round(deadlineMillis - startedAtMillis)
  const used = max * alertAt
  const alert = emit(session, () => ({ _tag: "LimitAlert", limit: "duration", used, max }))
  const inMillis = startedAtMillis + used - (yield* clock.monotonicMillis)
  yield* Effect.forkScoped(Effect.andThen(clock.sleep(inMillis), alert), { startImmediately: true })
})

export const reportSessionEnd = Effect.fnUntraced(function* (
  session: SessionState,
  exit: Exit.Exit<unknown, unknown>,
  stoppedBy: Reason | undefined
) {
  const summary = yield* summaryOf(session)
  const outcome = stoppedBy || Exit.hasInterrupts(exit) ? "interrupted" : Exit.isSuccess(exit) ? "completed" : "failed"
  yield* emit(session, () => ({
    _tag: "SessionFinished",
    name: session.name,
    outcome,
    reason: stoppedBy?._tag,
    summary
  }))
})
