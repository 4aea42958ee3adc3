import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import type { ApprovalStatus } from "../../domain/approvals/request.ts"
import type { Balance } from "../../domain/balance.ts"
import type { CircuitPass } from "../../domain/circuit.ts"
import type { Decision } from "../../domain/firewall/policy/decision.ts"
import type { Positions } from "../../domain/firewall/policy/history.ts"
import type { Settlement } from "../../domain/hold.ts"
import { invalid } from "../../domain/options/validation.ts"
import type { Bill, Described, Quote } from "../../domain/quote.ts"
import type { Reason } from "../../domain/reasons.ts"
import { Cancellation } from "../cancellation.ts"
import { warnOfFault } from "../reporting/events.ts"
import { StepScope } from "../stepScope.ts"
import type { Plan } from "./Plan.ts"
import type { SessionState } from "./SessionState.ts"

/** The session that some code runs in, and the step around that code. */
export interface Current {
  readonly session: SessionState
  readonly step: Step | undefined
  /** The session whose last step this work is. */
  readonly lastStepOf?: SessionState | undefined
}

export interface Hold {
  readonly id: string
  readonly quote: Quote
  /** The accounts as they stood before the hold was placed. */
  readonly balances: ReadonlyArray<Balance>
  isOpen: boolean
}

let lastStepId = 0

/** One run of a step: its scope, how far it has come, and what its gates have learnt. */
export class Step<A = unknown, E = unknown> {
  readonly id = ++lastStepId
  readonly plan: Plan<A, E>
  readonly session: SessionState
  /** The nearest step around this one that was in flight when this one began. */
  readonly enclosing: Step | undefined
  readonly depth: number
  readonly lastStepOf: SessionState | undefined
  readonly cancellation: Cancellation
  readonly scope: StepScope
  call: Described

  /** Blocked: nothing was sent. Started: it may have happened. Completed: it did, and `exit` says how it went. */
  phase: "blocked" | "started" | "completed" = "blocked"
  exit: Exit.Exit<A, E> | undefined
  /** Why the guard stopped it short of completing. Set when its scope closes. */
  reason: Reason | undefined

  /** Why shadow mode would have stopped it. */
  shadowReason: Reason | undefined

  decision: Decision | undefined
  /** Where it stands in the session's history, if the policy remembers it. */
  remembered: Positions | undefined
  /** What a person said of the call. */
  answer: (Extract<ApprovalStatus, { id: string }> & { readonly binding: string }) | undefined
  hold: Hold | undefined
  bill: Bill | undefined
  settlement: Settlement | undefined
  hasWaited = false
  isInBackground = false
  /** The passes with which it probes half-open circuits. */
  probes: Map<SessionState, CircuitPass> | undefined
  startedAtMillis: number | undefined
  /** Telemetry has been told of a model call inside it. */
  wrapsModelCall = false
  /** Set if its result led to a warning for the model. */
  nudge: string | undefined
  /** The id for its next decision's receipt, and the ids of the receipts that asked about it and that allowed it. */
  receiptId: string | undefined
  askedIn: string | undefined
  allowedIn: string | undefined
  /** A reason for blocking it that already has a receipt. */
  recordedReason: Reason | undefined
  /** Reports of what its end caused, such as a circuit opening. They follow its own last event. */
  readonly consequences: Array<Effect.Effect<void>> = []

  constructor(current: Current, plan: Plan<A, E>) {
    this.plan = plan
    this.call = plan.call
    this.session = current.session
    this.enclosing = inFlight(current.step)
    this.lastStepOf = current.lastStepOf ?? current.step?.lastStepOf
    this.depth = depthInside(current)
    this.cancellation = new Cancellation(cancellationAt(current))
    this.scope = new StepScope(this.cancellation, (defect) =>
      warnOfFault(this.session, "A service failed while a step was ending.", defect)
    )
  }

  /** Until the Budget has answered, this is the worst case. */
  get chargedNanoUsd(): number {
    return this.settlement?.totalNanoUsd ?? this.hold?.quote.fallback.amount.nanoUsd ?? 0
  }

  complete(exit: Exit.Exit<A, E>): void {
    this.phase = "completed"
    this.exit = exit
  }

  /** Its session and its ancestors stop waiting for a started step. Their accounts stay open until it has ended. */
  moveToBackground(): void {
    if (this.isInBackground || !this.hold?.isOpen) return
    this.isInBackground = true
    for (const { background, inFlight: foreground } of this.session.lineage) {
      background.enter()
      foreground.leave()
    }
  }

  /** A cancellation's reason outranks a gate's, which may be only a consequence of it. */
  close(exit: Exit.Exit<unknown, Reason>): Effect.Effect<void> {
    if (this.phase !== "completed")
      this.reason = this.cancellation.reason ?? Option.getOrUndefined(Exit.findErrorOption(exit))
    return this.scope.close()
  }

  acquireRelease<Resource, Failure>(
    acquire: Effect.Effect<Resource, Failure>,
    release: (resource: Resource) => Effect.Effect<unknown>
  ): Effect.Effect<void, Failure> {
    const register = (resource: Resource) => this.scope.addFinalizer(() => release(resource))
    return Effect.uninterruptible(Effect.flatMap(acquire, register))
  }
}

/** `step`, or the nearest step around it that is still in flight. One that has ended cannot cover new spend. */
export const inFlight = (step: Step | undefined): Step | undefined =>
  step && (step.hold?.isOpen ? step : inFlight(step.enclosing))

/** Work that a completed step left behind is no longer that step's, but what a cancelled one left behind is cancelled. */
export const cancellationAt = ({ session, step }: Current): Cancellation => {
  const outer = step?.cancellation.reason ? step : inFlight(step)
  return outer?.session === session ? outer.cancellation : session.cancellation
}

/**
 * Where work belongs that is given to an open session. A caller that is already inside that session stays where it is, so
 * an outer session is no way around a nested one's limits, or around the step that the caller is in.
 */
export const currentFor = (own: Current, caller: Current | undefined): Current => {
  const isInside = caller?.session.lineage.includes(own.session)
  return caller && isInside && (caller.session === own.session || !caller.session.cancellation.reason) ? caller : own
}

/** Whether no step of `session`, or of a session inside it, is around this one. */
export const isOutermostIn = (step: Step, session: SessionState): boolean =>
  !step.enclosing?.session.lineage.includes(session)

const MAX_DEPTH = 200

export const depthInside = (current: Current | undefined): number => {
  const depth = Math.max(current?.session.depth ?? 0, inFlight(current?.step)?.depth ?? 0) + 1
  if (depth > MAX_DEPTH) throw invalid("nesting", `sessions and steps can be at most ${MAX_DEPTH} deep`)
  return depth
}

/** How a step that started has ended. */
export const outcomeOf = ({ exit }: Step) => (!exit ? "interrupted" : Exit.isSuccess(exit) ? "completed" : "failed")
