import type { LoopDetected, StagnationDetected, ToolRepetitionDetected } from "../reasons.ts"
import type { LoopWarning } from "./warning.ts"

/** What a detector knows of a step before it runs. */
export interface Call {
  readonly name?: string | undefined
  readonly tool?: string | undefined
  readonly args?: unknown
  /** All that a guarded function was given, where `args` has only what rules can read. */
  readonly inputs?: unknown
  readonly model?: string | undefined
  readonly polling?: boolean | undefined
  /** Its response was declared to be what a model said. */
  readonly speaks?: boolean | undefined
  /** It belongs to a session inside the one that is watched. */
  readonly nested?: boolean
}

/** What came of a step. */
export interface CallResult {
  /** What it returned, or what it failed with. */
  readonly value: unknown
  readonly failed: boolean
  /** What the model said, if this step has such a text. */
  readonly response: string | undefined
}

export type LoopReason = LoopDetected | ToolRepetitionDetected | StagnationDetected

export type Finding = LoopReason | LoopWarning

/**
 * One way of spotting a loop, with the bounded memory it needs for one session. `check` judges a step that has not
 * run. The other two learn from one that has, and `finished` gives a reason if its result was already one too many.
 */
export interface Rule {
  readonly check: (call: Call) => LoopReason | undefined
  readonly started?: (call: Call) => void
  readonly finished?: (call: Call, result: CallResult) => LoopReason | undefined
}
