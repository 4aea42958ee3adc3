import * as Effect from "effect/Effect"
import { DurationLimitExceeded } from "../../domain/reasons.ts"
import type { Step } from "../state/Step.ts"

export const timedOut = ({ plan }: Step) => new DurationLimitExceeded({ scope: "step", maxMillis: plan.timeoutMillis })

/** The last gate, since a step's time limit does not count its waiting. */
export const timeout = (step: Step): Effect.Effect<unknown> => {
  const { plan, session, cancellation } = step
  if (plan.timeoutMillis === Infinity) return Effect.void
  const timer = Effect.map(session.clock.sleep(plan.timeoutMillis), () => cancellation.cancel(timedOut(step)))
  return step.acquireRelease(Effect.forkDetach(timer, { startImmediately: true }), (fiber) =>
    Effect.sync(() => fiber.interruptUnsafe())
  )
}
