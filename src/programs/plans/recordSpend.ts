/** Books spend that was made outside any step. */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { nothing } from "../../domain/amount.ts"
import { StepOverran } from "../../domain/errors.ts"
import { type Spend, usageOf } from "../../domain/options/spend.ts"
import type { Bill } from "../../domain/quote.ts"
import { Accounts } from "../../services/Accounts.ts"
import { Clock } from "../../services/Clock.ts"
import { Pricing } from "../../services/Pricing.ts"
import { billFor } from "../budget/bill.ts"

const noBill: Bill = { amount: nothing, confirmed: true, model: undefined, unpriced: false }

export const recordSpend = Effect.fnUntraced(function* (agent: string, spend: Spend) {
  const { usage, isEstimate } = usageOf(spend)
  const bill = yield* billFor(usage, noBill, { clock: yield* Clock, pricing: yield* Pricing })
  const confirmed = bill.confirmed && !isEstimate
  const reason = yield* Accounts.use((accounts) => accounts.record(agent, { ...bill, confirmed }))
  if (reason) return yield* new StepOverran({ reason, value: Redacted.make(undefined) })
})
