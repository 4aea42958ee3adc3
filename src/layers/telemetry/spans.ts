import type * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as String from "effect/String"
import type * as Tracer from "effect/Tracer"
import type { GuardEvent } from "../../domain/events.ts"
import { genAiAttributes } from "./genAi.ts"

const nanosOf = (event: GuardEvent): bigint => BigInt(Math.round(event.atMillis * 1000)) * 1000n

const attributesOf = (event: GuardEvent): Record<string, unknown> =>
  Object.fromEntries(
    Object.entries({ ...event, ...("summary" in event ? event.summary : {}) })
      .filter(([key, value]) => value !== undefined && !["_tag", "atMillis", "summary", "modelCall"].includes(key))
      .map(([key, value]) => [`breakwater.${String.camelToSnake(key)}`, value])
  )

/** Makes a function that turns events into a span for each session, with one inside it for each step. */
export const makeSpanRecorder = (): ((event: GuardEvent, context: Context.Context<never>) => void) => {
  // By session id or step id.
  const open = new Map<string | number | undefined, Tracer.Span>()

  const end = (id: string | number, event: GuardEvent, failure: string | undefined) => {
    const span = open.get(id)
    open.delete(id)
    const errorType = failure && (("reason" in event && event.reason) || failure)
    const genAi = "modelCall" in event && event.modelCall && genAiAttributes(event.modelCall, errorType)
    for (const [key, value] of Object.entries({ ...attributesOf(event), ...genAi }))
      if (value !== undefined) span?.attribute(key, value)
    span?.end(nanosOf(event), failure === undefined ? Exit.void : Exit.fail(failure))
  }

  return (event, context) => {
    const kind = "model" in event && event.model !== undefined ? "client" : "internal"
    const start = (id: string | number, name: string, parent: Tracer.Span | undefined) =>
      open.set(
        id,
        Effect.runSyncWith(context)(Effect.makeSpan(name, { parent, kind, attributes: attributesOf(event) }))
      )

    switch (event._tag) {
      case "SessionStarted":
        return start(event.sessionId, "breakwater.session", open.get(event.parentStepId ?? event.parentSessionId))
      case "SessionFinished":
        return end(event.sessionId, event, event.outcome === "completed" ? undefined : (event.reason ?? event.outcome))
      case "StepStarted":
        return start(event.stepId, "breakwater.step", open.get(event.parentStepId ?? event.sessionId))
      case "StepBlocked":
        start(event.stepId, "breakwater.step", open.get(event.sessionId))
        return end(event.stepId, event, event._tag)
      case "StepCompleted":
        return end(event.stepId, event, event.overran ? "StepOverran" : undefined)
      case "StepFailed":
      case "StepInterrupted":
        return end(event.stepId, event, event._tag)
      case "EventsDropped":
        return undefined
      default:
        return open.get(event.sessionId)?.event(event._tag, nanosOf(event), attributesOf(event))
    }
  }
}
