import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { most, nothing } from "./amount.ts"
import { asEnforced, type Balance, roomWithin } from "./balance.ts"
import { toUsd } from "./money.ts"
import { empty } from "./tally.ts"

const Left = Schema.NullOr(Schema.Number)
const noLimits = { usd: null, tokens: null, modelCalls: null, steps: null, durationMillis: null }

/** A session's figures so far. Its nested sessions and nested steps are included. */
export const Summary = Schema.Struct({
  /** Steps that never started. A step that its caller cancels while it waits is neither blocked nor started. */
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
  /** What shadow mode would have stopped. A gateway also takes the summaries of clients that do not send this. */
  wouldStop: Schema.Number.pipe(Schema.withDecodingDefaultKey(Effect.succeed(0))),
  spentUsd: Schema.Number,
  /** Reserved for steps in flight. */
  heldUsd: Schema.Number,
  /** The part of `spentUsd` that is worst cases, charged because the real cost was never learnt. */
  unconfirmedUsd: Schema.Number,
  tokens: Schema.Number,
  modelCalls: Schema.Number,
  /** What counts toward `limits.steps`. */
  steps: Schema.Number,
  elapsedMillis: Schema.Number,
  /**
   * What is left of the tightest limit of each kind, among the session, its ancestors and its accounts. `null` is no
   * limit. Holds are not subtracted, but what is kept aside for a last step is.
   */
  left: Schema.Struct({ usd: Left, tokens: Left, modelCalls: Left, steps: Left, durationMillis: Left }).pipe(
    Schema.withDecodingDefaultKey(Effect.succeed(noLimits))
  )
})

export type Summary = typeof Summary.Type

export const noCounts = {
  blocked: 0,
  started: 0,
  completed: 0,
  failed: 0,
  interrupted: 0,
  overruns: 0,
  unpriced: 0,
  wouldStop: 0
}

export type Counts = typeof noCounts

const orNull = (figure: number) => (figure === Infinity ? null : figure)

/** `balances` has the session's own first. */
export const summarize = (
  counts: Counts,
  balances: ReadonlyArray<Balance>,
  elapsedMillis: number,
  leftMillis: number
): Summary => {
  const { committed, spent, confirmedNanoUsd } = balances[0]?.tally ?? empty
  const left = most(nothing, roomWithin(balances.map(asEnforced)).left)
  return {
    ...counts,
    spentUsd: toUsd(spent.nanoUsd),
    heldUsd: toUsd(committed.nanoUsd - spent.nanoUsd),
    unconfirmedUsd: toUsd(spent.nanoUsd - confirmedNanoUsd),
    tokens: spent.tokens,
    modelCalls: spent.modelCalls,
    steps: spent.steps,
    elapsedMillis: Math.round(elapsedMillis),
    left: {
      usd: orNull(toUsd(left.nanoUsd)),
      tokens: orNull(left.tokens),
      modelCalls: orNull(left.modelCalls),
      steps: orNull(left.steps),
      durationMillis: orNull(Math.max(0, Math.round(leftMillis)))
    }
  }
}
