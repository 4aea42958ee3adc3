/** Sessions' own accounts are in memory. A claim that also names accounts is decided on all of them in the store's lock. */
import * as Effect from "effect/Effect"
import { nothing } from "../../domain/amount.ts"
import { narrow, probe, type Verdict } from "../../domain/balance.ts"
import { refusalOf } from "../../domain/fleet/admission.ts"
import type { Books } from "../../domain/fleet/books.ts"
import type { Leg } from "../../domain/fleet/position.ts"
import type { Tab } from "../../domain/fleet/tab.ts"
import * as Ledger from "../../domain/ledger.ts"
import { costed, type Ending } from "../../domain/log/receipt.ts"
import { type ModelCharge, noCharge } from "../../domain/tally.ts"
import type { Budget, Refusal } from "../../services/Budget.ts"
import type { Fleet } from "./fleet.ts"
import { ifItFits } from "./ownLimits.ts"

interface NamedHold extends Ledger.Hold {
  /** In the order of its account's `named`. */
  readonly legs?: ReadonlyArray<Leg>
}

const tabsOf = (account: Ledger.Account) => account.named as ReadonlyArray<Tab>

const legOn = (tab: Tab, hold: NamedHold | undefined): Leg | undefined =>
  hold?.legs?.[tabsOf(hold.claim.account).indexOf(tab)]

const refusalFor = (claim: Ledger.Claim, terms: Ledger.Terms, willPlace: boolean): Refusal | undefined => {
  const enclosingOn = (tab: Tab) => legOn(tab, claim.enclosing)
  const named = {
    tabs: tabsOf(claim.account),
    worst: claim.worst,
    enclosingOn,
    ownShortfall: Ledger.shortfallOf(claim)
  }
  return refusalOf(named, terms, willPlace)
}

const placeLegs = ({ account, enclosing, worst, certain }: Ledger.Claim, model = ""): ReadonlyArray<Leg> =>
  tabsOf(account).map((tab) => tab.place(worst, certain, legOn(tab, enclosing), Ledger.agentOf(account)!, model))

/** Spend that is recorded after the fact has had no legs until now. */
const settleLegs = ({ claim, legs = placeLegs(claim) }: NamedHold, charge: ModelCharge, verdict: Verdict): Verdict =>
  tabsOf(claim.account).reduce((so, tab, index) => tab.settle(legs[index]!, charge, charge.model, so), verdict)

export const makeBudget = ({ access, clerk, tabs }: Fleet): Budget["Service"] => {
  const refresh = (stale: ReadonlyArray<Tab>) => (stale.length > 0 ? clerk.ask(stale, () => {}) : Effect.void)

  const reserveNamed = (claim: Ledger.Claim, terms: Ledger.Terms) => {
    const decide = (books: Books): NamedHold | Refusal => {
      const refusal = refusalFor(claim, terms, true)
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

  const checkNamed = (claim: Ledger.Claim, terms: Ledger.Terms) =>
    Effect.flatMap(
      clerk.ask(tabsOf(claim.account), () => refusalFor(claim, terms, false)),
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
    open: (limits, parent, names = {}) =>
      Effect.suspend(() => {
        const { named, added } = Ledger.namedFor(parent, names, (name) => tabs.of(name))
        return Effect.map(refresh(added), () => Ledger.openAccount(limits, parent, named, names.agent))
      }),
    check: (claim, terms = Ledger.plainTerms) =>
      ifItFits(claim, () => (claim.account.named.length > 0 ? checkNamed(claim, terms) : Effect.void)),
    reserve: (claim, terms = Ledger.plainTerms) =>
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
