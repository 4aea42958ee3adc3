/** Shows a step to the loop detector of its session and of each ancestor. A loop blocks it, and trips the circuit. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type { WatchedCall, LoopReason } from "../../domain/loops/rule.ts"
import type { LoopWarning } from "../../domain/loops/warning.ts"
import { emit, noteTransition } from "../reporting/events.ts"
import { forLineage, type SessionState } from "../state/SessionState.ts"
import type { Step } from "../state/Step.ts"
import { enforce } from "./shadow.ts"

/** Running one tool Effect again after it failed is still the same call, this many times. */
const MAX_RETRIES = 20

/** Judges and counts the step in one go, since another may have started since the precheck. */
export const detector = (step: Step) => {
  const retried = retriedCall(step)
  const loops = step.session.lineage.map((watcher) => watcher.loopsDetected)
  return step.acquireRelease(retried ? Effect.void : ask(step, "start"), () => finish(step, retried, loops))
}

export const checkDetectors = (step: Step): Effect.Effect<void, LoopReason> => {
  if (retriedCall(step)) return Effect.void
  const { loop } = step.plan
  return loop ? enforce(step.session, step, stopLoop(step.session, loop)) : ask(step, "check")
}

const ask = (step: Step, stage: "check" | "start") =>
  forLineage(step.session, (watcher) =>
    Effect.flatMap(watcher.watch[stage](seenBy(watcher, step.session, step.call)), (loop) =>
      loop ? enforce(watcher, step, stopLoop(watcher, loop)) : Effect.void
    )
  )

const retriedCall = ({ plan, session }: Step): WatchedCall | undefined => {
  const failing = plan.retries?.failing
  return failing?.session === session && failing.runs <= MAX_RETRIES ? failing.call : undefined
}

/** The detectors see a call's first run, and of its retries only the one that succeeds. */
const finish = (step: Step, retried: WatchedCall | undefined, loopsAtStart: ReadonlyArray<number>) => {
  const { session, plan, exit } = step
  if (!exit) return Effect.void
  const call = retried ?? step.call
  const failed = Exit.isFailure(exit)
  if (plan.retries && call.tool !== undefined)
    plan.retries.failing = failed ? { session, call, runs: (plan.retries.failing?.runs ?? 0) + 1 } : undefined
  if (retried && failed) return Effect.void

  const value = failed ? Cause.squash(exit.cause) : exit.value
  return Effect.flatMapEager(failed ? Effect.undefined : plan.response(value, session), (response) =>
    forLineage(session, (watcher) => {
      // A detector that found a loop while this step ran has made up its mind, and a late result must not change it.
      if (watcher.loopsDetected !== loopsAtStart[session.lineage.indexOf(watcher)]) return Effect.void
      const finished = watcher.watch.finish(seenBy(watcher, session, call), { value, failed, response })
      return Effect.map(finished, (finding) => {
        if (finding?._tag !== "LoopWarning") return
        if (!watcher.isShadow) step.nudge = finding.nudge
        step.consequences.push(warn(watcher, finding))
      })
    })
  )
}

/** A step as one of the sessions around it sees it. */
export const seenBy = (watcher: SessionState, owner: SessionState, call: WatchedCall): WatchedCall =>
  watcher === owner ? call : { ...call, nested: true }

export const stopLoop = Effect.fnUntraced(function* (session: SessionState, loop: LoopReason) {
  if (session.isShadow) return yield* loop
  session.loopsDetected++
  yield* noteTransition(session, yield* session.breaker.trip(loop._tag))
  return yield* loop
})

export const warn = (session: SessionState, { isKnown, ...warning }: LoopWarning): Effect.Effect<void> => {
  if (isKnown) return Effect.void
  // A nudge changes what the model does, which shadow mode must not.
  if (!session.isShadow) session.nudge = warning.nudge
  return emit(session, () => warning)
}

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
