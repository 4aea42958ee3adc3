/** A session is a resource: open it, run any number of bodies in it, and close it. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import { StepBlocked, StepInterrupted } from "../domain/errors.ts"
import { toUsd } from "../domain/money.ts"
import type { SessionOptions } from "../domain/options/session.ts"
import { type Reason, SessionEnded } from "../domain/reasons.ts"
import { beginLastStep } from "./budget/account.ts"
import { connect, type Opener } from "./connect.ts"
import { reportSessionEnd, reportSessionStart } from "./reporting/session.ts"
import { Session } from "./state/Session.ts"
import type { SessionState } from "./state/SessionState.ts"
import type { Current } from "./state/Step.ts"
import { WaitGroup } from "./state/WaitGroup.ts"

/** The session lasts as long as the Scope that opened it. */
export const open = Effect.fnUntraced(function* (options: SessionOptions, opener: Opener) {
  const session = yield* Effect.mapError(connect(options, opener), (reason) => new StepBlocked({ reason }))
  yield* Effect.acquireRelease(reportSessionStart(session, opener.around), (_, exit) =>
    close(session, exit, opener.graceMillis)
  )
  return { session, step: opener.around?.step, lastStepOf: opener.around?.lastStepOf } satisfies Current
})

/** Runs a body in an open session, on its own fiber and in its own Scope. */
export const within = Effect.fnUntraced(function* <A, E, R>(current: Current, body: Effect.Effect<A, E, R>) {
  const { reason } = current.session.cancellation
  if (reason) return yield* new StepBlocked({ reason })
  return yield* untilStopped(current.session, Effect.provideService(Effect.scoped(body), Session, current))
})

export const session = <A, E, R>(body: Effect.Effect<A, E, R>, options: SessionOptions, opener: Opener) =>
  Effect.scoped(Effect.flatMap(open(options, opener), (current) => within(current, body)))

/** The session lasts until the stream has been read, or its reader has left. */
export const sessionStream = <A, E, R>(body: Stream.Stream<A, E, R>, options: SessionOptions, opener: Opener) =>
  Stream.unwrap(
    Effect.map(open(options, opener), (current) =>
      Stream.transformPull(Stream.provideService(body, Session, current), (pull) =>
        Effect.succeed(untilStopped(current.session, pull))
      )
    )
  )

/** Runs a session's last step, which may use what the session has kept aside. */
export const lastStep = Effect.fnUntraced(function* <A, E, R>(body: Effect.Effect<A, E, R>) {
  const current = yield* Session
  yield* beginLastStep(current.session)
  return yield* Effect.provideService(body, Session, { ...current, lastStepOf: current.session })
})

/** A stop is final even if the body catches it, since a body that was cut short may have returned half an answer. */
const untilStopped = Effect.fnUntraced(function* <A, E, R>(session: SessionState, body: Effect.Effect<A, E, R>) {
  const { cancellation, inFlight, lineage } = session
  // The callers of the steps in flight get their errors, and a turn to act on them, before the body is interrupted.
  const stopped = cancellation.await.pipe(Effect.andThen(inFlight.idle), Effect.andThen(Effect.yieldNow))
  const ancestors = lineage.slice(1).map((ancestor) => ancestor.inFlight)
  const exit = yield* WaitGroup.during(ancestors, Effect.raceFirst(Effect.exit(body), Effect.as(stopped, undefined)))
  if (!cancellation.reason) return yield* exit!
  yield* inFlight.idle
  return yield* stopOf(session, cancellation.reason, exit)
})

/** The session counts as blocked only if its body failed on a block, and no step was interrupted. */
const stopOf = ({ interrupted }: SessionState, reason: Reason, exit: Exit.Exit<unknown, unknown> = Exit.void) => {
  const error = Option.getOrUndefined(Exit.findErrorOption(exit))
  if (!interrupted && error instanceof StepBlocked && error.reason === reason) return error
  return new StepInterrupted({ step: interrupted?.firstStep, reason, chargedUsd: toUsd(interrupted?.nanoUsd ?? 0) })
}

const closed = new SessionEnded({ by: "body" })

/** Steps that have started are paid for, so they get a grace period. Whatever outlasts it is cancelled. */
const close = Effect.fnUntraced(function* (session: SessionState, exit: Exit.Exit<unknown, unknown>, graceMillis = 0) {
  const { cancellation, clock, inFlight } = session
  const stoppedBy = cancellation.reason
  session.endedAtMillis = yield* clock.monotonicMillis
  session.closing.cancel(closed)
  if (graceMillis > 0 && !inFlight.isEmpty) yield* Effect.raceFirst(inFlight.idle, clock.sleep(graceMillis))
  cancellation.cancel(session.closing.reason!)
  yield* inFlight.idle
  if (session.telemetry.enabled) yield* cancellation.finish(reportSessionEnd(session, exit, stoppedBy))
})
