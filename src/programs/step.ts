import * as Cause from "effect/Cause"
/**
 * The one interpreter. Everything that is guarded goes through `step`, and ends up blocked, started or completed.
 *
 * The bookkeeping cannot be interrupted, so a hold is never left open. Only the waits and the operation can.
 */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { Stop } from "../domain/errors.ts"
import { toUsd } from "../domain/money.ts"
import { DurationLimitExceeded, type Reason } from "../domain/reasons.ts"
import { passDetectors, passGates, passSpentBudgets } from "./gates.ts"
import type { Restore } from "./lifetime.ts"
import { tripCircuit } from "./loops.ts"
import { passPolicy, passPolicyAtOnce } from "./permit.ts"
import type { Plan } from "./plan.ts"
import { count, emit, stepFields } from "./report.ts"
import { reserve } from "./reserve.ts"
import { block, giveBack, returnPasses, settle } from "./settle.ts"
import { beginStep, Session, type StepState } from "./state.ts"

export const step = <A, E, R>(
  operation: Effect.Effect<A, E, R>,
  plan: Plan<A, E>
): Effect.Effect<A, E | Stop, R | Session> =>
  Effect.uninterruptibleMask((restore) =>
    Session.use((position) => {
      const state = beginStep(position, plan.call)
      return admit(state, plan, restore).pipe(
        Effect.onError((cause) => giveBack(state, Option.getOrUndefined(Cause.findErrorOption(cause)))),
        Effect.catch((reason) => block(state, reason)),
        Effect.andThen(start(state, operation, plan.timeoutMillis, restore)),
        Effect.flatMap((exit) => settle(state, plan, exit)),
        Effect.ensuring(Effect.sync(() => state.lifetime.end()))
      )
    })
  )

const timedOut = (maxMillis: number) => new DurationLimitExceeded({ scope: "step", maxMillis })

/** Everything that can refuse a step. If it fails, the operation has not run. */
const admit = Effect.fnUntraced(function* <A, E>(
  state: StepState,
  plan: Plan<A, E>,
  restore: Restore
): Effect.fn.Return<void, Reason> {
  if (plan.timeoutMillis === 0) return yield* timedOut(0)
  yield* passGates(state)
  if (plan.loop) return yield* Effect.andThen(tripCircuit(state.session, plan.loop), Effect.fail(plan.loop))
  yield* passPolicy(state, plan, restore)
  const waited = yield* reserve(state, plan, restore)
  if (plan.stopWhenSpent) yield* passSpentBudgets(state)
  if (waited || state.answer) {
    // The deadline may have passed meanwhile, the circuit opened, or the policy or the arguments changed.
    yield* returnPasses(state, "unknown")
    yield* passGates(state)
    yield* passPolicyAtOnce(state)
  }
  // A slow store gives the caller, too, time to change its mind.
  yield* restore(Effect.void)
  if (state.lifetime.reason) return yield* state.lifetime.reason
  // Judged and counted in one go, since another step may have started since the gates.
  yield* passDetectors(state, "start")
})

/** Runs the operation until it ends, its time limit passes, or its session is cut. */
const start = Effect.fnUntraced(function* <A, E, R>(
  state: StepState,
  operation: Effect.Effect<A, E, R>,
  timeoutMillis: number,
  restore: Restore
) {
  const { session, lifetime } = state
  count(session, "started")
  if (session.telemetry.enabled) state.startedAtMillis = yield* session.clock.monotonicMillis
  yield* emit(session, () => ({
    _tag: "StepStarted",
    ...stepFields(state),
    parentStepId: state.enclosing?.id,
    maxUsd: toUsd(state.reserved!.quote.worst.nanoUsd)
  }))

  const timer =
    timeoutMillis === Infinity
      ? undefined
      : yield* Effect.forkChild(
          Effect.map(session.clock.sleep(timeoutMillis), () => lifetime.cut(timedOut(timeoutMillis))),
          { startImmediately: true }
        )
  const exit = yield* lifetime.run(Effect.provideService(operation, Session, { session, step: state }), restore)
  timer?.interruptUnsafe()
  return exit
})
