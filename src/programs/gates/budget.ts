/** Holds a step's worst case. The release charges nothing if it was blocked, and otherwise its bill or its worst case. */
import * as Effect from "effect/Effect"
import { spentReason } from "../../domain/balance.ts"
import type { ReserveOptions } from "../../domain/hold.ts"
import type { Reason } from "../../domain/reasons.ts"
import { noCharge } from "../../domain/tally.ts"
import { holdRequestOf, quoteStep } from "../budget/holdRequest.ts"
import { raiseLimit } from "../budget/raiseLimit.ts"
import { reserveInTurn } from "../budget/reserveInTurn.ts"
import { WaitQueue } from "../budget/waitQueue.ts"
import { outcomeReceipt, withReceipt } from "../reporting/receipts.ts"
import { balancesOf } from "../state/SessionState.ts"
import { type Hold, outcomeOf, type Step } from "../state/Step.ts"
import { checkShadowBudgets } from "./shadow.ts"

export const budget = (step: Step): Effect.Effect<void, Reason> =>
  Effect.flatMap(
    Effect.flatMapEager(checkShadowBudgets(step), () => takeHold(step)),
    (hasWaited) => {
      step.hasWaited ||= hasWaited
      // A release of its own, so that the hold still ends if pricing hangs or dies.
      step.scope.addFinalizer(() => bill(step))
      return step.plan.stopWhenSpent ? checkNotSpent(step) : Effect.void
    }
  )

/** Gives whether the step had to wait, for other holds or for `onLimit`. */
const takeHold = (step: Step): Effect.Effect<boolean, Reason> => {
  const { session } = step
  const { queues, clock, queueTimeoutMillis: timeoutMillis } = session
  const quote = quoteStep(step, (hold, options) => reserve(step, hold, options))
  const held = reserveInTurn({ id: step, queues, clock, timeoutMillis, quote })
  if (!session.lineage.some(({ onLimit }) => onLimit)) return held
  return Effect.catch(held, (reason) =>
    Effect.flatMap(raiseLimit(session, reason), (wasRaised) => (wasRaised ? Effect.as(takeHold(step), true) : reason))
  )
}

const reserve = (step: Step, hold: Hold, options: ReserveOptions | undefined) => {
  const asked = step.session.budget.reserve(holdRequestOf(step, hold), options)
  const reserved = options?.receipt ? withReceipt(step, options.receipt, asked) : asked
  const keep = () => (step.hold = hold)
  return step.acquireRelease(Effect.map(reserved, keep), () => settle(step, hold))
}

/** This comes after the store has been read, so that it goes by the accounts as they now are. */
const checkNotSpent = Effect.fnUntraced(function* ({ session }: Step) {
  const spent = (yield* balancesOf(session)).map(spentReason).find(Boolean)
  if (spent) return yield* spent
})

const bill = (step: Step): Effect.Effect<unknown> => {
  const { plan, exit, hold, session } = step
  if (step.phase === "blocked") return Effect.void
  const billed = exit ? plan.bill(exit, hold!.quote, session) : plan.billInterrupted?.(hold!.quote, session)
  return billed ? Effect.mapEager(billed, (bill) => (step.bill = bill)) : Effect.void
}

const settle = (step: Step, hold: Hold) => {
  const { session, phase } = step
  const charge = phase === "blocked" ? noCharge : (step.bill ??= hold.quote.fallback)
  const ended = step.plan.isDelegated && step.exit ? "delegated" : outcomeOf(step)
  const receipt = outcomeReceipt(session, phase === "blocked" ? "not-started" : ended, step)
  hold.isOpen = false
  return Effect.flatMap(session.budget.settle(hold.id, charge, receipt), (settlement) => {
    step.settlement = settlement
    return WaitQueue.holdEnded(session.queues, step, hold.quote.worst)
  })
}
