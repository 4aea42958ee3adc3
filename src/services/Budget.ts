import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Amount } from "../domain/amount.ts"
import type { Balance, Room } from "../domain/balance.ts"
import type { NamedRefusal } from "../domain/fleet/admission.ts"
import type { Account, Claim, Hold, Names, Place, Settlement, ReserveOptions } from "../domain/ledger.ts"
import type { OutcomeDraft } from "../domain/log/receipt.ts"
import type { GuardUnavailable, QuotaExceeded } from "../domain/reasons.ts"
import type { ModelCharge, Tally } from "../domain/tally.ts"

export type Refusal = NamedRefusal | GuardUnavailable | QuotaExceeded

/** Keeps the books. Each operation is atomic over all the accounts it touches, and none waits for another hold. */
export class Budget extends Context.Service<
  Budget,
  {
    /** Whether every operation on this account finishes without suspending, which the manual controls need. */
    readonly isSynchronous: (account: Account) => boolean
    /** A name that the store does not have yet is added to it. */
    readonly open: (
      limits: Amount,
      parent: Account | undefined,
      names?: Names
    ) => Effect.Effect<Account, GuardUnavailable>
    /** Fails as `reserve` would, and takes nothing. */
    readonly check: (claim: Claim, terms?: ReserveOptions) => Effect.Effect<void, Refusal>
    readonly reserve: (claim: Claim, terms?: ReserveOptions) => Effect.Effect<Hold, Refusal>
    /** Ends a hold. It cannot fail, since the step has already happened. */
    readonly settle: (hold: Hold, charge: ModelCharge, receipt?: OutcomeDraft) => Effect.Effect<Settlement>
    /** Books a charge that had no hold, whether or not it fits. */
    readonly record: (place: Place, charge: ModelCharge, receipt?: OutcomeDraft) => Effect.Effect<Settlement>
    readonly room: (place: Place) => Effect.Effect<Room, GuardUnavailable>
    readonly tally: (account: Balance) => Effect.Effect<Tally>
  }
>()("breakwater/Budget") {}
