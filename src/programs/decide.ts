/** Asks the policy about a tool call, for a step or for a mere check. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { identity } from "effect/Function"
import {
  type Decision,
  decisionOf,
  inShadow,
  type PolicyVerdict,
  strictest,
  type ToolCall
} from "../domain/firewall/policy/decision.ts"
import type { CallHistory } from "../domain/firewall/policy/history.ts"
import { salted } from "../domain/log/digest.ts"
import { describeFault } from "../domain/options/validation.ts"
import { GuardUnavailable } from "../domain/reasons.ts"
import { inQuotes } from "../domain/util/text.ts"
import { Audit } from "../services/Audit.ts"
import { Policy } from "../services/Policy.ts"
import { emit, warnOnce } from "./reporting/events.ts"
import { exactArgsOf, policyFields, sessionFields } from "./reporting/receipts.ts"
import { type SessionHistory, unnamedHistory } from "./state/SessionHistory.ts"
import type { SessionState } from "./state/SessionState.ts"

export interface CheckedCall extends ToolCall {
  readonly retryOf?: string | undefined
}

/** A fault in a policy must block the call. */
const ask = (policy: Policy["Service"], call: ToolCall) =>
  Effect.catchDefect(
    policy.decide(call),
    (defect) => new GuardUnavailable({ detail: `The policy failed. ${describeFault(defect)}` })
  )

/** A call answers to the policy and the agent of every session around it, so nesting can only tighten the rules. */
export const verdictIn = Effect.fnUntraced(function* (session: SessionState, call: ToolCall) {
  const judges = Arr.dedupeWith(
    session.lineage.map(({ policy, agent, isShadow }) => ({
      policy,
      isShadow,
      agent: call.agent ?? agent ?? session.agent
    })),
    (a, b) => a.policy === b.policy && a.agent === b.agent && a.isShadow === b.isShadow
  )
  const verdicts = yield* Effect.forEach(judges, ({ policy, agent, isShadow }) =>
    Effect.map(ask(policy, { ...call, agent }), isShadow ? inShadow : identity)
  )
  if (verdicts.length === 1) return verdicts[0]!
  return { ...verdicts.reduce(strictest), policy: [...new Set(verdicts.map(({ policy }) => policy))].join(" ") }
})

/** A history in a store is read only if a rule needs it. `seen` is the history that the verdict rests on. */
export const onHistory = Effect.fnUntraced(function* <E>(
  { store }: SessionHistory,
  verdictOn: (history: CallHistory | undefined) => Effect.Effect<PolicyVerdict, E>
) {
  const unaided = store.isLocal ? undefined : yield* verdictOn(undefined)
  if (unaided && !unaided.needsHistory) return { verdict: unaided, seen: undefined }
  const seen = yield* store.read
  return { verdict: yield* verdictOn(seen), seen }
})

/** Decides on a call, and leaves the history as it is. */
export const decideIn = Effect.fnUntraced(function* (session: SessionState, call: CheckedCall) {
  const { verdict } = yield* onHistory(session.history, (history) => verdictIn(session, { ...call, history }))
  return decisionOf(verdict, call.retryOf)
})

const decideAlone = Effect.fnUntraced(function* (call: CheckedCall) {
  const policy = yield* Policy
  const { verdict } = yield* onHistory(yield* unnamedHistory, (history) => ask(policy, { ...call, history }))
  return decisionOf(verdict, call.retryOf)
})

export const reportDecision = (session: SessionState, tool: string, decision: Decision, stepId?: number) => {
  const { outcome, rule, receiptId, retryOf, shadow } = decision
  const shadowFields = shadow && { shadowOutcome: shadow.outcome, shadowRule: shadow.rule }
  const event = emit(session, () => ({
    _tag: "PolicyDecided",
    stepId,
    tool,
    outcome,
    rule,
    receiptId,
    retryOf,
    ...shadowFields
  }))
  if (!shadow) return event
  const would = `${inQuotes(shadow.rule)} would ${shadow.outcome === "ask" ? "ask about" : "deny"} a call of ${inQuotes(tool)}`
  return Effect.andThen(event, warnOnce(session, `In shadow mode, ${would}. ${shadow.reason}`))
}

/** Decides without running anything. For an agent, the decision is given only once its receipt is durable. */
export const checkCall = Effect.fnUntraced(function* (call: CheckedCall, session: SessionState | undefined) {
  const decision: Decision = yield* session ? decideIn(session, call) : decideAlone(call)
  const agent = call.agent ?? session?.reportedAs
  if (agent !== undefined) {
    yield* (session?.audit ?? (yield* Audit)).record({
      type: "decision",
      id: decision.receiptId,
      ...(session && sessionFields(session)),
      agent,
      check: true,
      outcome: decision.outcome,
      follows: call.retryOf === undefined ? undefined : [call.retryOf],
      tool: call.tool,
      ...salted(exactArgsOf(call)),
      ...policyFields(decision)
    })
  }
  if (session) yield* reportDecision(session, call.tool, decision)
  return decision
})
