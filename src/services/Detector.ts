import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Call, CallResult, Finding, LoopReason } from "../domain/loops/rule.ts"
import type { DetectorOptions } from "../domain/options/session.ts"
import type { Conversation } from "../domain/wire/conversation.ts"

/** Watches the steps of one session. Each method gives a reason if it sees a loop. */
export interface Watch {
  /** Judges a step that has not started. A reason blocks it and trips the circuit. */
  readonly check: (call: Call) => Effect.Effect<LoopReason | undefined>
  /** Atomically counts a step that is about to start, unless it would be one too many. */
  readonly start: (call: Call) => Effect.Effect<LoopReason | undefined>
  /** A step keeps its result, so a reason from here matters only to the manual controls. `check` stops the next. */
  readonly finish: (call: Call, result: CallResult) => Effect.Effect<Finding | undefined>
  /** Judges the conversation that a model call is about to send. A reason blocks that call. */
  readonly follow: (conversation: Conversation) => Effect.Effect<Finding | undefined>
  /** A person has spoken. */
  readonly restart: Effect.Effect<void>
}

/** Spots an agent that is going round in circles. */
export class Detector extends Context.Service<
  Detector,
  { readonly watch: (options: DetectorOptions, monotonicMillis: Effect.Effect<number>) => Effect.Effect<Watch> }
>()("breakwater/Detector") {}
