/** Asks the circuit of the step's session and of each ancestor, and tells them how the step went. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import type { StepHealth, CircuitPass } from "../../domain/circuit.ts"
import { isStop } from "../../domain/errors.ts"
import { reportTransition } from "../reporting/events.ts"
import type { SessionState } from "../state/SessionState.ts"
import { isOutermostIn, type Step } from "../state/Step.ts"

export const circuit = Effect.fnUntraced(function* (step: Step) {
  for (const session of step.session.lineage) {
    if (!session.ownsCircuit) continue
    const pass = yield* step.acquireRelease(admit(session, step), (pass) => release(session, step, pass))
    if (pass.probe) (step.probes ??= new Map()).set(session, pass)
  }
})

/** Hands each pass straight back, since a step that may have to wait must not keep a half-open circuit's one probe. */
export const checkCircuits = Effect.fnUntraced(function* (
  step: Pick<Step, "session" | "enclosing">,
  health: StepHealth = "unknown"
) {
  for (const session of step.session.lineage) {
    if (!session.ownsCircuit) continue
    const returned = Effect.flatMap(admit(session, step), (pass) => session.breaker.report(pass, health))
    yield* reportTransition(session, yield* Effect.uninterruptible(returned))
  }
})

const probeAround = (step: Step | undefined, session: SessionState): CircuitPass | undefined =>
  step && (step.probes?.get(session) ?? probeAround(step.enclosing, session))

const admit = (session: SessionState, step: Pick<Step, "session" | "enclosing">) =>
  session.breaker.admit(probeAround(step.enclosing, session))

/** A nested step's failure reaches the circuit through the step around it, and so counts once. */
const release = (session: SessionState, step: Step, pass: CircuitPass) =>
  Effect.map(
    session.breaker.report(pass, pass.probe || isOutermostIn(step, session) ? healthOf(step) : "unknown"),
    (transition) => step.consequences.push(reportTransition(session, transition))
  )

/** Only the operation's own failure, or its own time limit, says that something is wrong with it. */
const healthOf = ({ phase, exit, reason }: Step): StepHealth => {
  if (exit && Exit.isSuccess(exit)) return "succeeded"
  if (phase === "blocked") return "unknown"
  const error = exit && Option.getOrUndefined(Exit.findErrorOption(exit))
  const stoppedBy = isStop(error) ? error.reason : reason
  if (stoppedBy) return stoppedBy._tag === "DurationLimitExceeded" && stoppedBy.scope === "step" ? "failed" : "unknown"
  return exit ? "failed" : "unknown"
}
