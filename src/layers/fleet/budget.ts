/** Sessions' own accounts are in memory. A claim that also names accounts is decided on all of them in the store's lock. */
import * as Effect from "effect/Effect"
import { nothing } from "../../domain/amount.ts"
import { competes, graver, narrow, probe, type Shortfall, type Verdict } from "../../domain/balance.ts"
import type { Books } from "../../domain/fleet/books.ts"
import type { Leg } from "../../domain/fleet/position.ts"
import type { Tab } from "../../domain/fleet/tab.ts"
import * as Ledger from "../../domain/ledger.ts"
import { costed, type Ending } from "../../domain/log/receipt.ts"
import { type ModelCharge, noCharge } from "../../domain/tally.ts"
import type { Budget, Refusal, Terms } from "../../services/Budget.ts"
import type { Fleet } from "./fleet.ts"
import { killedReason } from "./tabs.ts"

interface NamedHold extends Ledger.Hold {
  /** In the order of its account's `named`. */
  readonly legs?: ReadonlyArray<Leg>
}

const outdated: Refusal = { _tag: "Outdated" }

const plainTerms: Terms = { model: undefined, capped: true, provisional: false, patient: false }

const tabsOf = (account: Ledger.Account) => account.named as ReadonlyArray<Tab>

const legOn = (tab: Tab, hold: NamedHold | undefined): Leg | undefined =>
  hold?.legs?.[tabsOf(hold.claim.account).indexOf(tab)]

/** A step that is too large for a budget which nothing has touched says nothing about the agent. */
const isForSettledSpend = (shortfall: Shortfall | undefined): boolean =>
  shortfall?._tag === "Exceeded" &&
  shortfall.reason._tag === "BudgetExceeded" &&
  (shortfall.reason.spent > 0 || shortfall.reason.max === 0)

const refusalOf = (claim: Ledger.Claim, terms: Terms, willPlace: boolean): Refusal | undefined => {
  const { worst, enclosing } = claim
  const tabs = tabsOf(claim.account)
  const killed = tabs.find(({ kill }) => kill?.active)
  if (killed) return killedReason(killed)
  if (!terms.capped && tabs.some(({ limits }) => limits.nanoUsd !== Infinity)) return outdated

  // One time for all its accounts, so that two processes agree on which of them is first.
  const sinceMillis = terms.patient ? Math.min(...tabs.map((tab) => tab.waitingSinceMillis)) : undefined
  const shortfalls = tabs.map((tab) => tab.shortfall(worst, legOn(tab, enclosing), sinceMillis))
  const refusal = shortfalls.reduce<Shortfall | undefined>(graver, Ledger.shortfallOf(claim))
  if (refusal?._tag === "Exceeded" && terms.provisional) return outdated
  tabs.forEach((tab, index) => {
    if (isForSettledSpend(shortfalls[index])) tab.answered(false)
    else if (willPlace && !refusal && competes(worst, tab)) tab.answered(true)
    else if (willPlace && sinceMillis !== undefined && refusal?._tag === "Contended")
      tab.wait(worst, sinceMillis, refusal.account === tab)
  })
  return refusal
}

const placeLegs = ({ account, enclosing, worst, certain }: Ledger.Claim, model = ""): ReadonlyArray<Leg> =>
  tabsOf(account).map((tab, _, [first]) =>
    tab.place(worst, certain, legOn(tab, enclosing), account.agent ?? first!.name, model)
  )

/** Spend that is recorded after the fact has had no legs until now. */
const settleLegs = ({ claim, legs = placeLegs(claim) }: NamedHold, charge: ModelCharge, verdict: Verdict): Verdict =>
  tabsOf(claim.account).reduce((so, tab, index) => tab.settle(legs[index]!, charge, charge.model, so), verdict)

const ifItFits = <A>(claim: Ledger.Claim, take: (claim: Ledger.Claim) => Effect.Effect<A, Refusal>) =>
  Effect.suspend((): Effect.Effect<A, Refusal> => {
    const shortfall = Ledger.shortfallOf(claim)
    return shortfall ? Effect.fail(shortfall) : take(claim)
  })

