import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Amount } from "../domain/amount.ts"
import type { Balance, Room, Shortfall } from "../domain/balance.ts"
import type { Outdated, ReserveOptions, Settlement } from "../domain/hold.ts"
import type { OutcomeDraft } from "../domain/log/receipt.ts"
import type { GuardUnavailable, Killed, QuotaExceeded } from "../domain/reasons.ts"
import type { Charge } from "../domain/tally.ts"

/** The account of one session. */
export interface AccountRequest {
  /** Never used again, in any process. */
  readonly id: string
  /** The account of the session around this one. What this account spends, its ancestors spend too. */
  readonly parent: string | undefined
  readonly limits: Amount
  /** The agents and shared accounts that it also spends from, its ancestors' included, in the order of their names. */
  readonly named: ReadonlyArray<string>
  /** The one of those under which reports show its spend. */
  readonly agent: string | undefined
}

/** Who is spending. */
export interface Spender {
  readonly account: string
  /** The open hold of the step around this one. It is on the same account, or on an ancestor. */
  readonly inside?: string | undefined
}

/** What a step asks for before it starts. */
export interface HoldRequest extends Spender {
  /** The hold's id. A request that was refused may be made again under the same one. */
  readonly id: string
  readonly worst: Amount
  /** The part of `worst` that starting uses up whatever happens, such as the step itself. It counts as spent at once. */
  readonly certain: Amount
}

/** What `reserve` may answer with. */
export interface Reserved {
  /** Set if the receipt in the options had to be written under another id. */
  readonly receiptId?: string | undefined
}

/** Why a hold was not placed. */
export type Refusal = Shortfall | Outdated | Killed | GuardUnavailable | QuotaExceeded

/**
 * Keeps the accounts. Each operation is atomic over all the accounts that it touches. None waits for another hold: the
 * interpreter does the queueing.
 *
 * Nesting is one rule. A hold counts as the larger of its own figure and the sum of the holds inside it, except that only
 * its own `steps` count. So an inner step draws on the outer hold first, and spend that both report counts once.
 */
export class Budget extends Context.Service<
  Budget,
  {
    /** The agent that every session must spend from, if there is one. An agent's key for a gateway makes it so. */
    readonly requiredAgent?: Effect.Effect<string | undefined, GuardUnavailable>
    /** Opens an account until the scope closes. Its open holds can still be settled after that. */
    readonly open: (account: AccountRequest) => Effect.Effect<void, GuardUnavailable, Scope.Scope>
    /** Holds the worst case on the account, its ancestors and its named accounts, or on none of them. */
    readonly reserve: (request: HoldRequest, options?: ReserveOptions) => Effect.Effect<Reserved | void, Refusal>
    /** Replaces a hold with its charge. It cannot fail, since the step has happened. A repeat changes nothing. */
    readonly settle: (id: string, charge: Charge, receipt?: OutcomeDraft) => Effect.Effect<Settlement>
    /** The largest worst cases that would fit. */
    readonly room: (spender: Spender) => Effect.Effect<Room, GuardUnavailable>

    // The manual controls are synchronous, so these three must not suspend. They go by what this process last saw.

    /** Fails as `reserve` would, and takes nothing. */
    readonly check: (request: HoldRequest, options?: ReserveOptions) => Effect.Effect<void, Refusal>
    /** Books a charge that had no hold, whether or not it fits. */
    readonly record: (spender: Spender, charge: Charge, receipt?: OutcomeDraft) => Effect.Effect<Settlement>
    /** The account's own balance, then its ancestors', then its named accounts'. A closed account has none. */
    readonly balances: (account: string) => Effect.Effect<ReadonlyArray<Balance>>
  }
>()("breakwater/Budget") {}
