/** Decides on a step's call and adds it to the session's history as one act, so that no two calls pass unaware of each other. */
import * as Effect from "effect/Effect"
import { type Decision, decisionOf } from "../../domain/firewall/policy/decision.ts"
import { type CallHistory, type Remembered, withCall, withoutCall } from "../../domain/firewall/policy/history.ts"
import { onHistory, verdictIn } from "../decide.ts"
import type { Step } from "../state/Step.ts"
import { isApproved } from "./approval.ts"

export const decide = Effect.fnUntraced(function* (step: Step) {
  const { history } = step.session
  let { verdict, seen } = yield* onHistory(history, (earlier) => verdictOn(step, earlier))
  let decision = decisionOf(verdict, step.call.retryOf)
  if (!verdict.remember || !mayRun(step, decision)) return decision

  const attempt = Effect.gen(function* () {
    const latest = yield* history.store.read
    if (seen && seen.revision !== latest.revision) {
      seen = latest
      verdict = yield* verdictOn(step, latest)
      decision = decisionOf(verdict, step.call.retryOf)
    }
    return !verdict.remember || !mayRun(step, decision) || (yield* remember(step, latest, verdict.remember))
  })
  yield* history.turns.withPermit(Effect.repeat(attempt, { until: (isSettled) => isSettled }))
  return decision
})

/** A step that is judged again must not be counted against itself. */
const verdictOn = ({ session, call, remembered }: Step, earlier: CallHistory | undefined) => {
  const { tool, args, kinds, annotations, parameters, cwd } = call
  const history = earlier && withoutCall(earlier, remembered)
  return verdictIn(session, { tool: tool!, args, kinds, annotations, parameters, cwd, history })
}

const mayRun = (step: Step, decision: Decision): boolean =>
  decision.outcome === "allow" || (decision.outcome === "ask" && (step.plan.asksItsUser || isApproved(step, decision)))

/** Gives false if the history has changed since it was read. */
const remember = Effect.fnUntraced(function* (step: Step, latest: CallHistory, entries: ReadonlyArray<Remembered>) {
  const before = withoutCall(latest, step.remembered)
  const next = withCall(before, entries)
  if (!(yield* step.session.history.store.replace(latest.revision, next))) return false
  const isFirst = step.remembered === undefined
  step.remembered = { first: before.revision + 1, last: next.revision }
  if (isFirst) yield* step.scope.addFinalizer(() => forgetIfBlocked(step))
  return true
}, Effect.uninterruptible)

const forgetIfBlocked = ({ phase, plan, reason, session, remembered }: Step) =>
  phase === "blocked" && !(plan.asksItsUser && reason?._tag === "ApprovalRequired")
    ? session.history.forget(remembered)
    : Effect.void
