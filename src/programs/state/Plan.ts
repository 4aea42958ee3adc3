import type * as Effect from "effect/Effect"
import type * as Exit from "effect/Exit"
import type { Room } from "../../domain/balance.ts"
import type { LoopReason } from "../../domain/loops/rule.ts"
import type { ModelCallFacts } from "../../domain/modelCallFacts.ts"
import type { Bill, Described, Quote } from "../../domain/quote.ts"
import type { GuardUnavailable, Reason } from "../../domain/reasons.ts"
import type { SessionState } from "./SessionState.ts"

/** What a plan may know when it gives a quote. */
export interface QuoteContext {
  readonly session: SessionState
  /** Whether any of the step's accounts limits dollars. */
  readonly capped: boolean
  /** How much the step could reserve now, and how much once the holds that it may wait for have ended. */
  readonly room: Effect.Effect<Room, GuardUnavailable>
}

/** Shared by all the runs of one Effect, so that the detector can tell a retry from a new call. */
export interface Retries {
  /** Set while the last run has failed. `call` is what the detector was shown of the first. */
  failing?: { readonly session: SessionState; readonly call: Described; readonly runs: number } | undefined
}

/** What the interpreter needs to know of one run of any kind of step. */
export interface Plan<A = unknown, E = unknown> {
  readonly call: Described
  readonly timeoutMillis: number
  /** What the detector found in the conversation that the step would send. */
  readonly loop?: LoopReason | undefined
  readonly stopWhenSpent?: boolean | undefined
  /** Another program does the work once the step has ended, so nothing is known of how it went. */
  readonly isDelegated?: boolean
  /** It waits for a person, even where other steps are blocked until one has answered. */
  readonly waitsForApproval?: boolean
  /** The host puts an `ask` to its own user and does not tell the answer, so the call may run all the same. */
  readonly asksItsUser?: boolean
  readonly retries?: Retries | undefined
  /** Replaces the arguments with a copy, so that what a person is shown is what runs. */
  readonly pin?: () => Described
  /** Asked again at each try in the queue. The last answer is the one that is reserved. */
  quote(context: QuoteContext): Effect.Effect<Quote, Reason>
  /** What a step that completed or failed cost. */
  bill(exit: Exit.Exit<A, E>, quote: Quote, session: SessionState): Effect.Effect<Bill>
  /** What a step that was interrupted cost. By default it is charged the quote's fallback. */
  billInterrupted?(quote: Quote, session: SessionState): Effect.Effect<Bill>
  /** For telemetry, once a step that is a model call has ended or been blocked. */
  modelCallFacts?(): ModelCallFacts | undefined
  /** The text of the result, for the detector. */
  response(value: A, session: SessionState): Effect.Effect<string | undefined>
}
