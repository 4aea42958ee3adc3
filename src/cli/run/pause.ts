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

/**
 * Holds the calls that a cap refuses, and makes them again if it is raised in time. The person is told once for all that
 * wait together, and a client's own retries do not make the wait longer.
 */
export const makePause = (millis: number, show: (reason: BudgetExceeded) => () => void) => {
  let pause: { readonly endsAt: number; readonly hide: () => void } | undefined

  const wait = Effect.fnUntraced(function* (reason: BudgetExceeded) {
    const own = (pause ??= { endsAt: performance.now() + millis, hide: show(reason) })
    const raised = Effect.timeout(moreRoom(reason), Math.max(POLL_MILLIS * 2, own.endsAt - performance.now()))
    yield* Effect.tapError(raised, () => Effect.sync(own.hide))
    own.hide()
    if (pause === own) pause = undefined
  })

  const pauseAtCap = <A, E, R>(call: () => Effect.Effect<A, E, R>): Effect.Effect<A, E, R | Accounts> =>
    Effect.catch(call(), (error) => {
      const reason = millis > 0 && raisable(error)
      if (!reason) return Effect.fail(error)
      return Effect.matchEffect(wait(reason), {
        onFailure: () => Effect.fail(error),
        onSuccess: () => pauseAtCap(call)
      })
    })

  return pauseAtCap
}
