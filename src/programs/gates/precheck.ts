/** Blocks a step that clearly cannot run, before it troubles a person or a store. It takes nothing. */
import * as Effect from "effect/Effect"
import { type Reason, SessionEnded } from "../../domain/reasons.ts"
import { forLineage, type SessionState } from "../state/SessionState.ts"
import { isOutermostIn, type Step } from "../state/Step.ts"
import { checkCircuits } from "./circuit.ts"
import { checkDetectors } from "./detector.ts"
import { policyWithoutWaiting } from "./policy.ts"
import { checkTimeout } from "./timeout.ts"

export const precheck = (step: Step): Effect.Effect<void, Reason> =>
  Effect.flatMapEager(checkDeadlines(step.session), (): Effect.Effect<void, Reason> => {
    const reason = step.cancellation.reason ?? endOfSession(step)
    return (
      reason ??
      Effect.flatMapEager(checkTimeout(step), () =>
        Effect.flatMapEager(checkCircuits(step), () => checkDetectors(step))
      )
    )
  })

const lastStepBegun = new SessionEnded({ by: "lastStep" })

/** Steps that have started may finish, with the steps inside them. */
const endOfSession = (step: Step): Reason | undefined => {
  const { session, lastStepOf } = step
  if (session.closing.reason && isOutermostIn(step, session)) return session.closing.reason
  const isShutOut = (each: SessionState) => each.hasBegunLastStep && each !== lastStepOf && isOutermostIn(step, each)
  return session.lineage.some(isShutOut) ? lastStepBegun : undefined
}

/** While the step waited, its session may have begun to close, or the policy or the arguments may have changed. */
export const recheck = (step: Step): Effect.Effect<void, Reason> =>
  step.hasWaited ? Effect.andThen(precheck(step), policyWithoutWaiting(step)) : Effect.void

/** Reads the clock as well as trusting the timers, which cannot fire while busy code keeps the event loop. */
export const checkDeadlines = (session: SessionState): Effect.Effect<void> =>
  forLineage(session, ({ clock, deadlineMillis, expire }) => {
    if (deadlineMillis === Infinity) return Effect.void
    return Effect.flatMap(clock.monotonicMillis, (nowMillis) => (nowMillis < deadlineMillis ? Effect.void : expire))
  })
