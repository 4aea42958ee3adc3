/** What a step is, what it may cost, and what it did cost. */
import type { Amount } from "./amount.ts"
import type { Kinds, ToolAnnotations } from "./firewall/policy/decision.ts"
import type { WatchedCall } from "./loops/rule.ts"
import { BudgetExceeded, type Reason } from "./reasons.ts"
import type { Charge } from "./tally.ts"
import { hasTokens, type Usage } from "./usage.ts"
import type { WorstCase } from "./worstCase.ts"

export interface Described extends WatchedCall {
  /** All of a function's parameters, where `args` leaves some out. Approvals and receipts are bound to these. */
  readonly allArgs?: unknown
  readonly kinds?: Kinds | undefined
  readonly annotations?: ToolAnnotations | undefined
  readonly parameters?: ReadonlyArray<string> | undefined
  readonly cwd?: string | undefined
  readonly retryOf?: string | undefined
}

export interface Quote {
  /** What is reserved. */
  readonly worst: Amount
  /** The part of it that starting uses up whatever happens next. */
  readonly certain: Amount
  /** What is charged if the real cost is never learnt. */
  readonly fallback: Bill
  /** What `worst` is made of. It is asked for only to explain a refusal. */
  readonly parts?: (() => WorstCase) | undefined
  /** It was sized to the room in the budget, and would be smaller in less. */
  readonly elastic?: boolean
  /** Set if it was made so small that its answer may be cut. This is what it would take if a limit were raised. */
  readonly wanted?: Amount | undefined
}

export interface Bill extends Charge {
  readonly model: string | undefined
  /** The model has no known price, and nothing else says what the step cost. */
  readonly unpriced: boolean
}

export const isSmaller = ({ worst }: Quote, { worst: before }: Quote): boolean =>
  worst.nanoUsd < before.nanoUsd || (worst.nanoUsd === before.nanoUsd && worst.tokens < before.tokens)

/** Adds what a step's worst case is made of to a refusal by its budget. */
export const explained = (reason: Reason, { parts }: Quote): Reason =>
  parts && reason._tag === "BudgetExceeded" ? new BudgetExceeded({ ...reason, worstCase: parts() }) : reason

export const labelOf = (call: Described): string | undefined => call.name ?? call.tool ?? call.model

/** The bill for a usage report whose cost is `nanoUsd`, or is unknown. Whatever the report leaves out comes from `fallback`. */
export const billOf = (usage: Usage, nanoUsd: number | undefined, fallback: Bill): Bill => {
  const model = usage.model ?? fallback.model
  const counted = hasTokens(usage)
  const uncountedTokens = nanoUsd === 0 ? 0 : fallback.amount.tokens
  return {
    amount: {
      steps: fallback.amount.steps,
      nanoUsd: nanoUsd ?? fallback.amount.nanoUsd,
      tokens: counted ? (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0) : uncountedTokens,
      modelCalls: counted || model !== undefined ? 1 : fallback.amount.modelCalls
    },
    confirmed: nanoUsd !== undefined,
    model,
    unpriced: nanoUsd === undefined && (counted ? model !== undefined : fallback.unpriced)
  }
}
