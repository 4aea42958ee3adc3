/** Reserving, renewing and settling. */
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import { type Key, ownerOf } from "../../domain/access/key.ts"
import { countDecision } from "../../domain/access/quota.ts"
import { type Amount, nothing } from "../../domain/amount.ts"
import { contendedReason, type Verdict } from "../../domain/balance.ts"
import { type NamedRefusal, stopAfter } from "../../domain/fleet/admission.ts"
import type { Books } from "../../domain/fleet/books.ts"
import type { Client, Counter } from "../../domain/fleet/counter.ts"
import { tallyFrom } from "../../domain/fleet/holdRecord.ts"
import { plainTerms } from "../../domain/ledger.ts"
import type { DecisionDraft, Ending } from "../../domain/log/receipt.ts"
import { newReceiptId } from "../../domain/log/receiptId.ts"
import { toUsd } from "../../domain/money.ts"
import type { Bill } from "../../domain/quote.ts"
import { noCharge } from "../../domain/tally.ts"
import { quote } from "../../domain/text.ts"
import { checkUsage } from "../../domain/usage.ts"
import { billFor } from "../../programs/declaredPlan.ts"
import { fromCost, toLimits } from "../../protocol/figures.ts"
import type { Fault, Settle } from "../../protocol/messages.ts"
import { faultOf, Refused, refused } from "../../protocol/problems.ts"
import type { InputOf } from "../../protocol/routes.ts"
import { Clock } from "../../services/Clock.ts"
import { Pricing } from "../../services/Pricing.ts"
import type { Teller } from "../teller.ts"
import { type Handlers, own, spenderOf } from "./handler.ts"

const DEFAULT_LEASE_SECONDS = 600
const DEFAULT_WAIT_SECONDS = 30
/** Each one is in its account's record, which every commit on that account reads. */
const MAX_LEASES = 5000
const MAX_DEPTH = 200

/** Stands for a refusal that is not final yet. */
const WAITING = "Waiting"

const whileWaiting = Schedule.jittered(
  Schedule.min([Schedule.exponential("20 millis", 1.5), Schedule.spaced("250 millis")])
)

const noSuchHold = (id: string) => refused("NotFound", `This key has no hold ${quote(id)}.`)

const faultFor = (refusal: NamedRefusal): typeof Fault.Type => {
  if (refusal._tag === "Outdated") return { error: "Outdated", message: "The budget has changed. Size the step again." }
  if (refusal._tag === "Contended") return faultOf(contendedReason(refusal, refusal.account.tally))
  return faultOf(refusal._tag === "Exceeded" ? refusal.reason : refusal)
}

const settledAs = ({ nanoUsd, overrun, atFault }: Verdict & { readonly nanoUsd: number }) => ({
  costUsd: toUsd(nanoUsd),
  overrun: overrun && faultOf(overrun),
  atFault
})

/** Prices a report. It gives a function, since what the report leaves unsaid comes from the hold. */
const pricing = Effect.fnUntraced(function* (
  { usage, charge }: Pick<typeof Settle.Type, "usage" | "charge">,
  heldModel?: string
) {
  if (charge)
    return (): Bill => ({ amount: fromCost(charge), confirmed: charge.confirmed, model: charge.model, unpriced: false })
  if (usage) checkUsage(usage)
  const unknown: Bill = { amount: nothing, confirmed: false, model: heldModel, unpriced: false }
  const bill = usage ? yield* billFor(usage, unknown, { clock: yield* Clock, pricing: yield* Pricing }) : unknown
  return (held: Amount): Bill => ({
    ...bill,
    amount: {
      steps: 0,
      nanoUsd: bill.confirmed ? bill.amount.nanoUsd : held.nanoUsd,
      tokens: bill.amount.tokens || (bill.confirmed && bill.amount.nanoUsd === 0 ? 0 : held.tokens),
      modelCalls: bill.amount.modelCalls || held.modelCalls
    }
  })
})

/** Whatever a client says, a receipt is its agent's and follows its own decision. */
const endingFor = (
  agent: string,
  outcome: Ending["outcome"],
  decision: string | undefined,
  given: Ending | undefined
): Ending => ({
  type: "outcome",
  id: given?.id ?? newReceiptId(),
  agent,
  outcome: given?.outcome ?? outcome,
  reason: given?.reason,
  follows: decision === undefined ? undefined : [...new Set([decision, ...(given?.follows ?? [])])]
})

