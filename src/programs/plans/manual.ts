/** For code that makes its own calls: the interpreter's gates before the call, and its accounting after. */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { least, minus, nothing, unlimited } from "../../domain/amount.ts"
import { contendedReason, hasMoneyCap } from "../../domain/balance.ts"
import { StepOverran } from "../../domain/errors.ts"
import { nothingSettled } from "../../domain/hold.ts"
import type { OutcomeDraft } from "../../domain/log/receipt.ts"
import type { LoopReason } from "../../domain/loops/rule.ts"
import type { StepDeclaration } from "../../domain/options/step.ts"
import { type Bill, type Described, labelOf } from "../../domain/quote.ts"
import { UnboundedCost, UnpricedModel } from "../../domain/reasons.ts"
import type { Usage } from "../../domain/usage.ts"
import { billFor } from "../budget/bill.ts"
import { holdRequestOf, quoteStep } from "../budget/holdRequest.ts"
import { passAtOnce } from "../gates/circuit.ts"
import { seenBy, stopLoop, warn } from "../gates/detector.ts"
import * as Gate from "../gates/index.ts"
import { policyWithoutWaiting } from "../gates/policy.ts"
import { checkDeadlines } from "../gates/precheck.ts"
import { checkShadowLimits, reportLetThrough } from "../gates/shadow.ts"
import { costFields, count, countCharge, emit, raiseAlerts, reportWouldStop, warnOnce } from "../reporting/events.ts"
import { decisionReceipt, outcomeReceipt } from "../reporting/receipts.ts"
import { addLateCharge } from "../reporting/session.ts"
import type { Plan } from "../state/Plan.ts"
import { Session } from "../state/Session.ts"
import { balancesOf, forLineage, type SessionState } from "../state/SessionState.ts"
import { type Current, inFlight, Step } from "../state/Step.ts"
import { blockOf } from "../step.ts"
import { declaredPlan } from "./declared.ts"

const inBackground = Effect.forkDetach({ startImmediately: true })

/** Fails as a step would be blocked, and takes nothing. It is synchronous, so it does not wait for its receipt. */
export const check = Effect.fnUntraced(function* (declaration: StepDeclaration) {
  const step = new Step(yield* Session, needingSomething(declaredPlan(declaration)))
  yield* Gate.report(step).pipe(
    Effect.andThen(admit(step)),
    Effect.onExit((exit) => inBackground(step.close(exit))),
    Effect.mapError((reason) => blockOf(step, step.reason ?? reason))
  )
})

const admit = Effect.fnUntraced(function* (step: Step) {
  const { session } = step
  yield* Gate.precheck(step)
  yield* policyWithoutWaiting(step)
  const unknownCost = session.lineage.find((each) => each.unknownCost)?.unknownCost
  if (unknownCost) return yield* unknownCost
  yield* checkShadowLimits(step)
  const attempt = yield* quoteStep(step, (hold) => session.budget.check(holdRequestOf(step, hold)))
  const refusal = yield* attempt.reserve()
  if (refusal?._tag === "Contended") return yield* contendedReason(refusal)
  yield* reportLetThrough(step)
  if (session.reportedAs !== undefined)
    yield* step.scope.addFinalizer(() => session.audit.recordStop({ ...decisionReceipt(step), check: true }))
})

const someOfEverything = { steps: 1, nanoUsd: 1, tokens: 1, modelCalls: 1 }

/** With no worst case given, any limit that is used up blocks. */
const needingSomething = (plan: Plan): Plan => ({
  ...plan,
  timeoutMillis: Infinity,
  quote: (context) =>
    Effect.map(plan.quote(context), (quote) =>
      quote.fallback.confirmed ? { ...quote, worst: someOfEverything } : quote
    )
})

/** Something that has already happened. */
export interface Recorded {
  readonly call: Described
  readonly steps?: number
  readonly modelCalls?: number
  readonly usage?: Usage | undefined
  readonly result?: unknown
  readonly response?: string | undefined
}

