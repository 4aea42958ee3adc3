/** Tells the detectors what happened, and passes on what they find. */
import * as Effect from "effect/Effect"
import type { Call, CallResult, Finding, LoopReason } from "../domain/loops/rule.ts"
import type { LoopWarning } from "../domain/loops/warning.ts"
import { announceTransition, emit } from "./report.ts"
import type { SessionState } from "./state.ts"

export const tripCircuit = (session: SessionState, loop: LoopReason): Effect.Effect<void> =>
  Effect.flatMap(session.breaker.trip(loop._tag), (transition) => announceTransition(session, transition))

/** A step as one of the sessions around it sees it. */
export const seenBy = (watcher: SessionState, owner: SessionState, call: Call): Call =>
  watcher === owner ? call : { ...call, nested: true }

export const warn = (session: SessionState, { isKnown, ...warning }: LoopWarning): Effect.Effect<void> => {
  if (isKnown) return Effect.void
  session.nudge = warning.nudge
  return emit(session, () => warning)
}

export const showResult = (
  watcher: SessionState,
  owner: SessionState,
  call: Call,
  result: CallResult
): Effect.Effect<Finding | undefined> =>
  Effect.flatMapEager(
    watcher.watch.finish(seenBy(watcher, owner, call), result),
    (finding): Effect.Effect<Finding | undefined> =>
      finding
        ? Effect.as(finding._tag === "LoopWarning" ? warn(watcher, finding) : Effect.void, finding)
        : Effect.undefined
  )

/** Gives each warning once. */
export const takeNudge = (session: SessionState): string | undefined => {
  const { nudge } = session
  session.nudge = undefined
  return nudge
}

export const personSpoke = (session: SessionState): Effect.Effect<void> =>
  Effect.suspend(() => {
    session.nudge = undefined
    return session.watch.restart
  })
