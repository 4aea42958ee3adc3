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
  /** The open account of the session around this one. What this account spends, its ancestors spend too. */
  readonly parent: string | undefined
  /** `Infinity` is no limit. */
  readonly limits: Amount
  /**
   * The agents and shared accounts that it also spends from, its ancestors' included, in the order of their names. They
   * outlast sessions, and the Budget keeps their limits. A name that it does not know has none. Their `steps` are not read.
   */
  readonly named: ReadonlyArray<string>
  /** The one of those under which reports show its spend. */
  readonly agent: string | undefined
}

/** Who is spending. */
export interface Spender {
  /** The id of a session's account. */
  readonly account: string
  /** The id of the open hold of the step around this one. It is on the same account, or on an ancestor. */
  readonly inside?: string | undefined
}

/** What a step asks for before it starts. */
export interface HoldRequest extends Spender {
  /** The hold's id. A request that was refused may be made again under the same one. */
  readonly id: string
  /** The most that the step can cost. The hold adds it to `committed`. */
  readonly worst: Amount
  /** The part of `worst` that starting uses up whatever happens, such as the step itself. It counts as spent at once. */
  readonly certain: Amount
}

/** What `reserve` may answer with. */
export interface Reserved {
  /** Set if the receipt in the options had to be written under another id. */
  readonly receiptId?: string | undefined
}

/** Why a hold was not placed. Every Budget gives a `Shortfall`. The rest are for one that keeps accounts elsewhere. */
export type Refusal = Shortfall | Outdated | Killed | GuardUnavailable | QuotaExceeded

/**
 * Keeps the accounts. `budgetContract` checks an implementation, and `examples/budget` is one.
 *
 * A session opens an account. Each step reserves its worst case, and settles its hold however it ends. Each operation is
 * atomic over all the accounts that it touches, and does nothing until its Effect is run. None waits for another hold: the
 * interpreter does the queueing.
 *
 * Nesting is one rule. A hold counts as the larger of its own figure and the sum of the holds inside it, except that only
 * its own `steps` count. So an inner step draws on the outer hold first, and spend that both report counts once. The rule
 * goes on applying once they are settled, in either order. On an account that the outer hold is not on, such as a nested
 * session's, the inner hold counts in full.
 *
 * If a method dies before a step starts, the step does not run, and its caller gets the defect. If `settle` dies, that is
 * logged, and the step keeps its result. If a method hangs, the step waits until it is cancelled, as by a deadline or a
 * kill, and one second more. `reserve` and `settle` are never interrupted, and a hold that comes too late is settled at once.
 */
export class Budget extends Context.Service<
  Budget,
  {
    /** The agent that every session must spend from, if there is one. An agent's key for a gateway makes it so. */
    readonly requiredAgent?: Effect.Effect<string | undefined, GuardUnavailable>
    /**
     * Opens an account until the scope closes. Its open holds can still be settled after that, and its spend stays on its
     * ancestors and named accounts. It fails if `parent` is not open in this Budget, whose limits could then not be kept.
     */
    readonly open: (account: AccountRequest) => Effect.Effect<void, GuardUnavailable, Scope.Scope>
    /** Changes the limits of an open account, and keeps its tally. For a closed account it does nothing. */
    readonly setLimits: (account: string, limits: Amount) => Effect.Effect<void>
    /**
     * Holds the worst case on the account, its ancestors and its named accounts, or on none of them. Reaching a limit
     * exactly fits. Only what the request adds to is judged, so a free step fits on an account that is past its dollars.
     * An account that is not open gives `GuardUnavailable`.
     */
    readonly reserve: (request: HoldRequest, options?: ReserveOptions) => Effect.Effect<Reserved | void, Refusal>
    /**
     * Replaces a hold with its charge, even one that passes a limit. It cannot fail, since the step has happened. A repeat,
     * or an unknown id, changes nothing, and gives no overrun and adds zero. `receipt` is for the signed log, if it keeps one.
     */
    readonly settle: (id: string, charge: Charge, receipt?: OutcomeDraft) => Effect.Effect<Settlement>
    /** The largest worst cases that would fit, with what the holds around the spender have to spare. Model calls are sized to it. */
    readonly room: (spender: Spender) => Effect.Effect<Room, GuardUnavailable>

    // The manual controls are synchronous, so these three must not suspend: `Effect.runSync` can run them. They go by what this process last saw.

    /** Fails as `reserve` would, and takes nothing. */
    readonly check: (request: HoldRequest, options?: ReserveOptions) => Effect.Effect<void, Refusal>
    /** Books a charge that had no hold on an open account, whether or not it fits. Its worst case counts as zero. */
    readonly record: (spender: Spender, charge: Charge, receipt?: OutcomeDraft) => Effect.Effect<Settlement>
    /** The account's own balance, then its ancestors' from the innermost, then those of `named`. A closed account has none. */
    readonly balances: (account: string) => Effect.Effect<ReadonlyArray<Balance>>
  }
>()("breakwater/Budget") {}
