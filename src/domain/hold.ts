/** What goes with a request for a hold, and what comes of ending one. */
import { type Amount, nothing } from "./amount.ts"
import type { ChargeVerdict } from "./balance.ts"
import type { DecisionDraft } from "./log/receipt.ts"

/**
 * Given only with named accounts, which other processes can change between a step's quote and its request. A Budget whose
 * accounts are all in this process may ignore them.
 */
export interface ReserveOptions {
  /** For reports. */
  readonly model?: string | undefined
  /** The step was quoted under a money cap. If not, and one has been set since, the quote is outdated. */
  readonly capped: boolean
  /** The step was sized to the room in the budget. If it no longer fits, the quote is outdated. */
  readonly provisional: boolean
  /** The step can wait, so it lets the processes that have waited longer go first. */
  readonly patient: boolean
  /** For the signed log, in the same commit as the hold. If the Budget does not write it, nothing does. */
  readonly receipt?: DecisionDraft | undefined
}

export const defaultReserveOptions: ReserveOptions = { capped: true, provisional: false, patient: false }

/** The accounts have changed since the step was quoted. The interpreter quotes it again, and asks at once. */
export interface Outdated {
  readonly _tag: "Outdated"
}

export const outdated: Outdated = { _tag: "Outdated" }

/** What came of a charge. */
export interface Settlement extends ChargeVerdict {
  /** The charge, less what the steps inside it were already charged, and less what the holds around it cover. */
  readonly added: Amount
  /** The money that the step has cost, the steps inside it included. */
  readonly totalNanoUsd: number
}

export const nothingSettled: Settlement = { overrun: undefined, atFault: false, added: nothing, totalNanoUsd: 0 }
