/**
 * The one interpreter. Everything that is guarded goes through `step`, and ends up blocked, started or completed.
 *
 * The bookkeeping cannot be interrupted, so a hold is never left open. Only the waits and the operation can.
 */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Exit from "effect/Exit"
import type { Stop } from "../domain/errors.ts"
import { toUsd } from "../domain/money.ts"
import {
  countStart,
  type Gate,
  passCaller,
  passLifetime,
  passConversation,
  passSpentBudgets,
  passTimeout,
  sessionGates,
  timedOut
} from "./gates.ts"
import { through } from "./inTurn.ts"
import { passPolicy, passPolicyAtOnce } from "./permit.ts"
import type { Plan } from "./plan.ts"
import { count, emit, stepFields } from "./report.ts"
import { reserve } from "./reserve.ts"
import { settle } from "./settle.ts"
import { Session, Step } from "./state.ts"
import { returnPasses, turnAway } from "./unstarted.ts"

/** `plan` is made anew for each run. */
export const step = <A, E, R>(
  operation: Effect.Effect<A, E, R>,
  plan: () => Plan<A, E>
): Effect.Effect<A, E | Stop, R | Session> =>
  Effect.uninterruptibleMask((restore) =>
    Effect.withFiber((fiber) => {
      const context = fiber.context as Context.Context<R | Session>
      const state = new Step(Context.getUnsafe(context, Session), plan(), restore)
      const taken = Effect.matchCauseEffect(
        Effect.suspend(() => through(admission, state)),
        {
          onFailure: (cause): Effect.Effect<A, E | Stop> => turnAway(state, cause),
          onSuccess: () => Effect.flatMap(start(state, operation, context), (exit) => settle(state, exit))
        }
      )
      return Effect.onExitPrimitive(taken, () => void state.lifetime.end())
    })
  )

/** The deadline may have passed meanwhile, the circuit opened, or the policy or the arguments changed. */
const lookAgainAfterWaiting: Gate = (state) =>
  state.waited || state.answer
    ? Effect.andThen(returnPasses(state), () => through([...sessionGates, passPolicyAtOnce], state))
    : Effect.void

/** Everything that can refuse a step. If one of them fails, the operation has not run. */
const admission: ReadonlyArray<Gate> = [
  passTimeout,
  ...sessionGates,
  passConversation,
  passPolicy,
  reserve,
  passSpentBudgets,
  lookAgainAfterWaiting,
  passCaller,
  passLifetime,
  countStart
]

/** Runs the operation until it ends, its time limit passes, or its session is cut. */
const start = <A, E, R>(
  state: Step<A, E>,
  operation: Effect.Effect<A, E, R>,
  context: Context.Context<R>
): Effect.Effect<Exit.Exit<A, E>> => {
  const { session, lifetime, plan, restore } = state
  const run = () => lifetime.run(operation, Context.add(context, Session, { session, step: state }), restore)
  count(session, "started")
  return Effect.flatMapEager(announceStart(state), () =>
    plan.timeoutMillis === Infinity ? run() : withTimer(state, run)
  )
}

const announceStart = (state: Step): Effect.Effect<void> => {
  const { session, enclosing, reserved } = state
  if (!session.telemetry.enabled) return Effect.void
  return Effect.flatMap(session.clock.monotonicMillis, (nowMillis) => {
    state.startedAtMillis = nowMillis
    const maxUsd = toUsd(reserved!.quote.worst.nanoUsd)
    return emit(session, () => ({ _tag: "StepStarted", ...stepFields(state), parentStepId: enclosing?.id, maxUsd }))
  })
}

const withTimer = Effect.fnUntraced(function* <A>({ session, lifetime, plan }: Step, run: () => Effect.Effect<A>) {
  const alarm = Effect.map(session.clock.sleep(plan.timeoutMillis), () => lifetime.cut(timedOut(plan)))
  const timer = yield* Effect.forkChild(alarm, { startImmediately: true })
  const exit = yield* run()
  timer.interruptUnsafe()
  return exit
})
