/** Puts a tool call to the policy. A call that it asks about needs a person's approval. */
import * as Effect from "effect/Effect"
import { denied, required } from "../../domain/approvals/stops.ts"
import type { Decision } from "../../domain/firewall/policy/decision.ts"
import type { Reason } from "../../domain/reasons.ts"
import { reportDecision } from "../decide.ts"
import type { Step } from "../state/Step.ts"
import { isApproved, seekApproval } from "./approval.ts"
import { decide } from "./history.ts"
import { wouldStop } from "./shadow.ts"

export const policy = (step: Step): Effect.Effect<void, Reason> =>
  step.call.tool === undefined ? Effect.void : judge(step)

const judge = Effect.fnUntraced(function* (step: Step) {
  let decision = yield* decide(step)
  if (decision.outcome === "ask" && step.plan.pin) {
    step.call = step.plan.pin()
    decision = yield* decide(step)
  }
  // The policy is asked again after each wait, since it may have changed meanwhile.
  for (let awaited: string | undefined; ; decision = yield* decide(step)) {
    yield* adopt(step, decision)
    awaited = decision.outcome === "ask" ? yield* seekApproval(step, decision, awaited) : undefined
    if (awaited === undefined) return
  }
})

/** For a step that already holds money, or a manual check. Neither can wait for a person. */
export const policyWithoutWaiting = Effect.fnUntraced(function* (step: Step): Effect.fn.Return<void, Reason> {
  if (step.call.tool === undefined) return
  const decision = yield* decide(step)
  if (step.decision && (decision.outcome === "allow" || isApproved(step, decision))) return
  yield* adopt(step, decision)
  if (decision.outcome === "allow") return
  const why = step.hold
    ? "Its arguments, the policy or the session's history changed before it could start. Make the call again."
    : "A manual check cannot ask for one. Use shield.tool or session.step."
  return yield* required(decision, why)
})

/** Makes a decision the step's own, and fails if it denies the call. */
const adopt = Effect.fnUntraced(function* (step: Step, decision: Decision) {
  step.decision = decision
  step.receiptId = decision.receiptId
  yield* reportDecision(step.session, step.call.tool!, decision, step.id)
  if (decision.outcome === "allow" && decision.shadow && step.session.lineage.some(({ isShadow }) => isShadow)) {
    const would = { ...decision, ...decision.shadow }
    yield* wouldStop(step, would.outcome === "ask" ? required(would, "") : denied(would))
  }
  if (decision.outcome === "deny") return yield* denied(decision)
})
