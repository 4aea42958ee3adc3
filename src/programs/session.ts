/** Runs a body as a session: on its own fiber and in its own scope, under a deadline, and leaving nothing behind. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import { StepBlocked, StepInterrupted } from "../domain/errors.ts"
import { toUsd } from "../domain/money.ts"
import type { SessionOptions } from "../domain/options/session.ts"
import { type Reason, SessionEnded } from "../domain/reasons.ts"
import type { Services } from "../services/index.ts"
import { checkDeadlines, expire } from "./gates.ts"
import type { Lifetime, Restore } from "./lifetime.ts"
import { openSession } from "./openSession.ts"
import { recordRefusedSession } from "./receipts.ts"
import { emit, summaryOf } from "./report.ts"
import { outcomeOf } from "./settle.ts"
import { inFlight, type Position, Session, type SessionState } from "./state.ts"

/** What an adapter decides for its users. */
export interface Hosting {
  /** The session and step around the new one, if any. */
  readonly around: Position | undefined
  /** How long steps that have started may go on once the body has ended by itself. */
  readonly graceMillis: number
  /** Cuts the session when it is cut. */
  readonly owner?: Lifetime
}

export const session = <A, E, R>(
  body: Effect.Effect<A, E, R>,
  options: SessionOptions,
  hosting: Hosting
): Effect.Effect<A, E | StepBlocked | StepInterrupted, Exclude<R, Scope.Scope | Session> | Services> =>
  Effect.uninterruptibleMask((restore) =>
    Effect.scoped(
      Effect.flatMap(begin(options, hosting, restore), ({ state, context }) => {
        const { lifetime } = state
        // A cut fails the steps in flight first, so that their callers learn of it before the body is ended.
        const running = lifetime.run(
          Effect.scoped(body),
          context as Context.Context<Exclude<R, Scope.Scope>>,
          restore,
          "drained"
        )
        return Effect.flatMap(running, (exit) => end(state, exit, hosting.graceMillis, restore))
      })
    )
  )

const begin = Effect.fnUntraced(function* (options: SessionOptions, { around, owner }: Hosting, restore: Restore) {
  const state = yield* Effect.mapError(openSession(options, around, owner), (reason) => new StepBlocked({ reason }))
  // A slow store gives the caller time to change its mind, and the body must not run after that.
  yield* restore(Effect.void)
  yield* checkDeadlines(state)
  const { reason } = state.lifetime
  if (reason) {
    yield* recordRefusedSession(state, reason)
    return yield* new StepBlocked({ reason })
  }

  yield* emit(state, () => ({
    _tag: "SessionStarted",
    name: state.name,
    parentSessionId: around?.session.id,
    parentStepId: inFlight(around?.step)?.id
  }))
  const context = yield* Effect.context<never>()
  if (state.durationMillis !== Infinity) state.timer = Effect.runForkWith(context)(keepTime(state))
  return { state, context: Context.add(context, Session, { session: state, step: around?.step }) }
})

const keepTime = (state: SessionState): Effect.Effect<void> => {
  const { clock, durationMillis: max, alertAt } = state
  const expireIn = (millis: number) => Effect.map(clock.sleep(millis), () => expire(state))
  if (!state.telemetry.enabled) return expireIn(max)
  const used = max * alertAt
  return clock.sleep(used).pipe(
    Effect.andThen(emit(state, () => ({ _tag: "LimitAlert", limit: "duration", used, max }))),
    Effect.andThen(clock.monotonicMillis),
    Effect.flatMap((nowMillis) => expireIn(Math.max(0, state.startedAtMillis + max - nowMillis)))
  )
}

const end = Effect.fnUntraced(function* <A, E>(
  state: SessionState,
  exit: Exit.Exit<A, E>,
  graceMillis: number,
  restore: Restore
) {
  const cutBy = state.lifetime.reason
  yield* windDown(state, graceMillis, restore)
  const result: Exit.Exit<A, E | StepBlocked | StepInterrupted> = cutBy
    ? Exit.fail(sessionStop(state, cutBy, exit))
    : exit
  yield* announceEnd(state, result, cutBy)
  return yield* result
})

const bodyEnded = new SessionEnded({ by: "body" })

const windDown = Effect.fnUntraced(function* (state: SessionState, graceMillis: number, restore: Restore) {
  const { lifetime, clock } = state

  state.endedAtMillis = yield* clock.monotonicMillis
  for (const parked of Array.from(state.parked ?? [])) parked.cut(bodyEnded)
  if (graceMillis > 0) yield* Effect.exit(restore(Effect.raceFirst(lifetime.drained(), clock.sleep(graceMillis))))
  lifetime.cut(bodyEnded, { spareLingering: true })
  yield* lifetime.drained()
})

/** A cut is final even if the body caught it, since a body that was cut short may have returned half an answer. */
const sessionStop = (state: SessionState, reason: Reason, exit: Exit.Exit<unknown, unknown>) => {
  const error = Option.getOrUndefined(Exit.findErrorOption(exit))
  if (!state.cutOff && error instanceof StepBlocked && error.reason === reason) return error
  return new StepInterrupted({ step: state.cutOff?.firstStep, reason, chargedUsd: toUsd(state.cutOff?.nanoUsd ?? 0) })
}

const announceEnd = Effect.fnUntraced(function* (
  state: SessionState,
  result: Exit.Exit<unknown, unknown>,
  cutBy: Reason | undefined
) {
  if (!state.telemetry.enabled) return
  const summary = yield* summaryOf(state)
  const outcome = outcomeOf(result, cutBy)
  yield* emit(state, () => ({ _tag: "SessionFinished", name: state.name, outcome, reason: cutBy?._tag, summary }))
})
