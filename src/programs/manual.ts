/** For code that makes its own calls: the interpreter's gates before the call, and its books after. */
import * as Effect from "effect/Effect"
import { identity } from "effect/Function"
import * as Redacted from "effect/Redacted"
import { nothing } from "../domain/amount.ts"
import { StepOverran } from "../domain/errors.ts"
import { agentOf } from "../domain/ledger.ts"
import type { LoopReason } from "../domain/loops/rule.ts"
import type { StepDeclaration } from "../domain/options/step.ts"
import type { Bill, Described } from "../domain/quote.ts"
import { UnboundedCost, UnpricedModel } from "../domain/reasons.ts"
import type { Usage } from "../domain/usage.ts"
import { billFor } from "./billFor.ts"
import { refuse, submit } from "./claim.ts"
import { declaredPlan } from "./declaredPlan.ts"
import { checkDeadlines, sessionGates } from "./gates.ts"
import { through } from "./inTurn.ts"
import { seenBy, showResult, tripCircuit } from "./loops.ts"
import { passPolicyAtOnce } from "./permit.ts"
import type { Plan } from "./plan.ts"
import { decisionReceipt, endingOf } from "./receipts.ts"
import { announceTransition, costFields, count, emit, raiseAlerts } from "./report.ts"
import { countCharge } from "./settle.ts"
import { hasMoneyCap, inFlight, labelOf, Session, type SessionState, Step } from "./state.ts"
import { giveBack, turnAway } from "./unstarted.ts"

const someOfEverything = { steps: 1, nanoUsd: 1, tokens: 1, modelCalls: 1 }

/** With no worst case given, any limit that is used up blocks. */
const needingSomething = (plan: Plan): Plan => ({
  call: plan.call,
  timeoutMillis: Infinity,
  quote: (step) =>
    Effect.map(plan.quote(step), (quote) => (quote.fallback.confirmed ? { ...quote, worst: someOfEverything } : quote)),
  bill: (_, quote) => Effect.succeed(quote.fallback),
  response: () => Effect.undefined
})

const passAtOnce = Effect.fnUntraced(function* (step: Step) {
  const { session } = step
  yield* through([...sessionGates, passPolicyAtOnce], step)
  const unknownCost = session.lineage.find((each) => each.unknownCost)?.unknownCost
  if (unknownCost) return yield* unknownCost
  yield* submit(step, {
    onlyChecks: () => true,
    onFit: () => Effect.void,
    onShortfall: (shortfall) => refuse(session, shortfall)
  })
  if (agentOf(session.account) !== undefined) yield* session.audit.record({ ...decisionReceipt(step), check: true })
})

/** Fails as a step would be blocked, and takes nothing. */
export const check = Effect.fnUntraced(function* (declaration: StepDeclaration) {
  const step = new Step(yield* Session, needingSomething(declaredPlan(declaration)), identity)
  step.lifetime.end()
  yield* Effect.matchCauseEffect(passAtOnce(step), {
    onFailure: (cause) => turnAway(step, cause),
    onSuccess: () => giveBack(step)
  })
})

/** Something that has already happened. */
export interface Fact {
  readonly call: Described
  readonly steps?: number
  readonly modelCalls?: number
  readonly usage?: Usage | undefined
  readonly result?: unknown
  readonly response?: string | undefined
}

/** Books a fact whatever the limits say, and then fails if it went past one. It is too late to call that blocked. */
export const record = Effect.fnUntraced(function* (fact: Fact) {
  const { call, steps = 0, modelCalls = 0, usage } = fact
  const { session, step } = yield* Session

  const counted: Bill = {
    amount: { ...nothing, steps, modelCalls },
    confirmed: true,
    model: undefined,
    unpriced: false
  }
  const bill = usage ? yield* billFor(usage, counted, session) : counted
  // A step that was cut off has been charged its worst case for the very work that is now reporting.
  const covering = step?.lifetime.reason ? step : inFlight(step)
  const settlement = yield* session.budget.record(
    { account: session.account, enclosing: covering?.reserved?.hold },
    bill,
    steps > 0 || usage ? endingOf({ session }, "recorded") : undefined
  )
  countCharge(session, bill, settlement)
  if (steps > 0) for (const state of ["started", "completed"] as const) count(session, state)
  yield* emit(session, () => ({ _tag: "Recorded", name: call.name, tool: call.tool, ...costFields(bill, settlement) }))
  yield* raiseAlerts(session)

  const loop = yield* showDetectors(session, fact)
  if (!loop && steps > 0) yield* closeCircuits(session)

  const unknownCost = bill.confirmed || !hasMoneyCap(session) ? undefined : unknownCostOf(bill)
  for (const each of session.lineage) if (hasMoneyCap(each)) each.unknownCost ??= unknownCost

  yield* checkDeadlines(session)
  const reason = session.lifetime.reason ?? settlement.overrun ?? unknownCost ?? loop
  if (reason) return yield* new StepOverran({ step: labelOf(call), reason, value: Redacted.make(fact.result) })
})

const unknownCostOf = ({ unpriced, model = "" }: Bill) =>
  unpriced ? new UnpricedModel({ model }) : new UnboundedCost({ detail: "Report usd, or model with its token counts." })

const showDetectors = Effect.fnUntraced(function* (owner: SessionState, { call, result, response }: Fact) {
  // A result that was not reported may have been new.
  const outcome = { value: result === undefined ? Symbol() : result, failed: false, response }
  let loop: LoopReason | undefined
  for (const session of owner.lineage) {
    const onStart = yield* session.watch.start(seenBy(session, owner, call))
    const finding = yield* showResult(session, owner, call, outcome)
    const seen = (finding?._tag === "LoopWarning" ? undefined : finding) ?? onStart
    if (seen) yield* tripCircuit(session, seen)
    loop ??= seen
  }
  return loop
})

/** A recorded step stands in for the probe that a half-open circuit is waiting for. */
const closeCircuits = ({ circuitKeepers }: SessionState) =>
  Effect.forEach(circuitKeepers, (session) =>
    session.breaker.admit(undefined).pipe(
      Effect.flatMap((pass) => session.breaker.report(pass, "succeeded")),
      Effect.flatMap((transition) => announceTransition(session, transition)),
      Effect.ignore
    )
  )
