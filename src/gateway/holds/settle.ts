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
import { type Bill, billOf } from "../../domain/quote.ts"
import { noCharge } from "../../domain/tally.ts"
import { checkUsage } from "../../domain/usage.ts"
import { costOf, type Pricer } from "../../programs/budget/bill.ts"
import { fromCost } from "../../protocol/amounts.ts"
import { errorBodyOf, refused } from "../../protocol/problems.ts"
import type { InputOf } from "../../protocol/routes.ts"
import type { Handlers } from "../handlers/handler.ts"
import { bareClient, noSuchHold, type GatewayBudget } from "./gatewayBudget.ts"

type Report = Pick<InputOf<"settle">, "usage" | "charge">

/** Prices a report before the store is locked. The bill needs the hold as well, which can be read only under the lock. */
const priced = ({ usage, charge }: Report, model: string | undefined, pricer: Pricer) => {
  const fallbackFor = (held: Amount): Bill => ({ amount: held, confirmed: false, model, unpriced: false })
  if (charge) {
    const bill = { amount: fromCost(charge), confirmed: charge.confirmed, model: charge.model, unpriced: false }
    return Effect.succeed<typeof fallbackFor>(() => bill)
  }
  if (!usage) return Effect.succeed(fallbackFor)
  checkUsage(usage)
  return Effect.map(
    costOf(usage, model, pricer),
    (nanoUsd) => (held: Amount) => billOf(usage, nanoUsd, fallbackFor(held))
  )
}

/** Compares tokens where there are any, since their price may have changed between the two reports. */
const isRepeat = (earlier: HoldRecord, client: Client, { amount }: Bill): boolean => {
  if (earlier.receiptId !== undefined || !earlier.legs[0] || !isOf(client, earlier)) return false
  const { spent } = tallyFrom(earlier.legs[0].own)
  return spent.tokens === amount.tokens && (amount.tokens > 0 || spent.nanoUsd === amount.nanoUsd)
}

/** The gateway fills in the agent and the decision that the receipt follows, whatever the client says. */
const outcomeReceipt = (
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
    const billFor = yield* priced(input, client.model, pricer)

    const { result, updates } = yield* budget.run(key, client, [id], charge !== undefined, (accounts) => {
      if (isUnstarted && !accounts.find(id)) accounts.cancel(id)
      const hold = accounts.find(id)
      if (!hold) return "forgotten"
      // It was placed after it was looked for, so its own accounts and lease have not been loaded.
      if (!isOf(client, hold)) return "placed"
      const held = hold.legs[0] && tallyFrom(hold.legs[0].own).committed
      const cost = isUnstarted || !held ? noCharge : billFor(held)
      const settled = accounts.settle(id, cost, outcomeReceipt(hold.agent, outcome, hold.receiptId, input.receipt))
      return { ...settled, held: held ?? nothing }
    })
    if (result === "forgotten") return yield* noSuchHold(id)
    if (result === "placed") return yield* (budget.forget(key, id), settle(input, key))
    const { nanoUsd, overrun, atFault, held } = result
    yield* budget.holdEnded(client, id, held)
    return {
      costUsd: toUsd(nanoUsd),
      overrun: overrun && errorBodyOf(overrun),
      atFault,
      accounts: updates.accounts,
      notices: updates.notices
    }
  })

  /** Gives the booking, for the caller to run once every entry has been checked. */
  const prepare = Effect.fnUntraced(function* (key: Key, entry: InputOf<"usage">["entries"][number]) {
    const { id = newReceiptId(), usage, charge } = entry
    if (!charge && usage?.usd === undefined && usage?.model === undefined)
      return yield* refused("InvalidOptions", "Give each entry a usage with usd, or with a model and its tokens.")
    const client = yield* budget.clientFor(key, id, entry)
    const bill = (yield* priced(entry, undefined, pricer))(nothing)
    const others = client.accounts.filter((name) => name !== client.agent)
    return budget.run(key, client, [id], charge !== undefined, (accounts) => {
      const earlier = accounts.find(id)
      if (earlier && !isRepeat(earlier, client, bill)) return undefined
      if (!earlier) accounts.place(id, nothing, nothing, bill.model)
      const { nanoUsd, overrun, atFault } = accounts.settle(id, bill, {
        ...outcomeReceipt(client.agent, "recorded", undefined, entry.receipt),
        ...(others.length > 0 && { accounts: others })
      })
      const stop = accounts.all.map((account) => stopAfter(bill, account, overrun)).find(Boolean)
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
        accounts: done.flatMap(({ updates }) => updates.accounts ?? []),
        notices: done.flatMap(({ updates }) => updates.notices ?? [])
      }
    })
  }
}
