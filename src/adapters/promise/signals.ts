/** Turns the cancellation of a session or a step into an `AbortSignal`. */
import { getEventListeners, setMaxListeners } from "node:events"
import * as Effect from "effect/Effect"
import { StepInterrupted } from "../../domain/errors.ts"
import type { Reason } from "../../domain/reasons.ts"
import { BoundedMap } from "../../domain/util/boundedMap.ts"
import type { SessionState } from "../../programs/state/SessionState.ts"
import type { Step } from "../../programs/state/Step.ts"

/** Some SDKs never remove their listener, so a session keeps only this many signals of completed steps. */
const MAX_KEPT_SIGNALS = 1000

const stops = new WeakMap<Reason, StepInterrupted>()
const keptSignals = new WeakMap<SessionState, BoundedMap<AbortSignal, AbortController>>()
const mayBeStreaming = new WeakSet<SessionState>()
const abortedWork = new WeakSet<SessionState>()

/** Whether something was listening to a signal that the session's end has aborted. */
export const hasAbortedWork = (session: SessionState): boolean => abortedWork.has(session)

const isListenedTo = ({ signal }: AbortController) => getEventListeners(signal, "abort").length > 0

/**
 * A signal aborts with a stop, so that `stopOf` knows it for the guard's. The charge is not known yet, and is on the
 * step's own error. All signals share one stop, since each would capture a stack trace.
 */
const stopFor = (reason: Reason) =>
  stops.get(reason) ?? stops.set(reason, new StepInterrupted({ reason, chargedUsd: 0 })).get(reason)

const abort = (controller: AbortController, reason: Reason, session: SessionState): void => {
  if (session.cancellation.reason && isListenedTo(controller)) abortedWork.add(session)
  if (mayBeStreaming.has(session.lineage.at(-1)!)) setImmediate(() => controller.abort(stopFor(reason)))
  else controller.abort(stopFor(reason))
}

/**
 * An SDK ends its stream without an error when its signal aborts, so the stream's own error must get there first. From
 * now on, the signals in this session's tree abort one turn late.
 */
export const delaySignals = ({ lineage }: SessionState): void => void mayBeStreaming.add(lineage.at(-1)!)

const newController = (): AbortController => {
  const controller = new AbortController()
  // Every request of a burst may listen, and Node would take that for a leak.
  setMaxListeners(0, controller.signal)
  return controller
}

export const sessionSignal = (session: SessionState): AbortSignal => {
  const { cancellation } = session
  if (cancellation.reason) return AbortSignal.abort(stopFor(cancellation.reason))
  const controller = newController()
  cancellation.onCancel((reason) => abort(controller, reason, session))
  return controller.signal
}

export const stepSignal = ({ cancellation, session, scope }: Step): AbortSignal => {
  const controller = newController()
  const unsubscribe = cancellation.onCancel((reason) => abort(controller, reason, session))
  scope.addFinalizer(() => {
    unsubscribe()
    if (!cancellation.reason && isListenedTo(controller)) keep(controller, session)
    return Effect.void
  })
  return controller.signal
}

/** A completed step may have handed on a stream. A kill or a deadline aborts that too, but the session's normal end does not. */
const keep = (controller: AbortController, session: SessionState): void => {
  let kept = keptSignals.get(session)
  if (!kept) {
    keptSignals.set(session, (kept = new BoundedMap(MAX_KEPT_SIGNALS)))
    session.cancellation.onCancel((reason) => {
      const isNormalEnd = reason._tag === "SessionEnded" && (reason.by === "body" || reason === session.closing.reason)
      if (!isNormalEnd) keptSignals.get(session)?.forEach((each) => abort(each, reason, session))
      keptSignals.delete(session)
    })
  }
  kept.set(controller.signal, controller)
}
