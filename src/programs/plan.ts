import type * as Effect from "effect/Effect"
import type * as Exit from "effect/Exit"
import type { LoopReason } from "../domain/loops/rule.ts"
import type { Bill, Described, Quote } from "../domain/quote.ts"
import type { Reason } from "../domain/reasons.ts"
import type { SessionState, Step } from "./state.ts"

/** What the interpreter needs to know of any kind of step. */
export interface Plan<A = unknown, E = unknown> {
  readonly call: Described
  readonly timeoutMillis: number
  /** What the detector found in the conversation that the step would send. */
  readonly loop?: LoopReason | undefined
  readonly stopWhenSpent?: boolean | undefined
  /** Puts a copy in the place of the arguments, so that what a person is shown is what runs. */
  readonly pin?: () => Described
  /** Asked again at each try in the line. The last answer is the one that is reserved. */
  quote(step: Step): Effect.Effect<Quote, Reason>
  /** What a step that completed or failed cost. An interrupted one is always charged the fallback. */
  bill(exit: Exit.Exit<A, E>, quote: Quote, session: SessionState): Effect.Effect<Bill>
  /** The text of the result, for the detector. */
  response(value: A, session: SessionState): Effect.Effect<string | undefined>
}
