/** Holds a step's worst case. The release charges nothing if it was blocked, and otherwise its bill, or its worst case if it has none. */
import * as Effect from "effect/Effect"
import { spentReason } from "../../domain/balance.ts"
import type { ReserveOptions } from "../../domain/hold.ts"
import type { Reason } from "../../domain/reasons.ts"
import { noCharge } from "../../domain/tally.ts"
import { holdRequestOf, quoteStep } from "../budget/holdRequest.ts"
import { reserveInTurn } from "../budget/reserveInTurn.ts"
import { outcomeReceipt, withReceipt } from "../reporting/receipts.ts"
import { balancesOf } from "../state/SessionState.ts"
import { type Hold, outcomeOf, type Step } from "../state/Step.ts"

export const budget = Effect.fnUntraced(function* (step: Step): Effect.fn.Return<void, Reason> {
  const { session, plan } = step
  const { queues, clock, queueTimeoutMillis: timeoutMillis } = session
  const quote = quoteStep(step, (hold, options) => reserve(step, hold, options))
  if (yield* reserveInTurn({ queues, clock, timeoutMillis, quote })) step.hasWaited = true
  // A release of its own, so that the hold still ends if pricing hangs or dies.
  yield* step.addFinalizer(() => bill(step))

  // This comes after the store has been read, so that it goes by the accounts as they now are.
  const spent = plan.stopWhenSpent ? (yield* balancesOf(session)).map(spentReason).find(Boolean) : undefined
  if (spent) return yield* spent
})

const reserve = (step: Step, hold: Hold, options: ReserveOptions | undefined) => {
  const reserved = step.session.budget.reserve(holdRequestOf(step, hold), options)
  const held = Effect.map(
    options?.receipt ? withReceipt(step, options.receipt, reserved) : reserved,
    () => (step.hold = hold)
  )
  return step.acquireRelease(held, () => settle(step, hold))
}

const bill = (step: Step): Effect.Effect<unknown> => {
  const { plan, exit, hold, session } = step
  if (step.phase === "blocked") return Effect.void
  const billed = exit ? plan.bill(exit, hold!.quote, session) : plan.billInterrupted?.(hold!.quote, session)
  return billed ? Effect.map(billed, (bill) => (step.bill = bill)) : Effect.void
}

const settle = Effect.fnUntraced(function* (step: Step, hold: Hold) {
  const { session } = step
  const charge = step.phase === "blocked" ? noCharge : (step.bill ??= hold.quote.fallback)
  hold.isOpen = false
  const receipt = outcomeReceipt(session, outcomeOf(step), step)
  step.settlement = yield* session.budget.settle(hold.id, charge, receipt)
  for (const queue of session.queues) yield* queue.holdEnded(hold.quote.worst)
})
