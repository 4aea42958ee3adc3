import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { figureOf, limitName, minus, nothing, type Returnable } from "../../../domain/amount.ts"
import { type Balance, ownerOf } from "../../../domain/balance.ts"
import { StepOverran } from "../../../domain/errors.ts"
import { BudgetExceeded } from "../../../domain/reasons.ts"
import { parseJson } from "../../../domain/wire/json.ts"
import { balancesOf, type SessionState } from "../../state/SessionState.ts"
import type { Attempt } from "./attempt.ts"

/** Fails if an output limit that the guard wrote has cut the answer. The caller did not ask for a shorter one. */
export const stopIfCut = Effect.fnUntraced(function* <E, R>(attempt: Attempt<E, R>, session: SessionState) {
  const written = attempt.quote?.written
  if (!written || !attempt.meter?.reading.cut) return

  const { by } = written
  const { tokens } = attempt.loweredLimit ?? written
  const accepted = attempt.loweredLimit ?? attempt.metered?.route.acceptedLimit
  if (accepted?.isMaximum && accepted.tokens === tokens) return

  const unknownMaximum = written.unknownMaximum || tokens < written.tokens
  const tightest = yield* tightestOf(session, by)
  const cost = attempt.bill?.amount ?? nothing
  return yield* new StepOverran({
    step: attempt.metered?.request.model,
    reason: new BudgetExceeded({
      limit: limitName(by),
      max: figureOf(tightest.limits, by),
      spent: figureOf(minus(tightest.tally.spent, cost), by),
      needed: figureOf(cost, by),
      cutAtTokens: tokens,
      unknownMaximum,
      ...ownerOf(tightest, by)
    }),
    value: Redacted.make(attempt.body && parseJson(attempt.body))
  })
})

/** The account that has the least left of something. */
const tightestOf = (session: SessionState, dimension: Returnable) => {
  const leftOn = ({ limits, tally }: Balance) => limits[dimension] - tally.spent[dimension]
  return Effect.map(balancesOf(session), (balances) => balances.reduce((a, b) => (leftOn(b) < leftOn(a) ? b : a)))
}
