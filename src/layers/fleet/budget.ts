/** Sessions' own accounts are in memory. A claim that also names accounts is decided on all of them in the store's lock. */
import * as Effect from "effect/Effect"
import { nothing } from "../../domain/amount.ts"
import { narrow, probe, type Verdict } from "../../domain/balance.ts"
import { refusalOf } from "../../domain/fleet/admission.ts"
import type { AccountHold } from "../../domain/fleet/holdTotals.ts"
import type { LocalAccount } from "../../domain/fleet/localAccount.ts"
import type { WorkingCopy } from "../../domain/fleet/workingCopy.ts"
import * as Ledger from "../../domain/ledger.ts"
import { withCost, type OutcomeDraft } from "../../domain/log/receipt.ts"
import { type ModelCharge, noCharge } from "../../domain/tally.ts"
import type { Budget, Refusal } from "../../services/Budget.ts"
import type { Fleet } from "./fleet.ts"
import { ifItFits } from "./ownLimits.ts"

interface NamedHold extends Ledger.Hold {
  /** In the order of its account's `named`. */
  readonly legs?: ReadonlyArray<AccountHold>
}

const tabsOf = (account: Ledger.Account) => account.named as ReadonlyArray<LocalAccount>

const legOn = (localAccount: LocalAccount, hold: NamedHold | undefined): AccountHold | undefined =>
  hold?.legs?.[tabsOf(hold.claim.account).indexOf(localAccount)]

const refusalFor = (claim: Ledger.Claim, terms: Ledger.ReserveOptions, willPlace: boolean): Refusal | undefined => {
  const enclosingOn = (localAccount: LocalAccount) => legOn(localAccount, claim.enclosing)
  const named = {
    localAccounts: tabsOf(claim.account),
    worst: claim.worst,
    enclosingOn,
    ownShortfall: Ledger.shortfallOf(claim)
  }
  return refusalOf(named, terms, willPlace)
}

const placeLegs = ({ account, enclosing, worst, certain }: Ledger.Claim, model = ""): ReadonlyArray<AccountHold> =>
  tabsOf(account).map((localAccount) =>
    localAccount.place(worst, certain, legOn(localAccount, enclosing), Ledger.agentOf(account)!, model)
  )

/** Spend that is recorded after the fact has had no legs until now. */
const settleLegs = ({ claim, legs = placeLegs(claim) }: NamedHold, charge: ModelCharge, verdict: Verdict): Verdict =>
  tabsOf(claim.account).reduce(
    (so, localAccount, index) => localAccount.settle(legs[index]!, charge, charge.model, so),
    verdict
  )

export const makeBudget = ({ access, commitLoop, localAccounts }: Fleet): Budget["Service"] => {
  const refresh = (stale: ReadonlyArray<LocalAccount>) =>
    stale.length > 0 ? commitLoop.request(stale, () => {}) : Effect.void

  const reserveNamed = (claim: Ledger.Claim, terms: Ledger.ReserveOptions) => {
    const decide = (copy: WorkingCopy): NamedHold | Refusal => {
      const refusal = refusalFor(claim, terms, true)
      if (refusal) return refusal
      commitLoop.receiptWriter.write(copy, terms.receipt)
      return Object.assign(Ledger.place(claim), { legs: placeLegs(claim, terms.model) })
    }
    const withdraw = (hold: NamedHold | Refusal) => {
      if ("claim" in hold) Ledger.settle(hold, noCharge)
    }
    return Effect.flatMap(commitLoop.request(tabsOf(claim.account), decide, withdraw), (decision) =>
      "claim" in decision ? Effect.succeed(decision) : Effect.fail(decision)
    )
  }

  const checkNamed = (claim: Ledger.Claim, terms: Ledger.ReserveOptions) =>
    Effect.flatMap(
      commitLoop.request(tabsOf(claim.account), () => refusalFor(claim, terms, false)),
      (refusal) => (refusal ? Effect.fail(refusal) : Effect.void)
    )

  /** With the store away, the session's own limits give the verdict, and the named accounts are charged later. */
  const settle = (hold: NamedHold, charge: ModelCharge, receipt?: OutcomeDraft): Effect.Effect<Ledger.Settlement> => {
    const { claim, open } = hold
    const settlement = Ledger.settle(hold, charge)
    if (!open || claim.account.named.length === 0) return Effect.succeed(settlement)
    const told = commitLoop.persist(tabsOf(claim.account), (copy) => {
      commitLoop.receiptWriter.write(copy, receipt && withCost(receipt, charge, settlement.added))
      const { overrun, atFault } = settleLegs(hold, charge, settlement)
      return { overrun, atFault, added: settlement.added }
    })
    return Effect.orElseSucceed(told, () => settlement)
  }

  return {
    isSynchronous: ({ named }) => named.length === 0 || access.store.isLocal,
    open: (limits, parent, names = {}) =>
      Effect.suspend(() => {
        const { named, added } = Ledger.namedFor(parent, names, (name) => localAccounts.of(name))
        return Effect.map(refresh(added), () => Ledger.openAccount(limits, parent, named, names.agent))
      }),
    check: (claim, terms = Ledger.defaultReserveOptions) =>
      ifItFits(claim, () => (claim.account.named.length > 0 ? checkNamed(claim, terms) : Effect.void)),
    reserve: (claim, terms = Ledger.defaultReserveOptions) =>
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
          (room, localAccount) =>
            narrow(room, localAccount, localAccount.netOfEnclosing(legOn(localAccount, place.enclosing), probe)),
          Ledger.roomFor(place)
        )
      )
    },
    tally: (account) => Effect.sync(() => account.tally)
  }
}
