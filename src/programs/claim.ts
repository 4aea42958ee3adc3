/** Turns a step's quote into a claim, and puts it to the Budget once. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { competes, contendedReason, type Room, type Shortfall } from "../domain/balance.ts"
import type { Place } from "../domain/ledger.ts"
import { toUsd } from "../domain/money.ts"
import type { Quote } from "../domain/quote.ts"
import { GuardUnavailable, type Reason } from "../domain/reasons.ts"
import type { Plan } from "./plan.ts"
import { decisionReceipt } from "./receipts.ts"
import { hasMoneyCap, inFlight, isNamed, type Purse, type SessionState, type StepState } from "./state.ts"

/**
 * Waiting for an account while a step around this one holds part of it, or of one inside it, could deadlock. Named
 * accounts are inside each other in no order, so a hold on one rules out waiting for any.
 */
export const mayWaitFor = (purse: Purse, enclosing: StepState | undefined): boolean => {
  const step = inFlight(enclosing)
  if (!step?.reserved) return true
  const { purses } = step.session
  const held = purses.filter(({ account }) => competes(step.reserved!.quote.worst, account))
  if (held.length > 0 && (purses.includes(purse) || (isNamed(purse) && held.some(isNamed)))) return false
  return mayWaitFor(purse, step.enclosing)
}

const placeOf = ({ session, enclosing }: StepState): Place => ({
  account: session.account,
  enclosing: inFlight(enclosing)?.reserved?.hold
})

/** How much a step could reserve now, and how much once the holds that it may wait for have ended. */
export const roomFor = (step: StepState): Effect.Effect<Room, GuardUnavailable> =>
  Effect.map(step.session.budget.room(placeOf(step)), (room) =>
    step.session.purses.every((purse) => mayWaitFor(purse, step.enclosing)) ? room : { ...room, left: room.free }
  )

const isSmaller = ({ worst }: Quote, { worst: before }: Quote): boolean =>
  worst.nanoUsd < before.nanoUsd || (worst.nanoUsd === before.nanoUsd && worst.tokens < before.tokens)

/** Each new quote is smaller or final, so only a faulty Budget can reach this. */
const MAX_QUOTES = 1000

/** Takes the step's hold, or says what is short. It quotes again for as long as other processes outdate the quote. */
export const submit = Effect.fnUntraced(function* (
  step: StepState,
  plan: Pick<Plan, "quote">,
  onlyCheck: (quote: Quote) => boolean
): Effect.fn.Return<{ readonly shortfall?: Shortfall }, Reason> {
  const { session } = step
  const { budget, purses } = session
  for (let outdated: Quote | undefined, tries = 0; tries < MAX_QUOTES; tries++) {
    const capped = hasMoneyCap(session)
    const quote = yield* plan.quote(step)
    const { account, enclosing } = placeOf(step)
    const claim = { account, enclosing, worst: quote.worst, certain: quote.certain }
    const isCheck = onlyCheck(quote)
    const terms =
      account.named.length === 0
        ? undefined
        : {
            model: step.call.model,
            capped,
            provisional: Boolean(quote.elastic) && (!outdated || isSmaller(quote, outdated)),
            patient: purses.every((purse) => !isNamed(purse) || mayWaitFor(purse, step.enclosing)),
            receipt: isCheck ? undefined : decisionReceipt(step, undefined, toUsd(quote.worst.nanoUsd))
          }

    const answer = yield* Effect.result(
      isCheck ? Effect.as(budget.check(claim, terms), undefined) : budget.reserve(claim, terms)
    )
    if (Result.isSuccess(answer)) {
      if (answer.success) step.reserved = { quote, hold: answer.success }
      step.allowedIn = terms?.receipt?.id
      return {}
    }
    const refusal = answer.failure
    if (refusal._tag === "Exceeded" || refusal._tag === "Contended") return { shortfall: refusal }
    if (refusal._tag !== "Outdated") return yield* step.lifetime.reason ?? refusal
    outdated = quote
  }
  return yield* new GuardUnavailable({ detail: "Its budget changed each time that the step was sized to it." })
})

/** Fails with the reason for a shortfall that will not be waited out. */
export const refuse = Effect.fnUntraced(function* (
  session: SessionState,
  shortfall: Shortfall,
  stalledMillis?: number
): Effect.fn.Return<never, Reason> {
  if (shortfall._tag === "Exceeded") return yield* shortfall.reason
  return yield* contendedReason(shortfall, yield* session.budget.tally(shortfall.account), stalledMillis)
})
