/** Books spend that was made outside any step. */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { nothing } from "../../domain/amount.ts"
import { StepOverran } from "../../domain/errors.ts"
import * as Check from "../../domain/options/validation.ts"
import type { Bill } from "../../domain/quote.ts"
import { checkUsage, hasTokens, type Usage } from "../../domain/usage.ts"
import { Accounts } from "../../services/Accounts.ts"
import { Clock } from "../../services/Clock.ts"
import { Pricing } from "../../services/Pricing.ts"
import { billFor } from "../budget/bill.ts"

/** A cost that had no step. */
export type Spend = Usage & {
  /** Input plus output, where the split is not known. With no `usd` it is all priced as output, and is unconfirmed. */
  readonly tokens?: number | undefined
}

const subject = "spend"
const checkTokens = Check.validator(subject, { tokens: Check.wholeNumber(0) })

const noBill: Bill = { amount: nothing, confirmed: true, model: undefined, unpriced: false }

export const recordSpend = Effect.fnUntraced(function* (agent: string, spend: Spend) {
  const { tokens, ...given } = { ...spend }
  checkTokens({ tokens })
  checkUsage(given)
  const isUnsplit = tokens !== undefined && !hasTokens(given)
  const usage = isUnsplit ? { ...given, inputTokens: 0, outputTokens: tokens } : given
  if (usage.usd === undefined && !(usage.model !== undefined && hasTokens(usage))) {
    throw Check.invalid(subject, "give usd, or model with its tokens")
  }

  const bill = yield* billFor(usage, noBill, { clock: yield* Clock, pricing: yield* Pricing })
  const confirmed = bill.confirmed && !(isUnsplit && usage.usd === undefined)
  const reason = yield* Accounts.use((accounts) => accounts.record(agent, { ...bill, confirmed }))
  if (reason) return yield* new StepOverran({ reason, value: Redacted.make(undefined) })
})