export const makeBudget = ({ access, clerk, tabs }: Fleet): Budget["Service"] => {
  const refresh = (stale: ReadonlyArray<Tab>) => (stale.length > 0 ? clerk.ask(stale, () => {}) : Effect.void)

  const reserveNamed = (claim: Ledger.Claim, terms: Terms) => {
    const decide = (books: Books): NamedHold | Refusal => {
      const refusal = refusalOf(claim, terms, true)
      if (refusal) return refusal
      clerk.outbox.write(books, terms.receipt)
      return Object.assign(Ledger.place(claim), { legs: placeLegs(claim, terms.model) })
    }
    const withdraw = (hold: NamedHold | Refusal) => {
      if ("claim" in hold) Ledger.settle(hold, noCharge)
    }
    return Effect.flatMap(clerk.ask(tabsOf(claim.account), decide, withdraw), (decision) =>
      "claim" in decision ? Effect.succeed(decision) : Effect.fail(decision)
    )
  }

  const checkNamed = (claim: Ledger.Claim, terms: Terms) =>
    Effect.flatMap(
      clerk.ask(tabsOf(claim.account), () => refusalOf(claim, terms, false)),
      (refusal) => (refusal ? Effect.fail(refusal) : Effect.void)
    )

  /** With the store away, the session's own limits give the verdict, and the named accounts are charged later. */
  const settle = (hold: NamedHold, charge: ModelCharge, receipt?: Ending): Effect.Effect<Ledger.Settlement> => {
    const { claim, open } = hold
    const settlement = Ledger.settle(hold, charge)
    if (!open || claim.account.named.length === 0) return Effect.succeed(settlement)
    const told = clerk.tell(tabsOf(claim.account), (books) => {
      clerk.outbox.write(books, receipt && costed(receipt, charge, settlement.added))
      const { overrun, atFault } = settleLegs(hold, charge, settlement)
      return { overrun, atFault, added: settlement.added }
    })
    return Effect.orElseSucceed(told, () => settlement)
  }

  return {
    isSynchronous: ({ named }) => named.length === 0 || access.store.isLocal,
    open: (limits, parent, { agent, accounts = [] } = {}) =>
      Effect.suspend(() => {
        const inherited = parent ? tabsOf(parent) : []
        const names = new Set(agent === undefined ? accounts : [agent, ...accounts])
        const added = Array.from(names, (name) => tabs.of(name)).filter((tab) => !inherited.includes(tab))
        const named =
          added.length === 0 ? inherited : [...inherited, ...added].toSorted((a, b) => (a.name < b.name ? -1 : 1))
        return Effect.map(refresh(added), () => Ledger.openAccount(limits, parent, named, agent))
      }),
    check: (claim, terms = plainTerms) =>
      ifItFits(claim, () => (claim.account.named.length > 0 ? checkNamed(claim, terms) : Effect.void)),
    reserve: (claim, terms = plainTerms) =>
      ifItFits(claim, () =>
        claim.account.named.length > 0 ? reserveNamed(claim, terms) : Effect.succeed(Ledger.place(claim))
      ),
    settle: (hold, charge, receipt) => Effect.suspend(() => settle(hold, charge, receipt)),
    record: (place, charge, receipt) =>
      Effect.suspend(() => settle(Ledger.place({ ...place, worst: nothing, certain: nothing }), charge, receipt)),
    room: (place) => {
      const named = tabsOf(place.account)
      const limited = named.filter(({ limits }) => Math.min(limits.nanoUsd, limits.tokens) !== Infinity)
      return Effect.map(refresh(limited), () =>
        named.reduce(
          (room, tab) => narrow(room, tab, tab.reaching(legOn(tab, place.enclosing), probe)),
          Ledger.roomFor(place)
        )
      )
    },
    tally: (account) => Effect.sync(() => account.tally)
  }
}
