import * as Effect from "effect/Effect"
import { DurationLimitExceeded } from "../../domain/reasons.ts"
import type { Step } from "../state/Step.ts"
import { wouldStop } from "./shadow.ts"

const timeOut = (step: Step) => {
  const reason = new DurationLimitExceeded({ scope: "step", maxMillis: step.plan.timeoutMillis })
  return step.session.isShadow ? wouldStop(step, reason) : Effect.fail(reason)
}

export const checkTimeout = (step: Step) => (step.plan.timeoutMillis === 0 ? timeOut(step) : Effect.void)

/** The last gate, since a step's time limit does not count its waiting. */
export const timeout = (step: Step): Effect.Effect<unknown> => {
  const { plan, session, cancellation } = step
  if (plan.timeoutMillis === Infinity) return Effect.void
  const timer = session.clock.sleep(plan.timeoutMillis).pipe(
    Effect.andThen(() => timeOut(step)),
    Effect.catch((reason) => Effect.sync(() => cancellation.cancel(reason))),
    Effect.forkDetach({ startImmediately: true })
  )
  return step.acquireRelease(timer, (fiber) => Effect.sync(() => fiber.interruptUnsafe()))
}
