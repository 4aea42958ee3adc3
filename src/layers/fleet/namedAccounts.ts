/** Named accounts in a store. A request is decided on them and on the sessions' own accounts at once, under the store's lock. */
import * as Effect from "effect/Effect"
import { narrow, probe, type ChargeVerdict } from "../../domain/balance.ts"
import { refusalOf } from "../../domain/fleet/admission.ts"
import type { AccountHold } from "../../domain/fleet/holdTotals.ts"
import type { LocalAccount } from "../../domain/fleet/localAccount.ts"
import type { WorkingCopy } from "../../domain/fleet/workingCopy.ts"
import type { ReserveOptions } from "../../domain/hold.ts"
import * as Ledger from "../../domain/ledger.ts"
import { withCost } from "../../domain/log/receipt.ts"
import { noCharge } from "../../domain/tally.ts"
import type { Refusal } from "../../services/Budget.ts"
import type { NamedAccounts } from "../budget.ts"
import type { FleetParts } from "./parts.ts"

const FRESH_MILLIS = 20

type Request = Ledger.Request<LocalAccount>

interface Hold extends Ledger.Hold<LocalAccount> {
  /** Its part on each named account, in their order. */
  readonly parts?: ReadonlyArray<AccountHold>
}

const partOn = (account: LocalAccount, hold: Hold | undefined): AccountHold | undefined =>
  hold?.parts?.[hold.request.account.named.indexOf(account)]

const placeParts = ({ account: { named, agent }, enclosing, worst, certain }: Request, model = "") =>
  named.map((account) => account.place(worst, certain, partOn(account, enclosing), agent!, model))

const refusalFor = (request: Request, options: ReserveOptions, willPlace: boolean): Refusal | undefined =>
  refusalOf(
    {
      step: options.receipt?.id,
      accounts: request.account.named,
      worst: request.worst,
      enclosingOn: (account) => partOn(account, request.enclosing),
      ownShortfall: Ledger.shortfallOf(request)
    },
    options,
    willPlace
  )

export const storedAccounts = ({ access, commitLoop, localAccounts }: FleetParts): NamedAccounts<LocalAccount> => {
  const refresh = (accounts: ReadonlyArray<LocalAccount>) => commitLoop.request(accounts, () => {})
  /** A busy account is loaded by every commit. Its room only sizes a request, which the store then decides. */
  const isFresh = (account: LocalAccount) =>
    !access.store.isLocal && account.lease !== undefined && localAccounts.ageMillis(account) < FRESH_MILLIS

  return {
    get: (name) => localAccounts.of(name),
    refresh,
    check: (request, options) =>
      Effect.flatMap(
        commitLoop.request(request.account.named, () => refusalFor(request, options, false)),
        (refusal) => (refusal ? Effect.fail(refusal) : Effect.void)
      ),
    reserve: (request, options) => {
      const decide = (copy: WorkingCopy): Hold | Refusal => {
        const refusal = refusalFor(request, options, true)
        if (refusal) return refusal
        commitLoop.receiptWriter.write(copy, options.receipt)
        return Object.assign(Ledger.place(request), { parts: placeParts(request, options.model) })
      }
      const undo = (decision: Hold | Refusal) => "request" in decision && Ledger.settle(decision, noCharge)
      return Effect.flatMap(commitLoop.request(request.account.named, decide, undo), (decision) =>
        "request" in decision ? Effect.succeed(decision) : Effect.fail(decision)
      )
    },
    charge: ({ hold, charge, own, receipt, onBooked }) => {
      const { named } = hold.request.account
      return commitLoop.persist(named, (copy) => {
        commitLoop.receiptWriter.write(copy, receipt && withCost(receipt, charge, own.added))
        const { parts = placeParts(hold.request) }: Hold = hold
        onBooked?.()
        return named.reduce<ChargeVerdict>(
          (verdict, each, index) => each.settle(parts[index]!, charge, charge.model, verdict),
          own
        )
      })
    },
    room: (spender, limited) =>
      Effect.map(
        Effect.suspend(() => (limited.every(isFresh) ? Effect.void : refresh(limited))),
        () =>
          spender.account.named.reduce(
            (room, account) => narrow(room, account, account.netOfEnclosing(partOn(account, spender.enclosing), probe)),
            Ledger.roomFor(spender)
          )
      )
  }
}
