import * as Effect from "effect/Effect"
import type * as Semaphore from "effect/Semaphore"
import { type Amount, minus, most, nothing } from "../../domain/amount.ts"
import type { Balance } from "../../domain/balance.ts"
import type { DetectorOptions, LimitReached, OnLimit } from "../../domain/options/session.ts"
import type { Reason } from "../../domain/reasons.ts"
import type { Counts } from "../../domain/summary.ts"
import type { Breaker } from "../../services/Circuit.ts"
import type { Watch } from "../../services/Detector.ts"
import type { SessionServices } from "../../services/index.ts"
import type { WaitQueue } from "../budget/waitQueue.ts"
import type { Cancellation } from "../cancellation.ts"
import type { SessionHistory } from "./SessionHistory.ts"
import type { WaitGroup } from "./WaitGroup.ts"

/** What the interpreter remembers of an open session. */
export interface SessionState extends SessionServices {
  /** Also the id of its account. */
  readonly id: string
  readonly name: string | undefined
  readonly runId: string | undefined
  readonly history: SessionHistory
  /** This session, then its ancestors. A step answers to all of them. */
  readonly lineage: ReadonlyArray<SessionState>
  /** How many sessions and steps it is inside, itself included. */
  readonly depth: number

  /** The agents and shared accounts that it spends from, its ancestors' included. */
  readonly named: ReadonlyArray<string>
  /** The innermost agent. */
  readonly agent: string | undefined
  /** The name on its receipts and in reports. A session that has no named account has neither. */
  readonly reportedAs: string | undefined
  /** One for each account: its own, its ancestors', and then the named ones. */
  readonly queues: ReadonlyArray<WaitQueue>
  readonly queueTimeoutMillis: number
  /** Its own limits, with what is kept aside for its last step. */
  limits: Amount
  keptAside: Amount
  hasBegunLastStep?: boolean
  /** Its own limits and rules only report what they would have stopped. */
  readonly isShadow: boolean
  /** `declined` is the last question that was answered. */
  readonly onLimit:
    | { readonly handler: OnLimit; readonly turns: Semaphore.Semaphore; declined?: LimitReached }
    | undefined
  readonly allowanceNanoUsd: number | undefined
  readonly allowanceTokens: number | undefined
  readonly keepOutputLimit: boolean
  /** Set once spend of unknown cost was recorded under a money cap, which can then no longer be kept. */
  unknownCost?: Reason | undefined
  /** Its balances when its account was closed. */
  finalBalances?: ReadonlyArray<Balance>

  readonly breaker: Breaker
  readonly circuitKey: string | undefined
  /** False if it shares an ancestor's circuit, which a step must ask only once. */
  readonly ownsCircuit: boolean
  /** Its circuit was last seen open, or is shared with sessions that can open it. */
  mayBeOpen: boolean
  readonly watch: Watch
  readonly detector: DetectorOptions
  loopsDetected: number
  /** The detector's warning, until the model has been given it. */
  nudge?: string | undefined

  readonly cancellation: Cancellation
  /** Cancelled when the session begins to close. From then on no outermost step may start. */
  readonly closing: Cancellation
  /** Its steps, and the steps and bodies of the sessions inside it. */
  readonly inFlight: WaitGroup
  /** The steps that go on with nobody waiting for them, perhaps after it has closed. */
  readonly background: WaitGroup
  readonly startedAtMillis: number
  readonly deadlineMillis: number
  /** Acts on its deadline, once. */
  readonly expire: Effect.Effect<void>
  endedAtMillis?: number

  readonly counts: Counts
  readonly alertAt: number
  /** The alerts and warnings that have been given, since each is given once. */
  reported?: Set<string>
  /** The steps that were interrupted when the session was cancelled. */
  interrupted?: { readonly firstStep: string | undefined; nanoUsd: number }
}

/** Does something for a session, and then for each of its ancestors. */
export const forLineage = <E>(
  session: SessionState,
  each: (session: SessionState) => Effect.Effect<unknown, E>
): Effect.Effect<void, E> => {
  const parent = session.lineage[1]
  return parent ? Effect.flatMap(each(session), () => forLineage(parent, each)) : each(session)
}

/** The limits that its steps have now. */
export const limitsOf = ({ limits, keptAside }: Pick<SessionState, "limits" | "keptAside">): Amount =>
  most(nothing, minus(limits, keptAside))

/** The session's own balance comes first. The Budget does not know a shadow session's limits, so they are added here. */
export const balancesOf = (session: SessionState): Effect.Effect<ReadonlyArray<Balance>> => {
  const { finalBalances, lineage, budget, id } = session
  if (finalBalances) return Effect.succeed(finalBalances)
  if (!lineage.some(({ isShadow }) => isShadow)) return budget.balances(id)
  const withShadow = (balance: Balance, index: number) =>
    lineage[index]?.isShadow ? { ...balance, shadowLimits: limitsOf(lineage[index]) } : balance
  return Effect.map(budget.balances(id), (balances) => balances.map(withShadow))
}
