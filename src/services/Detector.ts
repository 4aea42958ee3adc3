import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { CallResult, LoopFinding, LoopReason, ReplyWatch, WatchedCall } from "../domain/loops/rule.ts"
import type { DetectorOptions } from "../domain/options/session.ts"
import type { Conversation } from "../domain/wire/conversation.ts"

/**
 * Watches the steps of one session, and of the sessions inside it. Each method gives `undefined` unless it sees a loop.
 *
 * A step that runs meets `check`, `start` and `finish` in that order, and the steps in flight can interleave. A step that
 * the manual controls record meets only `start` and `finish`. Arguments and results are the caller's own values. They can
 * be anything, cycles included, and must not be changed.
 */
export interface Watch {
  /**
   * Judges a step before it waits for a person or for money, and again if it did wait. It may never start, so this must
   * count nothing. A reason blocks it and trips the circuit.
   */
  readonly check: (call: WatchedCall) => Effect.Effect<LoopReason | undefined>
  /** Judges and counts a step that is about to start, atomically. A reason blocks it as above, and it is not counted. */
  readonly start: (call: WatchedCall) => Effect.Effect<LoopReason | undefined>
  /**
   * Gets the result of a step that succeeded or failed. It is not called for one that was interrupted, or that was in
   * flight when a loop was found. A warning is passed on to the model. The step keeps its result, so a reason from here
   * matters only to the manual controls: to stop a run, give the reason from the next `check` or `start`.
   */
  readonly finish: (call: WatchedCall, result: CallResult) => Effect.Effect<LoopFinding | undefined>
  /** Judges the conversation that a model call is about to send, after `restart` if a person spoke last. A reason blocks that call. */
  readonly follow: (conversation: Conversation) => Effect.Effect<LoopFinding | undefined>
  /** Reads the reply to a conversation that `follow` was given. A detector that needs no replies leaves it out. */
  readonly reply?: (conversation: Conversation) => ReplyWatch | undefined
  /** Run when a person has spoken, after which a repeat may be what they asked for. */
  readonly restart: Effect.Effect<void>
}

/**
 * Spots an agent that is going round in circles, by rules of its own choosing. `detectorContract` checks an implementation.
 *
 * A method does nothing until its Effect is run. The manual controls work only if none suspends. If one dies before a step
 * starts, the step does not run, and its caller gets the defect. If `finish` dies after a step, that is logged. If one
 * hangs, the step waits until it is cancelled, as by a deadline or a kill, and for one second more at most.
 */
export class Detector extends Context.Service<
  Detector,
  {
    /** Called as a session opens. `options` is its `detector` option, which a detector with other rules may ignore. */
    readonly watch: (options: DetectorOptions, monotonicMillis: Effect.Effect<number>) => Effect.Effect<Watch>
  }
>()("breakwater/Detector") {}
