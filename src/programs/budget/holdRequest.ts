/** Turns a step's quote into a request for a hold. */
import * as Effect from "effect/Effect"
import { fits } from "../../domain/amount.ts"
import { competes, type Contended, hasMoneyCap } from "../../domain/balance.ts"
import { defaultReserveOptions, type Outdated, outdated, type ReserveOptions } from "../../domain/hold.ts"
import { toUsd } from "../../domain/money.ts"
import { explained, isSmaller, type Quote } from "../../domain/quote.ts"
import type { Reason } from "../../domain/reasons.ts"
import type { HoldRequest, Refusal, Spender } from "../../services/Budget.ts"
import { decisionReceipt } from "../reporting/receipts.ts"
import { balancesOf } from "../state/SessionState.ts"
import { type Hold, inFlight, type Step } from "../state/Step.ts"
import { raiseFor } from "./raiseLimit.ts"
import type { Attempt } from "./reserveInTurn.ts"
import type { WaitQueue } from "./waitQueue.ts"

const spenderOf = ({ session, enclosing }: Step): Spender => ({
  account: session.id,
  inside: inFlight(enclosing)?.hold?.id
})

export const holdRequestOf = (step: Step, { id, quote: { worst, certain } }: Hold): HoldRequest => {
  const { account, inside } = spenderOf(step)
  return { id, account, inside, worst, certain }
}

/** Quotes the step anew each time that it is run. `reserve` is what an attempt does with the hold. */
export const quoteStep = (
  step: Step,
  reserve: (hold: Hold, options: ReserveOptions | undefined) => Effect.Effect<void, Refusal>
): Effect.Effect<Attempt<Reason>, Reason> => {
  const { session, plan, enclosing } = step
  let outdatedQuote: Quote | undefined

  const attemptWith = (hold: Hold): Attempt<Reason> => ({
    worst: hold.quote.worst,
    mayWaitFor: (queue) => mayWaitFor(queue, enclosing),
    isWorthWaiting: () => isWorthWaiting(step, hold),
    reserve: () =>
      Effect.catch(reserve(hold, optionsFor(step, hold, outdatedQuote)), (refusal) => {
        outdatedQuote = refusal._tag === "Outdated" ? hold.quote : undefined
        return interpret(step, hold.quote, refusal)
      })
  })
  const room = Effect.suspend(() => roomFor(step))
  const quoted: Effect.Effect<Attempt<Reason>, Reason> = Effect.flatMap(
    session.budget.balances(session.id),
    (balances) =>
      Effect.flatMapEager(plan.quote({ session, capped: hasMoneyCap(balances), room }), (quote) => {
        const attempt = Effect.succeed(attemptWith({ id: `${session.id}/${step.id}`, quote, balances, isOpen: true }))
        if (!quote.wanted || !session.lineage.some(({ onLimit }) => onLimit)) return attempt
        // Once an answer has been cut it is too late to ask for more.
        step.hasWaited = true
        return Effect.flatMap(raiseFor(session, quote.wanted), (wasRaised) => (wasRaised ? quoted : attempt))
      })
  )
  return quoted
}

const optionsFor = (step: Step, { quote, balances }: Hold, outdatedQuote?: Quote): ReserveOptions | undefined => {
  const { session, call, enclosing } = step
  if (session.named.length === 0) return undefined
  return {
    model: call.model,
    capped: hasMoneyCap(balances),
    provisional: Boolean(quote.elastic) && (!outdatedQuote || isSmaller(quote, outdatedQuote)),
    patient: session.queues.every((queue) => !queue.isNamed || mayWaitFor(queue, enclosing)),
    receipt: decisionReceipt(step, undefined, toUsd(quote.worst.nanoUsd))
  }
}

const interpret = (step: Step, quote: Quote, refusal: Refusal): Effect.Effect<Contended | Outdated, Reason> => {
  if (refusal._tag === "Outdated") return Effect.succeed(refusal)
  if (refusal._tag !== "Contended")
    return Effect.fail(refusal._tag === "Exceeded" ? explained(refusal.reason, quote) : refusal)
  // A session's holds that were in the way may have ended while the store was answering.
  return Effect.map(balancesOf(step.session), (balances) => {
    const now = balances.find(({ id }) => id !== undefined && id === refusal.account.id)
    return now && fits(now.tally.committed, refusal.needed, now.limits) ? outdated : refusal
  })
}

/** It is only a question, so its refusal must not exhaust an account. The step may yet be sized to fit. */
const asking: ReserveOptions = { ...defaultReserveOptions, provisional: true }

const isWorthWaiting = (step: Step, hold: Hold): Effect.Effect<boolean> =>
  Effect.match(step.session.budget.check(holdRequestOf(step, hold), asking), {
    onSuccess: () => true,
    onFailure: (refusal) => refusal._tag === "Contended"
  })

const roomFor = (step: Step) =>
  Effect.map(step.session.budget.room(spenderOf(step)), (room) =>
    step.session.queues.every((queue) => mayWaitFor(queue, step.enclosing)) ? room : { ...room, left: room.free }
  )

/**
 * Waiting for an account could deadlock if a step around this one holds part of it, or of an account inside it. Named
 * accounts are in no order, so a hold on one of them rules out waiting for any.
 */
const mayWaitFor = (queue: WaitQueue, enclosing: Step | undefined): boolean => {
  const outer = inFlight(enclosing)
  if (!outer) return true
  const { quote, balances } = outer.hold!
  const held = balances.filter((balance) => competes(quote.worst, balance))
  if (held.length > 0 && outer.session.queues.includes(queue)) return false
  if (queue.isNamed && held.some(({ name }) => name !== undefined)) return false
  return mayWaitFor(queue, outer.enclosing)
}
