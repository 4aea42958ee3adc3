/** Shows a step to the loop detector of its session and of each ancestor. A loop blocks it, and trips the circuit. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type { WatchedCall, CallResult, LoopReason } from "../../domain/loops/rule.ts"
import type { LoopWarning } from "../../domain/loops/warning.ts"
import { emit, reportTransition } from "../reporting/events.ts"
import type { SessionState } from "../state/SessionState.ts"
import type { Step } from "../state/Step.ts"

/** Running one tool Effect again after it failed is still the same call, this many times. */
const MAX_RETRIES = 20

/** Judges and counts the step in one go, since another may have started since the precheck. */
export const detector = Effect.fnUntraced(function* (step: Step) {
  const retried = retriedCall(step)
  if (!retried) yield* ask(step, "start")
  // A detector that finds a loop while this step runs has made up its mind, and a late result must not change it.
  const loopsBefore = step.session.lineage.map((watcher) => watcher.loopsDetected)
  const isCurrent = (watcher: SessionState, index: number) => watcher.loopsDetected === loopsBefore[index]
  yield* step.addFinalizer(() =>
    step.exit ? finish(step, step.exit, step.session.lineage.filter(isCurrent), retried) : Effect.void
  )
})

export const checkDetectors = (step: Step): Effect.Effect<void, LoopReason> => {
  if (retriedCall(step)) return Effect.void
  const { loop } = step.plan
  return loop ? stopLoop(step.session, loop) : ask(step, "check")
}

const ask = Effect.fnUntraced(function* ({ session, call }: Step, stage: "check" | "start") {
  for (const watcher of session.lineage) {
    const loop = yield* watcher.watch[stage](seenBy(watcher, session, call))
    if (loop) return yield* stopLoop(watcher, loop)
  }
})

const retriedCall = ({ plan, session }: Step): WatchedCall | undefined => {
  const failing = plan.retries?.failing
  return failing?.session === session && failing.runs <= MAX_RETRIES ? failing.call : undefined
}

/** The detectors see a call's first run, and of its retries only the one that succeeds. */
const finish = Effect.fnUntraced(function* (
  step: Step,
  exit: Exit.Exit<unknown, unknown>,
  watchers: ReadonlyArray<SessionState>,
  retried: WatchedCall | undefined
) {
  const { session, plan } = step
  const [call, failed] = [retried ?? step.call, Exit.isFailure(exit)]
  if (plan.retries && call.tool !== undefined)
    plan.retries.failing = failed ? { session, call, runs: (plan.retries.failing?.runs ?? 0) + 1 } : undefined
  if (retried && failed) return

  const result: CallResult = Exit.isSuccess(exit)
    ? { value: exit.value, failed, response: yield* plan.response(exit.value, session) }
    : { value: Cause.squash(exit.cause), failed, response: undefined }
  for (const watcher of watchers) {
    const finding = yield* watcher.watch.finish(seenBy(watcher, session, call), result)
    if (finding?._tag !== "LoopWarning") continue
    step.nudge = finding.nudge
    step.consequences.push(warn(watcher, finding))
  }
})

/** A step as one of the sessions around it sees it. */
export const seenBy = (watcher: SessionState, owner: SessionState, call: WatchedCall): WatchedCall =>
  watcher === owner ? call : { ...call, nested: true }

export const stopLoop = Effect.fnUntraced(function* (session: SessionState, loop: LoopReason) {
  session.loopsDetected++
  yield* reportTransition(session, yield* session.breaker.trip(loop._tag))
  return yield* loop
})

export const warn = (session: SessionState, { isKnown, ...warning }: LoopWarning): Effect.Effect<void> => {
  if (isKnown) return Effect.void
  session.nudge = warning.nudge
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
