/** Asks a session's `onLimit` for more, when a step does not fit that session's own limit. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { type Dimension, dimensions, figureOf, limitName, most, nothing } from "../../domain/amount.ts"
import { toNanoUsd } from "../../domain/money.ts"
import { amountOf, checkRaise, type LimitReached, type OnLimit } from "../../domain/options/session.ts"
import type { Reason } from "../../domain/reasons.ts"
import { emit, warnOfFault } from "../reporting/events.ts"
import { balancesOf, type SessionState } from "../state/SessionState.ts"
import { setLimits } from "./account.ts"

/** Gives whether the step should try again. */
export const raiseLimit = Effect.fnUntraced(function* (session: SessionState, reason: Reason) {
  if (reason._tag !== "BudgetExceeded" && reason._tag !== "StepLimitExceeded") return false
  const dimension: Dimension =
    reason._tag === "StepLimitExceeded" ? "steps" : reason.limit === "usd" ? "nanoUsd" : reason.limit
  const needed = reason._tag === "StepLimitExceeded" ? 1 : reason.needed
  const amount = dimension === "nanoUsd" ? toNanoUsd(needed) : needed
  const short = (yield* balancesOf(session)).filter(
    ({ limits, tally }) => tally.spent[dimension] + amount > limits[dimension]
  )
  const owners = short.map(({ id }) => session.lineage.find((each) => each.id === id && each.onLimit))
  // Nobody is asked if another limit, which cannot be raised, would refuse the step anyway.
  const [owner] = owners.every(Boolean) ? owners : []
  if (!owner) return false

  const spent = figureOf(short[0]!.tally.spent, dimension)
  const before = owner.limits[dimension]
  const reached = { limit: limitName(dimension), max: figureOf(owner.limits, dimension), spent, needed, reason }
  // The steps of a burst take turns, so that they share one answer.
  yield* owner.onLimit!.turns.withPermit(
    Effect.suspend(() => (owner.limits[dimension] > before ? Effect.void : ask(owner, reached)))
  )
  return owner.limits[dimension] > before
})

const ask = Effect.fnUntraced(function* (session: SessionState, reached: LimitReached) {
  const { onLimit, limits } = session
  // After a no, it is asked again only once more has been spent. So a loop of retries does not pester a person.
  const question = `${reached.limit} ${reached.max} ${reached.spent}`
  if (onLimit!.declined === question) return
  const answer = yield* Effect.catchCause(answerOf(onLimit!.handler, reached), (cause) =>
    Cause.hasInterruptsOnly(cause)
      ? Effect.interrupt
      : Effect.as(
          warnOfFault(session, "The onLimit callback is faulty, so the limit stays.", Cause.squash(cause)),
          undefined
        )
  )
  onLimit!.declined = question
  yield* setLimits(session, most(limits, amountOf(answer ?? {}, nothing)))
  for (const dimension of dimensions.filter((each) => session.limits[each] > limits[each])) {
    session.reported?.delete(dimension)
    const [from, to] = [figureOf(limits, dimension), figureOf(session.limits, dimension)]
    yield* emit(session, () => ({ _tag: "LimitRaised", limit: limitName(dimension), from, to }))
  }
})

/** The callback may give a value, a promise or an Effect. */
const answerOf = Effect.fnUntraced(function* (handler: OnLimit, reached: LimitReached) {
  const given = yield* Effect.promise(async (signal) => handler(reached, signal))
  const answer = Effect.isEffect(given) ? yield* given : given
  if (answer) checkRaise(answer)
  return answer || undefined
})