export const holdHandlers = (teller: Teller): Handlers<"reserve" | "renew" | "settle" | "look" | "usage"> => {
  const clientFor = Effect.fnUntraced(function* (
    key: Key,
    id: string,
    given: Pick<InputOf<"reserve">, "agent" | "accounts" | "enclosing" | "lease" | "leaseSeconds">
  ) {
    const outer = given.enclosing === undefined ? undefined : yield* teller.clientOf(key, given.enclosing)
    if (given.enclosing !== undefined && !outer?.accounts.length) return yield* noSuchHold(given.enclosing)
    if (outer && outer.around.length >= MAX_DEPTH)
      return yield* refused("InvalidOptions", `Holds can be at most ${MAX_DEPTH} deep.`)
    const spender = yield* spenderOf(key, {
      agent: given.agent ?? outer?.agent,
      accounts: [...(given.accounts ?? []), ...(outer?.accounts ?? [])]
    })
    return {
      ...spender,
      owner: ownerOf(key),
      lease: outer?.lease ?? given.lease ?? id,
      leaseMillis: outer?.leaseMillis ?? Math.ceil((given.leaseSeconds ?? DEFAULT_LEASE_SECONDS) * 1000),
      around: outer ? [given.enclosing!, ...outer.around] : []
    } satisfies Client
  })

  const reserve: Handlers<"reserve">["reserve"] = Effect.fnUntraced(function* (input, key) {
    const {
      id = newReceiptId(),
      maxUsd,
      maxTokens = 0,
      model,
      modelCalls = model === undefined ? 0 : 1,
      name,
      terms
    } = input
    const client = yield* clientFor(key, id, input)
    const { agent, accounts } = client
    // Breakwater's own client sizes a step to the accounts that it knows of.
    if (terms && !input.accounts?.includes(key.agent ?? agent))
      return yield* refused("Forbidden", `This key spends only inside a session of ${quote(key.agent ?? agent)}.`)
    const worst = fromCost({ usd: maxUsd, tokens: maxTokens, modelCalls })
    const certain = { ...nothing, modelCalls: Math.min(modelCalls, terms?.certainModelCalls ?? modelCalls) }
    const others = accounts.length > 1 ? accounts.filter((each) => each !== agent) : undefined
    const receipt: DecisionDraft = {
      type: "decision",
      id: newReceiptId(),
      name,
      model,
      ...terms?.receipt,
      outcome: "allow",
      agent,
      accounts: others,
      holdUsd: maxUsd,
      by: undefined
    }
    const kind = receipt.tool === undefined ? "others" : "toolHolds"
    const lastTry = (input.waitSeconds ?? DEFAULT_WAIT_SECONDS) * 1000 + performance.now()

    const decide = (counter: Counter, books: Books): typeof Fault.Type | { readonly receiptId: string | undefined } => {
      const placed = counter.find(id)
      if (placed) {
        const isSame =
          !placed.ended &&
          placed.legs.map(({ account }) => account).join("\n") === accounts.join("\n") &&
          tallyFrom(placed.legs[0]!.own).committed.nanoUsd === worst.nanoUsd
        return isSame
          ? { receiptId: placed.receiptId }
          : {
              error: "Conflict",
              message: `The hold ${quote(id)} has ended, or was for another step. Give each step an id of its own.`
            }
      }
      if (accounts.some((each) => books.account(each).leases.length >= MAX_LEASES) && !counter.tabs[0]!.lease)
        return {
          error: "RateLimited",
          message: `An account can have ${MAX_LEASES} leases open. Settle some, or let holds share one.`
        }
      const overQuota = countDecision(books, key, kind, false)
      const refusal = overQuota ? undefined : counter.refusal(worst, { ...plainTerms, ...terms }, !terms?.checkOnly)
      const fault = overQuota ? faultOf(overQuota) : refusal && faultFor(refusal)
      if (terms?.checkOnly) return fault ?? { receiptId: undefined }
      // Breakwater's own client waits for itself, and writes the receipt of its own stop.
      const isFinal = !terms && (fault?.error !== "BudgetContended" || performance.now() >= lastTry)
      if (fault && isFinal) books.log.add({ ...receipt, outcome: "block", reason: fault.error, holdUsd: undefined })
      if (fault) return isFinal || terms ? fault : { ...fault, error: WAITING }
      countDecision(books, key, kind)
      counter.place(id, worst, certain, model, receipt.id)
      books.log.add(receipt)
      return { receiptId: receipt.id }
    }

    const attempt = teller.run(key, client, [id], decide)
    const { result, ...news } = yield* terms
      ? attempt
      : Effect.repeat(attempt, {
          while: ({ result }) => "error" in result && result.error === WAITING,
          schedule: whileWaiting
        })
    if ("error" in result) return yield* new Refused({ ...result, ...news })
    if (result.receiptId !== undefined) teller.remember(id, { ...client, model })
    return { id, receiptId: result.receiptId, ...news }
  })

  const settle: Handlers<"settle">["settle"] = Effect.fnUntraced(function* (input, key) {
    const { id, outcome = "completed" } = input
    const isUnstarted = outcome === "not-started"
    const known = yield* teller.clientOf(key, id)
    if (!known && !isUnstarted) return yield* noSuchHold(id)
    const client = known ?? { owner: ownerOf(key), agent: "", lease: id, leaseMillis: 0, around: [], accounts: [] }
    const billOf = yield* pricing(input, known?.model)

    const { result, ...news } = yield* teller.run(key, client, [id], (counter) => {
      const hold = counter.find(id)
      if (!hold && isUnstarted) counter.cancel(id)
      // It was placed after it was looked for, so its accounts are not locked.
      if (hold && hold.legs.length !== client.accounts.length) return "placed"
      if (!hold) return isUnstarted ? { nanoUsd: 0, overrun: undefined, atFault: false } : undefined
      const held = hold.legs[0] ? tallyFrom(hold.legs[0].own).committed : nothing
      return counter.settle(
        id,
        isUnstarted ? noCharge : billOf(held),
        endingFor(hold.agent, outcome, hold.receiptId, input.receipt)
      )
    })
    if (result === "placed") return yield* settle(input, key)
    return result ? { ...settledAs(result), ...news } : yield* noSuchHold(id)
  })

  const record = Effect.fnUntraced(function* (key: Key, entry: InputOf<"usage">["entries"][number]) {
    const { id = newReceiptId(), usage, charge } = entry
    if (!charge && usage?.usd === undefined && usage?.model === undefined)
      return yield* refused("InvalidOptions", "Give each entry a usage with usd, or with a model and its tokens.")
    const [client, bill] = [yield* clientFor(key, id, entry), (yield* pricing(entry))(nothing)]
    return teller.run(key, client, [id], (counter) => {
      const earlier = counter.find(id)
      if (earlier && (earlier.receiptId !== undefined || earlier.legs.length === 0)) return undefined
      if (!earlier) counter.place(id, nothing, nothing, bill.model)
      const verdict = counter.settle(id, bill, endingFor(client.agent, "recorded", undefined, entry.receipt))
      const stop = counter.tabs.map((tab) => stopAfter(bill, tab, verdict.overrun)).find(Boolean)
      return { ...settledAs(verdict), stop: stop && faultOf(stop) }
    })
  })

  return {
    reserve,
    settle,
    usage: Effect.fnUntraced(function* ({ entries }, key) {
      // All are checked before any is booked.
      const done = yield* Effect.all(yield* Effect.forEach(entries, (entry) => record(key, entry)), {
        concurrency: "unbounded"
      })
      const taken = done.findIndex(({ result }) => !result)
      if (taken >= 0)
        return yield* refused("Conflict", `The id of entry ${taken} is a hold's. The other entries were booked.`)
      const accounts = new Map(done.flatMap((each) => each.accounts).map((view) => [view.name, view]))
      return {
        entries: done.map(({ result }) => result!),
        accounts: [...accounts.values()],
        notices: done.flatMap(({ notices }) => notices)
      }
    }),
    renew: Effect.fnUntraced(function* ({ id, lease, leaseSeconds, accounts, running }, key) {
      const known = id === undefined ? undefined : yield* teller.clientOf(key, id)
      if (id !== undefined && !known) return yield* noSuchHold(id)
      if (!known && !(lease && accounts))
        return yield* refused("InvalidOptions", "Give the id of a hold, or a lease and its accounts.")
      const client = known ?? {
        owner: ownerOf(key),
        agent: "",
        lease: lease!,
        leaseMillis: DEFAULT_LEASE_SECONDS * 1000,
        around: [],
        accounts: accounts!
      }
      yield* own(key, ...client.accounts)
      if (new Set(client.accounts).size < client.accounts.length)
        return yield* refused("InvalidOptions", "Name each account once.")
      const leaseMillis = leaseSeconds === undefined ? client.leaseMillis : Math.ceil(leaseSeconds * 1000)
      const { result: _, ...news } = yield* teller.run(key, { ...client, leaseMillis }, [], ({ tabs }) => {
        if (running && !known) tabs.forEach((tab, index) => (tab.running = running[index] ?? 0))
      })
      return news
    }),
    look: Effect.fnUntraced(function* ({ accounts, enclosing }, key) {
      yield* own(key, ...accounts)
      const outer = enclosing === undefined ? undefined : yield* teller.clientOf(key, enclosing)
      const client = outer
        ? { ...outer, around: [enclosing!, ...outer.around], accounts: [...new Set(accounts)] }
        : {
            owner: ownerOf(key),
            agent: "",
            lease: "(look)",
            leaseMillis: 0,
            around: [],
            accounts: [...new Set(accounts)]
          }
      const { result, ...news } = yield* teller.run(key, client, [], (counter) => counter.room())
      return {
        room: { free: toLimits(result.free), left: toLimits(result.left), whole: toLimits(result.whole) },
        ...news
      }
    })
  }
}
