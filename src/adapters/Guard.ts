/** The Effect face: put work in steps, and steps in a session. */
import * as Effect from "effect/Effect"
import { dual } from "effect/Function"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import type { StepBlocked, StepInterrupted, Stop } from "../domain/errors.ts"
import { type SessionOptions, sessionValidator } from "../domain/options/session.ts"
import type { StepOptions, StreamStepOptions } from "../domain/options/step.ts"
import type { Summary } from "../domain/summary.ts"
import * as Detector from "../programs/gates/detector.ts"
import { declaredStep } from "../programs/plans/declared.ts"
import { streamedStep } from "../programs/plans/streamed.ts"
import { summaryOf } from "../programs/reporting/session.ts"
import * as Sessions from "../programs/session.ts"
import { Session } from "../programs/state/Session.ts"
import { currentFor } from "../programs/state/Step.ts"
import type { Services } from "../services/index.ts"

export { check, recover, retry, tool } from "./effectTool.ts"

const isDataFirst = (args: IArguments): boolean => Effect.isEffect(args[0])
const isStreamFirst = (args: IArguments): boolean => Stream.isStream(args[0])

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
  declaredStep(self, options)
)

/**
 * `step`, for a stream. Its worst case is held until the stream ends. `usage` is asked of each element, and its last
 * answer is charged. If the reader leaves early, the worst case is.
 */
export const stepStream: {
  <A, E, R>(
    self: Stream.Stream<A, E, R>,
    options?: StreamStepOptions<NoInfer<A>, NoInfer<E>>
  ): Stream.Stream<A, E | Stop, R | Session>
  <Value, Failure>(
    options?: StreamStepOptions<Value, Failure>
  ): <A extends Value, E extends Failure, R>(
    self: Stream.Stream<A, E, R> & Stream.Stream<Value, Failure, R>
  ) => Stream.Stream<A, E | Stop, R | Session>
} = dual(isStreamFirst, <A, E, R>(self: Stream.Stream<A, E, R>, options: StreamStepOptions<A, E> = {}) =>
  streamedStep(self, options)
)

type SessionStop = StepBlocked | StepInterrupted

type InSession<A, E, R, Needs = Services> = Effect.Effect<A, E | SessionStop, Exclude<R, Session | Scope.Scope> | Needs>

type StreamInSession<A, E, R> = Stream.Stream<A, E | SessionStop, Exclude<R, Session> | Services>

const checkOptions = sessionValidator()

/** Checks the options, and finds the session around the new one. */
const hostFor = (options: SessionOptions) =>
  Effect.map(Effect.serviceOption(Session), (around) => {
    checkOptions(options)
    return { around: Option.getOrUndefined(around) }
  })

/**
 * Runs an effect under limits, on its own fiber and in its own `Scope`. Inside another session it spends from that one
 * too. Once the deadline has passed the session fails, even if the effect catches the stop.
 */
export const session: {
  <A, E, R>(self: Effect.Effect<A, E, R>, options?: SessionOptions): InSession<A, E, R>
  (options?: SessionOptions): <A, E, R>(self: Effect.Effect<A, E, R>) => InSession<A, E, R>
} = dual(isDataFirst, <A, E, R>(self: Effect.Effect<A, E, R>, options: SessionOptions = {}) =>
  Effect.flatMap(hostFor(options), (host) => Sessions.session(self, options, host))
)

/**
 * `session`, for a stream. The session opens when the stream is run, and lasts until it has been read or its reader
 * leaves. For `HttpServerResponse.stream`, give the stream its services with `Stream.provideContext`.
 */
export const sessionStream: {
  <A, E, R>(self: Stream.Stream<A, E, R>, options?: SessionOptions): StreamInSession<A, E, R>
  (options?: SessionOptions): <A, E, R>(self: Stream.Stream<A, E, R>) => StreamInSession<A, E, R>
} = dual(isStreamFirst, <A, E, R>(self: Stream.Stream<A, E, R>, options: SessionOptions = {}) =>
  Stream.unwrap(Effect.map(hostFor(options), (host) => Sessions.sessionStream(self, options, host)))
)

/** A session from `Guard.open`. */
export interface OpenSession {
  /** The `sessionId` of its events. */
  readonly id: string
  /** Runs an effect in the session, as `Guard.session` does. Any number may run in it, at once or in turn. */
  readonly run: <A, E, R>(body: Effect.Effect<A, E, R>) => InSession<A, E, R, never>
  /** The figures so far. It works after the session has closed, too. */
  readonly summary: Effect.Effect<Summary>
}

/** Opens a session that lasts as long as the `Scope`, for work that has no single body, such as a conversation. */
export const open = Effect.fnUntraced(function* (
  options: SessionOptions = {}
): Effect.fn.Return<OpenSession, StepBlocked, Scope.Scope | Services> {
  const own = yield* Sessions.open(options, yield* hostFor(options))
  const run = <A, E, R>(body: Effect.Effect<A, E, R>) =>
    Effect.flatMap(Effect.serviceOption(Session), (caller) =>
      Sessions.within(currentFor(own, Option.getOrUndefined(caller)), body)
    )
  return { id: own.session.id, run: run as OpenSession["run"], summary: summaryOf(own.session) }
})

/**
 * Runs the current session's last work, which may use what the `lastStep` option has kept aside. The session's circuit and
 * detector do not block it. From then on, no other step can start in the session.
 */
export const lastStep: <A, E, R>(self: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R | Session> = Sessions.lastStep

/** The current session's figures so far. */
export const summary: Effect.Effect<Summary, never, Session> = Session.use((current) => summaryOf(current.session))

/** The detector's warning for the model, if there is one that has not been taken. */
export const takeNudge: Effect.Effect<string | undefined, never, Session> = Session.useSync((current) =>
  Detector.takeNudge(current.session)
)

/** Tells the detector that a person has spoken, which starts its count afresh. */
export const recordUserMessage: Effect.Effect<void, never, Session> = Session.use((current) =>
  Detector.personSpoke(current.session)
)
