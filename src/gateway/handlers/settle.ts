/** Charges a client what a step cost, with or without a hold. */
import * as Effect from "effect/Effect"
import type { Key } from "../../domain/access/key.ts"
import { type Amount, nothing } from "../../domain/amount.ts"
import { stopAfter } from "../../domain/fleet/admission.ts"
import { type Client, isOf } from "../../domain/fleet/clientAccounts.ts"
import { type HoldRecord, tallyFrom } from "../../domain/fleet/holdRecord.ts"
import type { OutcomeDraft } from "../../domain/log/receipt.ts"
import { newReceiptId } from "../../domain/log/receiptId.ts"
import { toUsd } from "../../domain/money.ts"
import type { Bill } from "../../domain/quote.ts"
import { noCharge } from "../../domain/tally.ts"
import { checkUsage } from "../../domain/usage.ts"
import { billFor } from "../../programs/billFor.ts"
import type { Pricer } from "../../programs/state.ts"
import { fromCost } from "../../protocol/amounts.ts"
import { errorBodyOf, refused } from "../../protocol/problems.ts"
import type { InputOf } from "../../protocol/routes.ts"
import { bareClient, noSuchHold, type GatewayBudget } from "../gatewayBudget.ts"
import type { Handlers } from "./handler.ts"

type Report = Pick<InputOf<"settle">, "usage" | "charge">

/** Knows nothing of the hold, which can be read only under the lock. */
const priced = ({ usage, charge }: Report, model: string | undefined, pricer: Pricer): Effect.Effect<Bill> => {
  if (charge)
    return Effect.succeed({
      amount: fromCost(charge),
      confirmed: charge.confirmed,
      model: charge.model,
      unpriced: false
    })
  const unknown: Bill = { amount: nothing, confirmed: false, model, unpriced: false }
  if (!usage) return Effect.succeed(unknown)
  checkUsage(usage)
  return billFor(usage, unknown, pricer)
}

/** What a report leaves unsaid is taken from the hold. */
const completed = ({ amount, confirmed, model, unpriced }: Bill, held: Amount): Bill => {
  const tokens = amount.tokens || (confirmed && amount.nanoUsd === 0 ? 0 : held.tokens)
  const nanoUsd = confirmed ? amount.nanoUsd : held.nanoUsd
  return {
    amount: { steps: 0, nanoUsd, tokens, modelCalls: amount.modelCalls || held.modelCalls },
    confirmed,
    model,
    unpriced
  }
}

/** Tokens may be priced anew, so it is they that are compared where there are any. */
const isRepeat = (earlier: HoldRecord, client: Client, { amount }: Bill): boolean => {
  if (earlier.receiptId !== undefined || !earlier.legs[0] || !isOf(client, earlier)) return false
  const { spent } = tallyFrom(earlier.legs[0].own)
  return spent.tokens === amount.tokens && (amount.tokens > 0 || spent.nanoUsd === amount.nanoUsd)
}

/** Whatever a client says, a receipt is its agent's and follows its own decision. */
const endingFor = (
  agent: string,
  outcome: OutcomeDraft["outcome"],
  decision: string | undefined,
  given: OutcomeDraft | undefined
): OutcomeDraft => ({
  type: "outcome",
  id: given?.id ?? newReceiptId(),
  agent,
  outcome: given?.outcome ?? outcome,
  reason: given?.reason,
  follows: decision === undefined ? undefined : [decision].concat(given?.follows?.filter((id) => id !== decision) ?? [])
})

export const settleHandlers = (budget: GatewayBudget, pricer: Pricer): Handlers<"settle" | "usage"> => {
  const settle: Handlers<"settle">["settle"] = Effect.fnUntraced(function* (input, key) {
    const { id, outcome = "completed", charge } = input
    const isUnstarted = outcome === "not-started"
    const client = (yield* budget.clientOf(key, id)) ?? (isUnstarted ? bareClient(key, id, []) : undefined)
    if (!client) return yield* noSuchHold(id)
    const bill = yield* priced(input, client.model, pricer)

    const { result, news } = yield* budget.run(key, client, [id], charge !== undefined, (clientAccounts) => {
      if (isUnstarted && !clientAccounts.find(id)) clientAccounts.cancel(id)
      const hold = clientAccounts.find(id)
      if (!hold) return "forgotten"
      // It was placed after it was looked for, so its own accounts and lease have not been taken up.
      if (!isOf(client, hold)) return "placed"
      const cost =
        isUnstarted || !hold.legs[0] ? noCharge : charge ? bill : completed(bill, tallyFrom(hold.legs[0].own).committed)
      return clientAccounts.settle(id, cost, endingFor(hold.agent, outcome, hold.receiptId, input.receipt))
    })
    if (result === "forgotten") return yield* noSuchHold(id)
    if (result === "placed") return yield* (budget.forget(key, id), settle(input, key))
    const { nanoUsd, overrun, atFault } = result
    return {
      costUsd: toUsd(nanoUsd),
      overrun: overrun && errorBodyOf(overrun),
      atFault,
      accounts: news.accounts,
      notices: news.notices
    }
  })

  /** Gives the booking, for the caller to run once every entry has been checked. */
  const prepare = Effect.fnUntraced(function* (key: Key, entry: InputOf<"usage">["entries"][number]) {
    const { id = newReceiptId(), usage, charge } = entry
    if (!charge && usage?.usd === undefined && usage?.model === undefined)
      return yield* refused("InvalidOptions", "Give each entry a usage with usd, or with a model and its tokens.")
    const [client, bill] = [yield* budget.clientFor(key, id, entry), yield* priced(entry, undefined, pricer)]
    return budget.run(key, client, [id], charge !== undefined, (clientAccounts) => {
      const earlier = clientAccounts.find(id)
      if (earlier && !isRepeat(earlier, client, bill)) return undefined
      if (!earlier) clientAccounts.place(id, nothing, nothing, bill.model)
      const { nanoUsd, overrun, atFault } = clientAccounts.settle(
        id,
        bill,
        endingFor(client.agent, "recorded", undefined, entry.receipt)
      )
      const stop = clientAccounts.localAccounts
        .map((localAccount) => stopAfter(bill, localAccount, overrun))
        .find(Boolean)
      return {
        costUsd: toUsd(nanoUsd),
        overrun: overrun && errorBodyOf(overrun),
        atFault,
        stop: stop && errorBodyOf(stop)
      }
    })
  })

  return {
    settle,
    usage: Effect.fnUntraced(function* ({ entries }, key) {
      const done = yield* Effect.all(yield* Effect.forEach(entries, (entry) => prepare(key, entry)), {
        concurrency: "unbounded"
      })
      const taken = done.findIndex(({ result }) => !result)
      if (taken >= 0)
        return yield* refused(
          "Conflict",
          `The id of entry ${taken} was used for something else. The other entries were booked.`
        )
      return {
        entries: done.map(({ result }) => result!),
        accounts: done.flatMap(({ news }) => news.accounts ?? []),
        notices: done.flatMap(({ news }) => news.notices ?? [])
      }
    })
  }
}
