import * as Effect from "effect/Effect"
import type { Balance } from "../../domain/balance.ts"
import type { DetectorOptions } from "../../domain/options/session.ts"
import type { Reason } from "../../domain/reasons.ts"
import type { Summary } from "../../domain/summary.ts"
import type { Approvals } from "../../services/Approvals.ts"
import type { Audit } from "../../services/Audit.ts"
import type { Budget } from "../../services/Budget.ts"
import type { Breaker } from "../../services/Circuit.ts"
import type { Clock } from "../../services/Clock.ts"
import type { Watch } from "../../services/Detector.ts"
import type { KillSwitch } from "../../services/KillSwitch.ts"
import type { Policy } from "../../services/Policy.ts"
import type { Pricing } from "../../services/Pricing.ts"
import type { ProviderMemory } from "../../services/ProviderMemory.ts"
import type { Telemetry } from "../../services/Telemetry.ts"
import type { WaitQueue } from "../budget/waitQueue.ts"
import type { Cancellation } from "../cancellation.ts"
import type { WaitGroup } from "./WaitGroup.ts"

export type Count = keyof Pick<
  Summary,
  "blocked" | "started" | "completed" | "failed" | "interrupted" | "overruns" | "unpriced"
>

/** What the interpreter remembers of an open session. */
export interface SessionState {
  /** Also the id of its account. */
  readonly id: string
  readonly name: string | undefined
  /** This session, then its ancestors. A step answers to all of them. */
  readonly lineage: ReadonlyArray<SessionState>
  /** How many sessions and steps it is inside, itself included. */
  readonly depth: number

  readonly approvals: Approvals["Service"]
  readonly audit: Audit["Service"]
  readonly budget: Budget["Service"]
  readonly clock: Clock["Service"]
  readonly killSwitch: KillSwitch["Service"]
  readonly policy: Policy["Service"]
  readonly pricing: Pricing["Service"]
  readonly providerMemory: ProviderMemory["Service"]
  readonly telemetry: Telemetry["Service"]

  /** The agents and shared accounts that it spends from, its ancestors' included. */
  readonly named: ReadonlyArray<string>
  /** The innermost agent. */
  readonly agent: string | undefined
  /** The name on its receipts and in reports. A session that has no named account has neither. */
  readonly reportedAs: string | undefined
  /** One for each account: its own, its ancestors', and then the named ones. */
  readonly queues: ReadonlyArray<WaitQueue>
  readonly queueTimeoutMillis: number
  readonly allowanceNanoUsd: number | undefined
  readonly keepOutputLimit: boolean
  /** Set once spend of unknown cost was recorded under a money cap, which can then no longer be kept. */
  unknownCost?: Reason | undefined
  /** Its balances when its account was closed. */
  finalBalances?: ReadonlyArray<Balance>

  readonly breaker: Breaker
  readonly circuitKey: string | undefined
  /** False if it shares an ancestor's circuit, which a step must ask only once. */
  readonly ownsCircuit: boolean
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
  readonly durationMillis: number
  /** Cancels it because its deadline has passed. */
  readonly expire: () => void
  endedAtMillis?: number

  readonly counts: Record<Count, number>
  readonly alertAt: number
  /** The alerts and warnings that have been given, since each is given once. */
  reported?: Set<string>
  /** The steps that were interrupted when the session was cancelled. */
  interrupted?: { readonly firstStep: string | undefined; nanoUsd: number }
}

/** The session's own balance comes first. */
export const balancesOf = (session: SessionState): Effect.Effect<ReadonlyArray<Balance>> =>
  session.finalBalances ? Effect.succeed(session.finalBalances) : session.budget.balances(session.id)
