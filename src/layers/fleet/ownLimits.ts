import * as Effect from "effect/Effect"
import { type Claim, shortfallOf } from "../../domain/ledger.ts"
import type { Refusal } from "../../services/Budget.ts"

/** A claim that the sessions' own limits refuse need not go to the store. */
export const ifItFits = <A>(claim: Claim, take: () => Effect.Effect<A, Refusal>): Effect.Effect<A, Refusal> =>
  Effect.suspend(() => {
    const shortfall = shortfallOf(claim)
    return shortfall ? Effect.fail(shortfall) : take()
  })
