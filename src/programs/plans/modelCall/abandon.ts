/** A call whose caller has left is still billed in full by most hosts, so its reply is read on to learn the real cost. */
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { hangingUpStops } from "../../../domain/wire/hangUp.ts"
import { Background } from "../../../services/Background.ts"
import type { Step } from "../../state/Step.ts"
import type { Attempt } from "./attempt.ts"

/** Whether the usage is still to come, and hanging up would save nothing. */
const isWorthReading = <E, R>({ metered, meter }: Attempt<E, R>): boolean =>
  metered !== undefined &&
  !metered.isRelayed &&
  !hangingUpStops(metered.request.host, metered.request.json) &&
  !meter?.final &&
  !meter?.failedBeforeOutput

/** Lasts as long as the step's fiber. From here on only a kill or the limits of background work can stop it. */
const supervise = Effect.fnUntraced(function* ({ session, cancellation }: Step, fiber: Fiber.Fiber<unknown, unknown>) {
  const hangUp = () => fiber.interruptUnsafe()
  yield* (yield* Background).admit(hangUp)
  const watches = Effect.forEach(session.named, (name) =>
    session.killSwitch.watch(name, (reason) => cancellation.cancel(reason), { inBackground: true })
  )
  yield* Effect.catchCause(watches, () => Effect.sync(hangUp))
  yield* Fiber.await(fiber)
}, Effect.scoped)

/** Moves the call's step to the background if that is worth it, and gives whether it is there. */
export const readOn = <E, R>(attempt: Attempt<E, R>, fiber: Fiber.Fiber<unknown, unknown>): boolean => {
  const { step } = attempt
  if (step?.isInBackground) return !attempt.metered?.isRelayed
  if (step?.phase !== "started" || step.hold?.isOpen !== true || !isWorthReading(attempt)) return false
  step.cancellation.detach()
  step.moveToBackground()
  attempt.relayedTo?.step?.moveToBackground()
  Effect.runForkWith(fiber.context)(supervise(step, fiber))
  return true
}
