/** Turns a step's quote into a claim, and puts it to the Budget once. */
import * as Effect from "effect/Effect"
import { competes, contendedReason, type Room, type Shortfall } from "../domain/balance.ts"
import type { ReserveOptions } from "../domain/ledger.ts"
import { toUsd } from "../domain/money.ts"
import type { Quote } from "../domain/quote.ts"
import { GuardUnavailable, type Reason } from "../domain/reasons.ts"
import { decisionReceipt } from "./receipts.ts"
import { hasMoneyCap, inFlight, isNamed, type Purse, type SessionState, type Step } from "./state.ts"

/**
 * Waiting for an account while a step around this one holds part of it, or of one inside it, could deadlock. Named
 * accounts are inside each other in no order, so a hold on one rules out waiting for any.
 */
export const mayWaitFor = (purse: Purse, enclosing: Step | undefined): boolean => {
  const step = inFlight(enclosing)
  if (!step?.reserved) return true
  const { purses } = step.session
  const held = purses.filter(({ account }) => competes(step.reserved!.quote.worst, account))
  if (held.length > 0 && (purses.includes(purse) || (isNamed(purse) && held.some(isNamed)))) return false
  return mayWaitFor(purse, step.enclosing)
}

const holdAround = ({ enclosing }: Step) => inFlight(enclosing)?.reserved?.hold

/** How much a step could reserve now, and how much once the holds that it may wait for have ended. */
export const roomFor = (step: Step): Effect.Effect<Room, GuardUnavailable> =>
  Effect.map(step.session.budget.room({ account: step.session.account, enclosing: holdAround(step) }), (room) =>
    step.session.purses.every((purse) => mayWaitFor(purse, step.enclosing)) ? room : { ...room, left: room.free }
  )

const isSmaller = ({ worst }: Quote, { worst: before }: Quote): boolean =>
  worst.nanoUsd < before.nanoUsd || (worst.nanoUsd === before.nanoUsd && worst.tokens < before.tokens)

/** Each new quote is smaller or final, so only a faulty Budget can reach this. */
const MAX_QUOTES = 1000

const termsOf = (
  step: Step,
  quote: Quote,
  capped: boolean,
  isCheck: boolean,
  outdated: Quote | undefined
): ReserveOptions => ({
  model: step.call.model,
  capped,
  provisional: Boolean(quote.elastic) && (!outdated || isSmaller(quote, outdated)),
  patient: step.session.purses.every((purse) => !isNamed(purse) || mayWaitFor(purse, step.enclosing)),
  receipt: isCheck ? undefined : decisionReceipt(step, undefined, toUsd(quote.worst.nanoUsd))
})

/** What becomes of a claim. */
export interface Claimant<A> {
  /** Whether to ask only if the quote would fit, and take nothing. */
  onlyChecks(quote: Quote): boolean
  onFit(): Effect.Effect<A, Reason>
  onShortfall(shortfall: Shortfall): Effect.Effect<A, Reason>
}

/** Takes the step's hold, or says what is short. It quotes again for as long as other processes outdate the quote. */
export const submit = <A>(step: Step, claimant: Claimant<A>, outdated?: Quote, tries = 0): Effect.Effect<A, Reason> => {
  if (tries === MAX_QUOTES)
    return Effect.fail(new GuardUnavailable({ detail: "Its budget changed each time that the step was sized to it." }))
  const { session } = step
  const { budget, account } = session
  const capped = hasMoneyCap(session)
  return Effect.flatMapEager(step.plan.quote(step), (quote) => {
    const claim = { account, enclosing: holdAround(step), worst: quote.worst, certain: quote.certain }
    const isCheck = claimant.onlyChecks(quote)
    const terms = account.named.length === 0 ? undefined : termsOf(step, quote, capped, isCheck, outdated)
    return Effect.matchEffect(
      isCheck ? Effect.as(budget.check(claim, terms), undefined) : budget.reserve(claim, terms),
      {
        onSuccess: (hold) => {
          if (hold) step.reserved = { quote, hold }
          step.allowedIn = hold?.receiptId ?? terms?.receipt?.id
          return claimant.onFit()
        },
        onFailure: (refusal) => {
          if (refusal._tag === "Exceeded" || refusal._tag === "Contended") return claimant.onShortfall(refusal)
          if (refusal._tag === "Outdated") return submit(step, claimant, quote, tries + 1)
          return Effect.fail(step.lifetime.reason ?? refusal)
        }
      }
    )
  })
}

/** Fails with the reason for a shortfall that will not be waited out. */
export const refuse = Effect.fnUntraced(function* (
  session: SessionState,
  shortfall: Shortfall,
  stalledMillis?: number
): Effect.fn.Return<never, Reason> {
  if (shortfall._tag === "Exceeded") return yield* shortfall.reason
  return yield* contendedReason(shortfall, yield* session.budget.tally(shortfall.account), stalledMillis)
})
