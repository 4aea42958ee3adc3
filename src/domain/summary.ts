import * as Schema from "effect/Schema"
import { toUsd } from "./money.ts"
import type { Tally } from "./tally.ts"

/** A session's figures so far. Its nested sessions and nested steps are included. */
export const Summary = Schema.Struct({
  /** Steps that never started. */
  blocked: Schema.Number,
  /** Steps that started: those that completed, failed or were interrupted, and those still in flight. */
  started: Schema.Number,
  completed: Schema.Number,
  failed: Schema.Number,
  interrupted: Schema.Number,
  /** Charges that went past a limit. */
  overruns: Schema.Number,
  /** Charges for a model with no known price. If there are any, `spentUsd` may be too low. */
  unpriced: Schema.Number,
  spentUsd: Schema.Number,
  /** Reserved for steps in flight. */
  heldUsd: Schema.Number,
  /** The part of `spentUsd` that is worst cases, charged because the real cost was never learnt. */
  unconfirmedUsd: Schema.Number,
  tokens: Schema.Number,
  modelCalls: Schema.Number,
  /** What counts toward `limits.steps`. */
  steps: Schema.Number,
  elapsedMillis: Schema.Number
})

export type Summary = typeof Summary.Type

export const noCounts = { blocked: 0, started: 0, completed: 0, failed: 0, interrupted: 0, overruns: 0, unpriced: 0 }

export type Counts = typeof noCounts

export const summarize = (
  counts: Counts,
  { committed, spent, confirmedNanoUsd }: Tally,
  elapsedMillis: number
): Summary => ({
  ...counts,
  spentUsd: toUsd(spent.nanoUsd),
  heldUsd: toUsd(committed.nanoUsd - spent.nanoUsd),
  unconfirmedUsd: toUsd(spent.nanoUsd - confirmedNanoUsd),
  tokens: spent.tokens,
  modelCalls: spent.modelCalls,
  steps: spent.steps,
  elapsedMillis: Math.round(elapsedMillis)
})
