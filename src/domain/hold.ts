/** What goes with a request for a hold, and what comes of ending one. */
import { type Amount, nothing } from "./amount.ts"
import type { Verdict } from "./balance.ts"
import type { DecisionDraft } from "./log/receipt.ts"

/** These matter only for named accounts, which other processes can change between a step's quote and its request. */
export interface ReserveOptions {
  readonly model?: string | undefined
  /** The step was quoted under a money cap. If not, and one has been set since, the quote is outdated. */
  readonly capped: boolean
  /** The step was sized to the room in the budget. If it no longer fits, the quote is outdated. */
  readonly provisional: boolean
  /** The step can wait, so it lets the processes that have waited longer go first. */
  readonly patient: boolean
  /** For the signed log, in the same commit as the hold. */
  readonly receipt?: DecisionDraft | undefined
}

export const defaultReserveOptions: ReserveOptions = { capped: true, provisional: false, patient: false }

/** The accounts have changed since the step was quoted. It should be quoted again. */
export interface Outdated {
  readonly _tag: "Outdated"
}

export const outdated: Outdated = { _tag: "Outdated" }

/** What came of a charge. */
export interface Settlement extends Verdict {
  /** What the step's own account gained: the charge, less what the steps inside it were already charged. */
  readonly added: Amount
  /** The money that the step has cost, the steps inside it included. */
  readonly totalNanoUsd: number
}

export const nothingSettled: Settlement = { overrun: undefined, atFault: false, added: nothing, totalNanoUsd: 0 }
