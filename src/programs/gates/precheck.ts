/** Blocks a step that clearly cannot run, before it troubles a person or a store. It takes nothing. */
import * as Effect from "effect/Effect"
import type { Reason } from "../../domain/reasons.ts"
import { forLineage, type SessionState } from "../state/SessionState.ts"
import { isOutermostIn, type Step } from "../state/Step.ts"
import { checkCircuits } from "./circuit.ts"
import { checkDetectors } from "./detector.ts"
import { policyWithoutWaiting } from "./policy.ts"
import { timedOut } from "./timeout.ts"

export const precheck = Effect.fnUntraced(function* (step: Step): Effect.fn.Return<void, Reason> {
  const { plan, session } = step
  if (plan.timeoutMillis === 0) return yield* timedOut(step)
  yield* checkDeadlines(session)
  const reason = step.cancellation.reason ?? (isOutermostIn(step, session) ? session.closing.reason : undefined)
  if (reason) return yield* reason
  yield* checkCircuits(step)
  yield* checkDetectors(step)
})

/** While the step waited, its session may have begun to close, or the policy or the arguments may have changed. */
export const recheck = (step: Step): Effect.Effect<void, Reason> =>
  step.hasWaited ? Effect.andThen(precheck(step), policyWithoutWaiting(step)) : Effect.void

/** Reads the clock as well as trusting the timers, which cannot fire while busy code keeps the event loop. */
export const checkDeadlines = (session: SessionState): Effect.Effect<void> =>
  forLineage(session, ({ clock, deadlineMillis, expire }) =>
    deadlineMillis === Infinity
      ? Effect.void
      : Effect.map(clock.monotonicMillis, (now) => now >= deadlineMillis && expire())
  )
