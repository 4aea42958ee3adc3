/** What a step must pass before it may reserve anything, in its own session and in every ancestor. */
import * as Effect from "effect/Effect"
import { spentReason } from "../domain/balance.ts"
import type { Pass } from "../domain/circuit.ts"
import { DurationLimitExceeded, type Reason, SessionEnded } from "../domain/reasons.ts"
import { seenBy, tripCircuit } from "./loops.ts"
import { isOutermostIn, type SessionState, type StepState } from "./state.ts"

export const expire = (session: SessionState): void =>
  session.lifetime.cut(new DurationLimitExceeded({ scope: "session", maxMillis: session.durationMillis }))

/** Reads the clock as well as trusting the timer, which cannot fire while busy code keeps the event loop. */
export const checkDeadlines = Effect.fnUntraced(function* ({ lineage }: SessionState) {
  for (const session of lineage) {
    if (session.durationMillis === Infinity || session.lifetime.reason) continue
    if ((yield* session.clock.monotonicMillis) - session.startedAtMillis >= session.durationMillis) expire(session)
  }
})

const probeAround = (step: StepState | undefined, session: SessionState): Pass | undefined => {
  const pass = step?.passes.get(session)
  return pass?.probe ? pass : step && probeAround(step.enclosing, session)
}

/** Sessions of one lineage that name the same key share a breaker, and only the outermost of them asks it. */
export const ownsBreaker = (session: SessionState): boolean =>
  session.lineage.findLast(({ breaker }) => breaker === session.breaker) === session

export const passGates = Effect.fnUntraced(function* (step: StepState): Effect.fn.Return<void, Reason> {
  const { session, lifetime } = step
  yield* checkDeadlines(session)
  if (lifetime.reason) return yield* lifetime.reason
  if (session.endedAtMillis !== undefined && isOutermostIn(step, session))
    return yield* new SessionEnded({ by: "body" })

  for (const each of session.lineage) {
    if (ownsBreaker(each)) step.passes.set(each, yield* each.breaker.admit(probeAround(step.enclosing, each)))
  }

  yield* passDetectors(step, "check")
})

export const passDetectors = Effect.fnUntraced(function* ({ session, call }: StepState, stage: "check" | "start") {
  for (const each of session.lineage) {
    const loop = yield* each.watch[stage](seenBy(each, session, call))
    if (!loop) continue
    yield* tripCircuit(each, loop)
    return yield* loop
  }
})

/** For a step that needs no money, in a run that should end when there is none. It comes after the store has been read. */
export const passSpentBudgets = ({ session }: StepState): Effect.Effect<void, Reason> => {
  const reason = session.purses.map(({ account }) => spentReason(account)).find(Boolean)
  return reason ? Effect.fail(reason) : Effect.void
}
