/** Asks the circuit of the step's session and of each ancestor, and tells them how the step went. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import type { StepHealth, CircuitPass } from "../../domain/circuit.ts"
import { isStop } from "../../domain/errors.ts"
import { noteTransition } from "../reporting/events.ts"
import { forLineage, type SessionState } from "../state/SessionState.ts"
import { isOutermostIn, type Step } from "../state/Step.ts"
import { enforce } from "./shadow.ts"

export const circuit = (step: Step) =>
  forLineage(step.session, (session) => {
    if (!session.ownsCircuit) return Effect.void
    return enforce(
      session,
      step,
      step.acquireRelease(admit(session, step), (pass) => release(session, step, pass))
    )
  })

/** Hands each pass straight back, since a step that may have to wait must not keep a half-open circuit's one probe. */
export const checkCircuits = (step: Step) =>
  forLineage(step.session, (session) =>
    session.ownsCircuit && session.mayBeOpen
      ? enforce(session, step, passAtOnce(session, "unknown", step.enclosing))
      : Effect.void
  )

export const passAtOnce = (session: SessionState, health: StepHealth, enclosing?: Step) =>
  session.breaker.admit(probeAround(enclosing, session)).pipe(
    Effect.flatMap((pass) => session.breaker.report(pass, health)),
    Effect.uninterruptible,
    Effect.flatMap((transition) => noteTransition(session, transition))
  )

const probeAround = (step: Step | undefined, session: SessionState): CircuitPass | undefined =>
  step && (step.probes?.get(session) ?? probeAround(step.enclosing, session))

const admit = (session: SessionState, step: Step) =>
  Effect.map(session.breaker.admit(probeAround(step.enclosing, session)), (pass) => {
    if (pass.probe) (step.probes ??= new Map()).set(session, pass)
    return pass
  })

/** A nested step's failure reaches the circuit through the step around it, and so counts once. */
const release = (session: SessionState, step: Step, pass: CircuitPass) => {
  const reported = session.breaker.report(pass, pass.probe || isOutermostIn(step, session) ? healthOf(step) : "unknown")
  return Effect.map(reported, (transition) => step.consequences.push(noteTransition(session, transition)))
}

/** Only the operation's own failure, or its own time limit, says that something is wrong with it. */
const healthOf = ({ phase, exit, reason }: Step): StepHealth => {
  if (phase === "blocked") return "unknown"
  if (exit && Exit.isSuccess(exit)) return "succeeded"
  const error = exit && Option.getOrUndefined(Exit.findErrorOption(exit))
  const stoppedBy = isStop(error) ? error.reason : reason
  if (stoppedBy) return stoppedBy._tag === "DurationLimitExceeded" && stoppedBy.scope === "step" ? "failed" : "unknown"
  return exit ? "failed" : "unknown"
}
