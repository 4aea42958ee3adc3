/** Adds up a run's events: what was spent on each model, and what was stopped. */
import type { GuardEvent } from "../../domain/events.ts"
import { toNanoUsd } from "../../domain/money.ts"
import type { Reason } from "../../domain/reasons.ts"

/** Calls that were stopped for the same cause. */
export interface Stopped {
  readonly reason: string
  readonly tool?: string | undefined
  readonly model?: string | undefined
  readonly rule?: string | undefined
  /** It was let through, because the run or the rule is in shadow mode. */
  readonly shadow: boolean
  count: number
  /** The latest of them, for a stop that does not come from the policy. */
  latest?: Reason
}

type Cause = Omit<Stopped, "count" | "latest">

export class RunTotals {
  readonly models = new Map<string | undefined, { calls: number; tokens: number; nanoUsd: number }>()
  readonly stops = new Map<string, Stopped>()
  toolCalls = 0
  /** No model call has completed since the last stop. */
  endsInStop = false
  /** The rule that decided each tool call that is still open. */
  private readonly rules = new Map<number | undefined, string>()

  addStop(reason: Reason): void {
    const model = reason._tag === "UnpricedModel" ? reason.model : undefined
    const detail = reason._tag === "UnboundedCost" ? reason.detail : ""
    this.count({ reason: reason._tag, model, shadow: false }, detail).latest = reason
    this.endsInStop = true
  }

  /** The session was cancelled, which the calls in flight may have shown already. */
  endWith(reason: Reason): void {
    if (![...this.stops.values()].some(({ latest }) => latest?._tag === reason._tag)) this.addStop(reason)
  }

  addEvent(event: GuardEvent): void {
    switch (event._tag) {
      case "PolicyDecided": {
        const { stepId, tool, shadowOutcome, shadowRule: rule } = event
        if (!this.rules.has(stepId)) this.toolCalls++
        this.rules.set(stepId, event.rule)
        const reason = shadowOutcome === "ask" ? "ApprovalRequired" : "PolicyDenied"
        return void (shadowOutcome && this.count({ reason, tool, rule, shadow: true }))
      }
      case "WouldStop":
        return void (isOfPolicy(event.reason) || this.count({ reason: event.reason, shadow: true }))
      case "StepBlocked": {
        const { stepId, reason, tool } = event
        if (isOfPolicy(reason)) this.count({ reason, tool, rule: this.rules.get(stepId), shadow: false })
        return void this.rules.delete(stepId)
      }
      case "StepCompleted":
      case "StepFailed":
      case "StepInterrupted":
        if (event.tool !== undefined) return void this.rules.delete(event.stepId)
        if (event._tag === "StepCompleted") this.endsInStop = false
        return this.charge(event, 1)
      case "Recorded":
        return this.charge(event, 0)
    }
  }

  private charge({ model, tokens, chargedUsd }: Extract<GuardEvent, { chargedUsd: number }>, calls: number): void {
    const sum = this.models.get(model) ?? { calls: 0, tokens: 0, nanoUsd: 0 }
    this.models.set(model, {
      calls: sum.calls + calls,
      tokens: sum.tokens + tokens,
      nanoUsd: sum.nanoUsd + toNanoUsd(chargedUsd)
    })
  }

  private count(cause: Cause, detail = ""): Stopped {
    const key = JSON.stringify(cause) + detail
    const stopped = this.stops.get(key) ?? { ...cause, count: 0 }
    this.stops.set(key, stopped)
    stopped.count++
    return stopped
  }
}

const isOfPolicy = (reason: string): boolean => reason === "PolicyDenied" || reason.startsWith("Approval")
