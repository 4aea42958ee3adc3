/** What the interpreter remembers of a running session and of a running step. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Fiber from "effect/Fiber"
import type { ApprovalStatus } from "../domain/approvals/request.ts"
import type { Balance } from "../domain/balance.ts"
import type { Pass } from "../domain/circuit.ts"
import type { Decision } from "../domain/firewall/policy/decision.ts"
import type { Account, Hold } from "../domain/ledger.ts"
import type { DetectorOptions } from "../domain/options/session.ts"
import { invalid } from "../domain/options/validation.ts"
import type { Described, Quote } from "../domain/quote.ts"
import type { Reason } from "../domain/reasons.ts"
import type { Roster } from "../domain/roster.ts"
import type { Summary } from "../domain/summary.ts"
import type { Approvals } from "../services/Approvals.ts"
import type { Audit } from "../services/Audit.ts"
import type { Budget } from "../services/Budget.ts"
import type { Breaker } from "../services/Circuit.ts"
import type { Clock } from "../services/Clock.ts"
import type { Watch } from "../services/Detector.ts"
import type { KillSwitch } from "../services/KillSwitch.ts"
import type { Policy } from "../services/Policy.ts"
import type { PriceQuery, Pricing } from "../services/Pricing.ts"
import type { Telemetry } from "../services/Telemetry.ts"
import { Lifetime, type Restore } from "./lifetime.ts"
import type { Line } from "./line.ts"
import type { Plan } from "./plan.ts"

export type Count = keyof Pick<
  Summary,
  "blocked" | "started" | "completed" | "failed" | "interrupted" | "overruns" | "unpriced"
>

/** An account that a step must fit in, and this process's line for it. */
export interface Purse {
  readonly account: Balance
  readonly line: Line
  /** A named account has none, and each step brings its session's. */
  readonly queueTimeoutMillis?: number
}

export interface SessionState extends Purse {
  readonly id: string
  readonly name: string | undefined
  /** This session, then its ancestors. A step answers to all of them. */
  lineage: ReadonlyArray<SessionState>
  /** The lineage, then the named accounts. */
  purses: ReadonlyArray<Purse>
  /** Those of the lineage whose circuit a step asks. Of several that share one, that is the outermost. */
  circuitKeepers: ReadonlyArray<SessionState>
  /** How many sessions and steps it is inside, itself included. */
  readonly depth: number
  readonly approvals: Approvals["Service"]
  readonly audit: Audit["Service"]
  readonly budget: Budget["Service"]
  readonly killSwitch: KillSwitch["Service"]
  readonly clock: Clock["Service"]
  readonly policy: Policy["Service"]
  readonly pricing: Pricing["Service"]
  readonly telemetry: Telemetry["Service"]
  readonly account: Account
  readonly queueTimeoutMillis: number
  readonly allowanceNanoUsd: number | undefined
  readonly circuitKey: string | undefined
  readonly breaker: Breaker
  readonly watch: Watch
  readonly detector: DetectorOptions
  /** The warning that the model has yet to be given. */
  nudge: string | undefined
  readonly lifetime: Lifetime
  readonly startedAtMillis: number
  readonly durationMillis: number
  /** Sleeps until the deadline. */
  timer: Fiber.Fiber<void> | undefined
  /** When the body ended. Steps that had started may still be finishing. */
  endedAtMillis: number | undefined
  /** Set once spend of unknown cost was recorded under a money cap, which can then no longer be vouched for. */
  unknownCost: Reason | undefined
  readonly counts: Record<Count, number>
  readonly alertAt: number
  /** The alerts and warnings that have been given, since each is given once. */
  said: Set<string> | undefined
  /** The steps that wait for a person. They cannot start once the body has ended. */
  parked: Roster<Lifetime> | undefined
  /** The steps that were cut off when the session was. */
  cutOff: { readonly firstStep: string | undefined; nanoUsd: number } | undefined
}

