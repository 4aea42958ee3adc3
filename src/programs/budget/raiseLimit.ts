/** Asks a session's `onLimit` for more, when a step does not fit that session's own limit. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import {
  type Amount,
  type Dimension,
  dimensions,
  figureOf,
  limitName,
  most,
  nothing,
  plus
} from "../../domain/amount.ts"
import { type Balance, type LimitReason, limitReason } from "../../domain/balance.ts"
import { amountOf, checkRaise, type LimitReached, type OnLimit } from "../../domain/options/session.ts"
import type { Reason } from "../../domain/reasons.ts"
import { emit, warnOfFault } from "../reporting/events.ts"
import { balancesOf, type SessionState } from "../state/SessionState.ts"
import { setLimits } from "./account.ts"

/** Gives whether the step should try again. */
export const raiseLimit = (session: SessionState, reason: Reason): Effect.Effect<boolean> => {
  if (reason._tag === "StepLimitExceeded") return raiseFor(session, { ...nothing, steps: 1 }, reason)
  if (reason._tag !== "BudgetExceeded") return Effect.succeed(false)
  return raiseFor(session, amountOf({ [reason.limit]: reason.needed }, nothing), reason)
}

/** With no `refusal`, the step could make do with less than `needed`. */
export const raiseFor = Effect.fnUntraced(function* (session: SessionState, needed: Amount, refusal?: LimitReason) {
  const balances = yield* balancesOf(session)
  const isShort = ({ limits, tally }: Balance, of: Dimension) =>
    needed[of] > 0 && tally.spent[of] + needed[of] > limits[of]
  const dimension = dimensions.find((each) => balances.some((balance) => isShort(balance, each)))
  if (!dimension) return false
  const short = balances.filter((balance) => isShort(balance, dimension))
  const owners = short.map(({ id }) => session.lineage.find((each) => each.id === id && each.onLimit))
  // Nobody is asked if another limit, which cannot be raised, would refuse the step anyway.
  const [owner] = owners.every(Boolean) ? owners : []
  if (!owner) return false

  const { spent } = short[0]!.tally
  const before = owner.limits[dimension]
  const reached = {
    limit: limitName(dimension),
    max: figureOf(owner.limits, dimension),
    spent: figureOf(spent, dimension),
    needed: figureOf(plus(needed, owner.keptAside), dimension),
    reason: refusal ?? limitReason(short[0]!, dimension, spent, needed)
  }
  // The steps of a burst take turns, so that they share one answer.
  yield* owner.onLimit!.turns.withPermit(
    Effect.suspend(() => (owner.limits[dimension] > before ? Effect.void : ask(owner, reached, refusal !== undefined)))
  )
  return owner.limits[dimension] > before
})

const ask = Effect.fnUntraced(function* (session: SessionState, reached: LimitReached, isBlocked: boolean) {
  const { onLimit, limits } = session
  const { declined } = onLimit!
  // After a no, it is asked again only for a block, once more has been spent. So a loop of retries does not pester a person.
  const isSameLimit = declined?.limit === reached.limit && declined.max === reached.max
  if (isSameLimit && (!isBlocked || declined.spent === reached.spent)) return
  const answer = yield* Effect.catchCause(answerOf(onLimit!.handler, reached), (cause) =>
    Cause.hasInterruptsOnly(cause)
      ? Effect.interrupt
      : Effect.as(
          warnOfFault(session, "The onLimit callback is faulty, so the limit stays.", Cause.squash(cause)),
          undefined
        )
  )
  onLimit!.declined = reached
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
