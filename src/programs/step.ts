/** The one interpreter. Everything that is guarded goes through `step`, and ends up blocked, started or completed. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Redacted from "effect/Redacted"
import * as Result from "effect/Result"
import { StepBlocked, StepInterrupted, StepOverran, type Stop } from "../domain/errors.ts"
import { toUsd } from "../domain/money.ts"
import { labelOf } from "../domain/quote.ts"
import type { Reason } from "../domain/reasons.ts"
import * as Gate from "./gates/index.ts"
import type { Plan } from "./state/Plan.ts"
import { Session } from "./state/Session.ts"
import { Step } from "./state/Step.ts"

/** A step is a Scope. Whatever a gate takes, closing the scope gives back, however the step ends. */
export const step = Effect.fnUntraced(function* <A, E, R>(
  operation: Effect.Effect<A, E, R>,
  plan: Plan<A, E>
): Effect.fn.Return<A, E | Stop, R | Session> {
  const step = new Step(yield* Session, plan)
  const ended = yield* Gate.report(step).pipe(
    Effect.andThen(step.cancellation.orAbandon(admit(step))),
    Effect.andThen(step.cancellation.orInterrupt(run(step, operation))),
    Effect.onExit((exit) => step.close(exit)),
    Effect.result
  )
  return yield* resultOf(step, ended)
})

/** Any gate can block the step. They are released in the opposite order, and each release reads the step's phase. */
const admit = Effect.fnUntraced(function* (step: Step) {
  yield* Gate.precheck(step) // takes nothing
  yield* Gate.policy(step) // may wait for a person, and so comes before any money is held
  yield* Gate.budget(step) // may wait in a queue
  yield* Gate.recheck(step) // much can change during a wait
  yield* Gate.circuit(step)
  yield* Gate.detector(step)
  yield* Gate.timeout(step)
})

/** The operation's exit is a value here, so that its errors are never taken for the guard's. */
const run = Effect.fnUntraced(function* <A, E, R>(step: Step<A, E>, operation: Effect.Effect<A, E, R>) {
  step.phase = "started"
  yield* Gate.reportStart(step)
  const exit = yield* Effect.exit(Effect.provideService(operation, Session, { session: step.session, step }))
  // A failure that follows a cancel is probably caused by it, and says nothing of how far the operation got.
  if (Exit.isSuccess(exit) || !(step.cancellation.reason || Exit.hasInterrupts(exit))) step.complete(exit)
  return exit
})

/** Which stop the caller gets depends only on how far the step had come. */
const resultOf = <A, E>(
  step: Step<A, E>,
  ended: Result.Result<Exit.Exit<A, E>, Reason>
): Effect.Effect<A, E | Stop> => {
  const { phase, reason, settlement, exit = Result.getOrUndefined(ended)! } = step
  const name = labelOf(step.call)
  if (reason && phase === "blocked") return Effect.fail(blockOf(step, reason))
  if (reason) return Effect.fail(new StepInterrupted({ step: name, reason, chargedUsd: toUsd(step.chargedNanoUsd) }))
  if (!settlement?.overrun || !settlement.atFault || Exit.isFailure(exit)) return exit
  return Effect.fail(new StepOverran({ step: name, reason: settlement.overrun, value: Redacted.make(exit.value) }))
}

export const blockOf = ({ call, enclosing }: Step, reason: Reason): StepBlocked =>
  new StepBlocked({ step: labelOf(call), reason, ...(enclosing && { nested: true }) })
