import * as Effect from "effect/Effect"
import * as Fleet from "../../adapters/Fleet.ts"
import { StepBlocked } from "../../domain/errors.ts"
import type { BudgetExceeded } from "../../domain/reasons.ts"
import type { Accounts } from "../../services/Accounts.ts"

const POLL_MILLIS = 250

const raisable = (error: unknown) =>
  error instanceof StepBlocked && error.reason._tag === "BudgetExceeded" && error.reason.account !== undefined
    ? error.reason
    : undefined

/** Ends once the account has more left than when it refused the call: it was raised, reset or renewed. */
const moreRoom = Effect.fnUntraced(function* ({ account, limit, max, spent }: BudgetExceeded) {
  for (;;) {
    const status = yield* Effect.delay(Fleet.statusOf(account!), POLL_MILLIS)
    const nowMax = status.budget[limit] ?? Infinity
    if (nowMax > max || status[limit === "usd" ? "spentUsd" : limit] < spent) return
  }
})

/** Holds a call that a cap refuses, and makes it again if the cap is raised in time. */
export const pauseAtCap = <A, E, R>(
  call: Effect.Effect<A, E, R>,
  millis: number,
  onPause: (reason: BudgetExceeded) => void
): Effect.Effect<A, E, R | Accounts> =>
  Effect.catch(
    call,
    Effect.fnUntraced(function* (error) {
      const reason = raisable(error)
      if (!reason || millis === 0) return yield* Effect.fail(error)
      onPause(reason)
      yield* Effect.mapError(Effect.timeout(moreRoom(reason), millis), () => error)
      return yield* pauseAtCap(call, millis, onPause)
    })
  )
