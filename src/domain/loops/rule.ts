import type { LoopDetected, StagnationDetected, ToolRepetitionDetected } from "../reasons.ts"
import type { StoredReply } from "../wire/conversation.ts"
import type { LoopWarning } from "./warning.ts"

/** What a detector knows of a step before it runs. */
export interface WatchedCall {
  readonly name?: string | undefined
  readonly tool?: string | undefined
  readonly args?: unknown
  /** All the parameters of a guarded function. `args` holds only the part that policy rules can read. */
  readonly inputs?: unknown
  readonly model?: string | undefined
  /** The step declared that it polls, so the same result again is expected. */
  readonly polling?: boolean | undefined
  /** A model asked for this call, so the time before it was that model's thinking. */
  readonly byModel?: boolean | undefined
  /** The step declared a cost. */
  readonly isPaid?: boolean | undefined
  /** The step declared that its response is a model's message. */
  readonly speaks?: boolean | undefined
  /** The step belongs to a session nested inside the watched one. */
  readonly nested?: boolean
}

/** The result of a step. */
export interface CallResult {
  /** What the step returned, or the error that it failed with. */
  readonly value: unknown
  readonly failed: boolean
  /** What the model said, if this step has such a text. */
  readonly response: string | undefined
}

/** Why a detector stops a run. It must be an instance of one of these classes. */
export type LoopReason = LoopDetected | ToolRepetitionDetected | StagnationDetected

/** A loop, or a warning that one is near. */
export type LoopFinding = LoopReason | LoopWarning

/** Reads one reply of a model. Its methods are called for each event of a stream, and so are plain functions. */
export interface ReplyWatch {
  /** Gets the next text that the model generated. A reason cuts a stream off. */
  readonly read: (text: string) => LoopReason | undefined
  /** The reply is complete. `stored` is set if the provider may keep it for a later request. */
  readonly end: (stored: StoredReply | undefined) => void
}

/**
 * One way to detect a loop, with bounded state for one session. `check` judges a step before it runs. `started` and
 * `finished` record a step that does run, and `finished` returns a reason if the result is already over the limit.
 */
export interface Rule {
  readonly check: (call: WatchedCall) => LoopReason | undefined
  readonly started?: (call: WatchedCall) => void
  readonly finished?: (call: WatchedCall, result: CallResult) => LoopReason | undefined
}
