/** Runs a body as a session: on its own fiber and in its own scope, under a deadline, and leaving nothing behind. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import { StepBlocked, StepInterrupted } from "../domain/errors.ts"
import { toUsd } from "../domain/money.ts"
import { type Reason, SessionEnded } from "../domain/reasons.ts"
import type { SessionOptions } from "../domain/sessionOptions.ts"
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
): Effect.Effect<A, E | StepBlocked | StepInterrupted, Exclude<Exclude<R, Scope.Scope>, Session> | Services> =>
  Effect.uninterruptibleMask((restore) =>
    Effect.scoped(
      Effect.gen(function* () {
        const { around } = hosting

        const state = yield* Effect.mapError(
          openSession(options, around, hosting.owner),
          (reason) => new StepBlocked({ reason })
        )
        const { lifetime } = state
        yield* checkDeadlines(state)
        if (lifetime.reason) {
          yield* recordRefusedSession(state, options.name, lifetime.reason)
          return yield* new StepBlocked({ reason: lifetime.reason })
        }

        yield* emit(state, () => ({
          _tag: "SessionStarted",
          name: options.name,
          parentSessionId: around?.session.id,
          parentStepId: inFlight(around?.step)?.id
        }))
        yield* startTimers(state)

        const context = Context.add(yield* Effect.context<Exclude<Exclude<R, Scope.Scope>, Session>>(), Session, {
          session: state,
          step: around?.step
        }) as Context.Context<Exclude<R, Scope.Scope>>
        // A cut fails the steps in flight first, so that their callers learn of it before the body is ended.
        const exit = yield* lifetime.run(Effect.scoped(body), context, restore, lifetime.drained())
        const cutBy = lifetime.reason
        yield* windDown(state, hosting.graceMillis, restore)

        const result: Exit.Exit<A, E | StepBlocked | StepInterrupted> = cutBy
          ? Exit.fail(sessionStop(state, cutBy, exit))
          : exit
        yield* announceEnd(state, options.name, result, cutBy)
        return yield* result
      })
    )
  )

const startTimers = Effect.fnUntraced(function* (state: SessionState) {
  const { clock, durationMillis: max, alertAt } = state
  if (max === Infinity) return
  const after = (millis: number, action: () => Effect.Effect<void>) =>
    Effect.forkScoped(Effect.flatMap(clock.sleep(millis), action), { startImmediately: true })

  if (state.telemetry.enabled) {
    const used = max * alertAt
    yield* after(used, () => emit(state, () => ({ _tag: "LimitAlert", limit: "duration", used, max })))
  }
  yield* after(max, () => Effect.sync(() => expire(state)))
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
  name: string | undefined,
  result: Exit.Exit<unknown, unknown>,
  cutBy: Reason | undefined
) {
  if (!state.telemetry.enabled) return
  const summary = yield* summaryOf(state)
  const outcome = outcomeOf(result, cutBy)
  yield* emit(state, () => ({ _tag: "SessionFinished", name, outcome, reason: cutBy?._tag, summary }))
})
