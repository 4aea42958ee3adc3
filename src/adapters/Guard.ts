/** The Effect face: put work in steps, and steps in a session. */
import * as Effect from "effect/Effect"
import { dual } from "effect/Function"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import type { StepBlocked, StepInterrupted, Stop } from "../domain/errors.ts"
import { type SessionOptions, sessionValidator } from "../domain/options/session.ts"
import type { StepOptions } from "../domain/options/step.ts"
import type { Summary } from "../domain/summary.ts"
import { declaredPlan } from "../programs/declaredPlan.ts"
import * as Loops from "../programs/loops.ts"
import { summaryOf } from "../programs/report.ts"
import { session as runSession } from "../programs/session.ts"
import { Session } from "../programs/state.ts"
import { step as runStep } from "../programs/step.ts"
import type { Services } from "../services/index.ts"

export { check, recover, retry, tool } from "./effectTool.ts"

const isDataFirst = (args: IArguments): boolean => Effect.isEffect(args[0])

/**
 * Runs an effect as one step of the current session: its worst case is reserved first, and its real cost is charged
 * after. The effect's own errors pass through unchanged. It runs on a fiber of its own, so what it forks ends with it.
 */
export const step: {
  <A, E, R>(
    self: Effect.Effect<A, E, R>,
    options?: StepOptions<NoInfer<A>, NoInfer<E>>
  ): Effect.Effect<A, E | Stop, R | Session>
  // Naming both pairs of types lets `pipe` type the callbacks, and lets one `step(options)` fit many effects.
  <Value, Failure>(
    options?: StepOptions<Value, Failure>
  ): <A extends Value, E extends Failure, R>(
    self: Effect.Effect<A, E, R> & Effect.Effect<Value, Failure, R>
  ) => Effect.Effect<A, E | Stop, R | Session>
} = dual(isDataFirst, <A, E, R>(self: Effect.Effect<A, E, R>, options: StepOptions<A, E> = {}) =>
  runStep(self, () => declaredPlan(options))
)

type InSession<A, E, R> = Effect.Effect<
  A,
  E | StepBlocked | StepInterrupted,
  Exclude<R, Session | Scope.Scope> | Services
>

const checkOptions = sessionValidator()

/**
 * Runs an effect under limits, on its own fiber and in its own `Scope`. Inside another session it spends from that one
 * too. Once the deadline has passed the session fails, even if the effect catches the stop.
 */
export const session: {
  <A, E, R>(self: Effect.Effect<A, E, R>, options?: SessionOptions): InSession<A, E, R>
  (options?: SessionOptions): <A, E, R>(self: Effect.Effect<A, E, R>) => InSession<A, E, R>
} = dual(isDataFirst, <A, E, R>(self: Effect.Effect<A, E, R>, options: SessionOptions = {}) =>
  Effect.flatMap(Effect.serviceOption(Session), (around) => {
    checkOptions(options)
    return runSession(self, options, { around: Option.getOrUndefined(around), graceMillis: 0 })
  })
)

/** The current session's figures so far. */
export const summary: Effect.Effect<Summary, never, Session> = Session.use((position) => summaryOf(position.session))

/** The detector's warning for the model, if there is one that has not been taken. */
export const takeNudge: Effect.Effect<string | undefined, never, Session> = Session.useSync((position) =>
  Loops.takeNudge(position.session)
)

/** Tells the detector that a person has spoken, which starts its count afresh. */
export const recordUserMessage: Effect.Effect<void, never, Session> = Session.use((position) =>
  Loops.personSpoke(position.session)
)
