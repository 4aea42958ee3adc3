/** Shadow mode: a rule says what it would have stopped, and the step goes on. */
import * as Effect from "effect/Effect"
import { nothing } from "../../domain/amount.ts"
import { asEnforced, hasMoneyCap, roomWithin, shortfallAt } from "../../domain/balance.ts"
import type { Reason } from "../../domain/reasons.ts"
import { holding } from "../../domain/tally.ts"
import { reportWouldStop } from "../reporting/events.ts"
import { balancesOf, type SessionState } from "../state/SessionState.ts"
import type { Step } from "../state/Step.ts"

/** Applies one of `owner`'s rules to a step. A session's circuit and detector never stand in the way of its last step. */
export const enforce = <E extends Reason>(owner: SessionState, step: Step, rule: Effect.Effect<unknown, E>) => {
  if (step.lastStepOf === owner) return Effect.void
  return owner.isShadow ? Effect.catch(rule, (reason) => wouldStop(step, reason)) : rule
}

/** Like a real stop, only a step's first one counts. It is reported once the step has started, since it may yet be blocked. */
export const wouldStop = (step: Step, reason: Reason): Effect.Effect<void> => {
  if (step.shadowReason) return Effect.void
  step.shadowReason = reason
  return step.phase === "blocked" ? Effect.void : reportLetThrough(step)
}

export const reportLetThrough = (step: Step): Effect.Effect<void> =>
  step.shadowReason ? reportWouldStop(step.session, step.shadowReason, step) : Effect.void

export const checkShadowBudgets = (step: Step): Effect.Effect<void, Reason> => {
  const { session } = step
  if (session.named.length === 0 && !session.lineage.some(({ isShadow }) => isShadow)) return Effect.void
  return Effect.flatMap(balancesOf(session), (balances) => {
    const inShadow = balances.filter(({ shadowLimits }) => shadowLimits)
    if (inShadow.length === 0) return Effect.void
    // Other processes spend from a named account too. Asking for the room brings what is known of it up to date.
    const isShared = inShadow.some(({ name }) => name !== undefined)
    return Effect.andThen(
      isShared ? session.budget.room({ account: session.id }) : Effect.void,
      checkShadowLimits(step)
    )
  })
}

/** Quotes the step as if the shadow limits were in force, since a model call would then have been sized to them. */
export const checkShadowLimits = Effect.fnUntraced(
  function* ({ session, plan, enclosing }: Step) {
    const accounts = (yield* balancesOf(session)).filter(({ shadowLimits }) => shadowLimits).map(asEnforced)
    if (accounts.length === 0) return
    const room = Effect.succeed(roomWithin(accounts))
    const { worst } = yield* plan.quote({ session, capped: hasMoneyCap(accounts), room })
    const spent = enclosing ? { ...worst, steps: 0 } : worst
    for (const account of accounts) {
      const shortfall = shortfallAt(account, holding(nothing, spent))
      if (shortfall?._tag === "Exceeded") return yield* shortfall.reason
    }
  },
  (check, step) => Effect.catch(check, (reason) => wouldStop(step, reason))
)