/** Books it whatever the limits say, and then fails if it went past one. It is too late to call that blocked. */
export const record = Effect.fnUntraced(function* (recorded: Recorded) {
  const { call, steps = 0, modelCalls = 0, usage } = recorded
  const current = yield* Session
  const { session } = current

  const counted = { amount: { ...nothing, steps, modelCalls }, confirmed: true, model: undefined, unpriced: false }
  const bill = usage ? yield* billFor(usage, counted, session) : counted
  const settlement = yield* book(current, bill, steps > 0 || usage ? outcomeReceipt(session, "recorded") : undefined)
  countCharge(session, bill, settlement)
  if (steps > 0) for (const phase of ["started", "completed"] as const) count(session, phase)
  yield* emit(session, () => ({ _tag: "Recorded", name: call.name, tool: call.tool, ...costFields(bill, settlement) }))
  yield* raiseAlerts(session)

  const loop = yield* showDetectors(session, recorded)
  // A recorded step stands in for the probe that a half-open circuit is waiting for.
  if (!loop && steps > 0)
    yield* forLineage(session, (each) =>
      each.ownsCircuit ? Effect.ignore(passAtOnce(each, "succeeded")) : Effect.void
    )
  const unknownCost = bill.confirmed ? undefined : yield* noteUnknownCost(session, bill)

  yield* checkDeadlines(session)
  const reason = session.cancellation.reason ?? settlement.overrun ?? unknownCost ?? loop
  if (reason) return yield* new StepOverran({ step: labelOf(call), reason, value: Redacted.make(recorded.result) })
})

const book = ({ session, step }: Current, bill: Bill, receipt: OutcomeDraft | undefined) => {
  const charge = step?.reason && step.settlement ? beyondWorstCase(step, bill) : bill
  if (!session.finalBalances)
    return session.budget.record({ account: session.id, inside: inFlight(step)?.hold?.id }, charge, receipt)
  addLateCharge(session, charge)
  return Effect.as(inBackground(bookAfterClose(session, charge, receipt)), { ...nothingSettled, added: charge.amount })
}

/** An interrupted step was charged its worst case for the very work that is now reporting, so that much counts once. */
const beyondWorstCase = (step: Step, bill: Bill): Bill => {
  const settlement = step.settlement!
  const covered = least(settlement.added, bill.amount)
  step.settlement = { ...settlement, added: minus(settlement.added, covered) }
  return { ...bill, amount: { ...minus(bill.amount, covered), steps: 0 } }
}

/** The session's account is gone, but its open ancestors and its named accounts must still be charged. */
const bookAfterClose = Effect.fnUntraced(function* (session: SessionState, charge: Bill, receipt?: OutcomeDraft) {
  const { budget, lineage, named, reportedAs: agent } = session
  const [id, parent] = [crypto.randomUUID(), lineage.find((each) => !each.finalBalances)?.id]
  yield* budget.open({ id, parent, limits: unlimited, named, agent }).pipe(
    Effect.andThen(budget.record({ account: id }, charge, receipt)),
    Effect.catch(({ detail }) => warnOnce(session, `Spend that was recorded after its session is lost. ${detail}`))
  )
}, Effect.scoped)

const noteUnknownCost = Effect.fnUntraced(function* (session: SessionState, { unpriced, model = "" }: Bill) {
  const detail = "Report usd, or model with its token counts."
  const reason = unpriced ? new UnpricedModel({ model }) : new UnboundedCost({ detail })
  for (const each of session.lineage) if (hasMoneyCap(yield* balancesOf(each))) each.unknownCost ??= reason
  return session.unknownCost && reason
})

const showDetectors = Effect.fnUntraced(function* (owner: SessionState, { call, result, response }: Recorded) {
  // A result that was not reported may have been new.
  const outcome = { value: result === undefined ? Symbol() : result, failed: false, response }
  let loop: LoopReason | undefined
  for (const session of owner.lineage) {
    const seen = seenBy(session, owner, call)
    const atStart = yield* session.watch.start(seen)
    const finding = yield* session.watch.finish(seen, outcome)
    if (finding?._tag === "LoopWarning") yield* warn(session, finding)
    const found = finding && finding._tag !== "LoopWarning" ? finding : atStart
    if (found) yield* session.isShadow ? reportWouldStop(owner, found) : Effect.ignore(stopLoop(session, found))
    if (!session.isShadow) loop ??= found
  }
  return loop
})
