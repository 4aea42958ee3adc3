import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Amount } from "../domain/amount.ts"
import type { Balance, Room, Shortfall } from "../domain/balance.ts"
import type { Account, Claim, Hold, Place, Settlement } from "../domain/ledger.ts"
import type { DecisionDraft, Ending } from "../domain/log/receipt.ts"
import type { GuardUnavailable, Killed } from "../domain/reasons.ts"
import type { ModelCharge, Tally } from "../domain/tally.ts"

/** The named accounts that a session adds to those of its parent. */
export interface Names {
  readonly agent?: string | undefined
  readonly accounts?: ReadonlyArray<string> | undefined
}

/** What a claim on named accounts says beyond its size. Other processes change them between a quote and its claim. */
export interface Terms {
  readonly model: string | undefined
  /** A money cap was known of when the claim was quoted. */
  readonly capped: boolean
  /** It was sized to the room, and can be sized again. */
  readonly provisional: boolean
  /** It can wait its turn. */
  readonly patient: boolean
  /** Written in the same commit as its hold. */
  readonly receipt?: DecisionDraft | undefined
}

/** `Outdated` asks for a new quote, from the accounts as they now are. */
export type Refusal = Shortfall | { readonly _tag: "Outdated" } | Killed | GuardUnavailable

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
    readonly check: (claim: Claim, terms?: Terms) => Effect.Effect<void, Refusal>
    readonly reserve: (claim: Claim, terms?: Terms) => Effect.Effect<Hold, Refusal>
    /** Ends a hold. It cannot fail, since the step has already happened. */
    readonly settle: (hold: Hold, charge: ModelCharge, receipt?: Ending) => Effect.Effect<Settlement>
    /** Books a charge that had no hold, whether or not it fits. */
    readonly record: (place: Place, charge: ModelCharge, receipt?: Ending) => Effect.Effect<Settlement>
    readonly room: (place: Place) => Effect.Effect<Room, GuardUnavailable>
    readonly tally: (account: Balance) => Effect.Effect<Tally>
  }
>()("breakwater/Budget") {}
