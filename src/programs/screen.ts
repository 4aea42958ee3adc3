/** Puts a tool call to the policy. */
import * as Effect from "effect/Effect"
import { type Decision, decisionOf, strictest, type ToolCall, type Verdict } from "../domain/policy/decision.ts"
import { ApprovalRequired, GuardUnavailable, PolicyDenied, type Reason } from "../domain/reasons.ts"
import { quote } from "../domain/text.ts"
import type { Policy } from "../services/Policy.ts"
import { emit, warnOnce } from "./report.ts"
import type { SessionState, StepState } from "./state.ts"

export interface Screened extends ToolCall {
  readonly retryOf?: string | undefined
}

/** A fault in a policy must block the call. Its text could hold an argument. */
const ask = (policy: Policy["Service"], call: ToolCall) =>
  Effect.catchDefect(policy.decide(call), (defect) =>
    Effect.fail(
      new GuardUnavailable({ detail: `The policy threw ${defect instanceof Error ? defect.name : "a value"}.` })
    )
  )

export const decideAlone = (policy: Policy["Service"], call: Screened): Effect.Effect<Decision, GuardUnavailable> =>
  Effect.map(ask(policy, call), (verdict) => decisionOf(verdict, call.retryOf))

/** A call answers to the policy and the agent of every session around it, so nesting can only tighten the rules. */
export const decideIn = Effect.fnUntraced(function* (session: SessionState, call: Screened, stepId?: number) {
  const verdicts: Array<Verdict> = []
  const asked: Array<Pick<SessionState, "policy"> & Pick<ToolCall, "agent">> = []
  for (const { policy, account } of session.lineage) {
    const agent = call.agent ?? account.agent ?? session.account.agent
    if (asked.some((each) => each.policy === policy && each.agent === agent)) continue
    asked.push({ policy, agent })
    verdicts.push(yield* ask(policy, { ...call, agent }))
  }

  const decision = decisionOf(verdicts.reduce(strictest), call.retryOf)
  const { outcome, rule, receiptId, retryOf, shadow } = decision
  const inShadow = shadow && { shadowOutcome: shadow.outcome, shadowRule: shadow.rule }
  yield* emit(session, () => ({
    _tag: "PolicyDecided",
    stepId,
    tool: call.tool,
    outcome,
    rule,
    receiptId,
    retryOf,
    ...inShadow
  }))
  if (shadow) {
    yield* warnOnce(
      session,
      `In shadow mode, ${quote(shadow.rule)} would ${shadow.outcome === "ask" ? "ask about" : "deny"} a call of ${quote(call.tool)}. ${shadow.reason}`
    )
  }
  return decision
})

export const passPolicy = ({ id, call, session }: StepState): Effect.Effect<void, Reason> => {
  const { tool, args, kinds, parameters, cwd, retryOf } = call
  if (tool === undefined) return Effect.void
  return Effect.flatMap(decideIn(session, { tool, args, kinds, parameters, cwd, retryOf }, id), (decision) => {
    const { outcome, rule, reason, challenge = reason, safePath, receiptId } = decision
    if (outcome === "allow") return Effect.void
    const fields = { rule, reason, challenge, safePath, receiptId }
    return Effect.fail(outcome === "deny" ? new PolicyDenied(fields) : new ApprovalRequired(fields))
  })
}