let lastStepId = 0

/** A class, since V8 would move the objects of a literal to the old heap once many of them had been in flight. */
export class Step<A = unknown, E = unknown> {
  readonly id = ++lastStepId
  readonly plan: Plan<A, E>
  /** Puts back the caller's interruptibility, for a wait. */
  readonly restore: Restore
  call: Described
  readonly session: SessionState
  /** The step around this one that was in flight when this one began. */
  readonly enclosing: Step | undefined
  readonly depth: number
  readonly lifetime: Lifetime

  /** What it has taken so far, and must give back. */
  passes: HeldPass | undefined
  reserved: { readonly quote: Quote; readonly hold: Hold } | undefined
  /** It stood in a line for its hold. */
  waited = false
  startedAtMillis: number | undefined
  /** The sessions whose circuit tripped while it ran. */
  staleTo: Array<SessionState> | undefined
  /** Set if its result led to a warning. */
  nudge: string | undefined

  /** The policy's, for a tool call. */
  decision: Decision | undefined
  /** What a person has said of the call. */
  answer: (Extract<ApprovalStatus, { id: string }> & { readonly binding: string }) | undefined
  /** The id of its next decision's receipt, and those of the receipts that asked about it and that allowed it. */
  receiptId: string | undefined
  askedIn: string | undefined
  allowedIn: string | undefined

  constructor(position: Position, plan: Plan<A, E>, restore: Restore) {
    this.plan = plan
    this.restore = restore
    this.call = plan.call
    this.session = position.session
    this.enclosing = inFlight(position.step)
    this.depth = depthInside(position)
    this.lifetime = new Lifetime(position.session.lifetime, position.step?.lifetime)
  }
}

interface HeldPass {
  readonly session: SessionState
  readonly pass: Pass
  readonly next: HeldPass | undefined
}

/** Where a piece of work stands: in which session, and in which step. */
export interface Position {
  readonly session: SessionState
  readonly step: Step | undefined
}

/** Being inside a session. Only `Guard.session` provides it, so a step outside any session is a type error. */
export class Session extends Context.Service<Session, Position>()("breakwater/Session") {}

const MAX_DEPTH = 200

export const depthInside = (position: Position | undefined): number => {
  const depth = Math.max(position?.session.depth ?? 0, inFlight(position?.step)?.depth ?? 0) + 1
  if (depth > MAX_DEPTH) throw invalid("nesting", `sessions and steps can be at most ${MAX_DEPTH} deep`)
  return depth
}

/** `step` or the nearest step around it that is still in flight. One that has ended cannot cover new spend. */
export const inFlight = (step: Step | undefined): Step | undefined =>
  step && (step.reserved?.hold.open ? step : inFlight(step.enclosing))

export const isCut = ({ session, step }: Position): boolean =>
  (step?.lifetime.reason ?? session.lifetime.reason) !== undefined

/** Whether the session or step around some work is over, so that its body may no longer be waiting for that work. */
export const isAbandoned = (position: Position): boolean =>
  position.session.endedAtMillis !== undefined || isCut(position)

/** Whether no step of `session`, or of a session inside it, is around this one. */
export const isOutermostIn = (step: Step, session: SessionState): boolean =>
  !step.enclosing?.session.lineage.includes(session)

export const isNamed = ({ account }: Purse): boolean => account.name !== undefined

export const hasMoneyCap = (session: SessionState): boolean =>
  session.purses.some(({ account }) => account.limits.nanoUsd !== Infinity)

export type Pricer = Pick<SessionState, "clock" | "pricing">

export const priceOf = ({ clock, pricing }: Pricer, query: Omit<PriceQuery, "atMillis">) =>
  Effect.flatMap(clock.wallMillis, (atMillis) => pricing.priceOf({ ...query, atMillis }))

export const labelOf = (call: Described): string | undefined => call.name ?? call.tool ?? call.model
