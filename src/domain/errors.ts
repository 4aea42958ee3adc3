/** The three ways in which the guard stops a step. Which one you get says how far the step had come. */
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { formatUsd } from "./money.ts"
import { Reason } from "./reasons.ts"
import { inQuotes, showMessage } from "./util/text.ts"

const fields = {
  /** The step's name, or else its tool's. */
  step: Schema.optional(Schema.String),
  reason: Reason
}

const subject = (step: string | undefined): string => (step === undefined ? "The work" : `Step ${inQuotes(step)}`)

/** The step never started. Nothing was sent and nothing was charged. */
export class StepBlocked extends Schema.TaggedError<StepBlocked>()("StepBlocked", {
  ...fields,
  /** The step was inside another, which had started and may have taken effect. */
  nested: Schema.optional(Schema.Boolean)
}) {
  override get message(): string {
    const where = this.nested ? ", inside a step that had started" : ""
    return `${subject(this.step)} was blocked before it started${where}. ${this.reason.message}`
  }
}

/** The step started and was cut off. Its effect on the outside world is unknown. */
export class StepInterrupted extends Schema.TaggedError<StepInterrupted>()("StepInterrupted", {
  ...fields,
  chargedUsd: Schema.Number
}) {
  override get message(): string {
    const charge = this.chargedUsd > 0 ? `, so ${formatUsd(this.chargedUsd)} was charged` : ""
    return `${subject(this.step)} was cut off after it started and may have taken effect${charge}. ${this.reason.message}`
  }
}

/** The step completed, and went past a limit. What it returned is paid for, and is kept in `value`. */
export class StepOverran extends Schema.TaggedError<StepOverran>()("StepOverran", {
  ...fields,
  value: Schema.Redacted(Schema.Unknown)
}) {
  override get message(): string {
    return `${subject(this.step)} completed, but ran into a limit. ${this.reason.message}`
  }
}

/** Any stop by the guard. */
export type Stop = StepBlocked | StepInterrupted | StepOverran

const stops = [StepBlocked, StepInterrupted, StepOverran]
for (const stop of stops) {
  showMessage(stop)
  // Libraries add context by assigning to an error's message. Without a setter, the assignment would throw in place of the stop.
  Object.defineProperty(stop.prototype, "message", {
    set(this: Stop, value: string) {
      Object.defineProperty(this, "message", { value, writable: true, configurable: true })
    }
  })
}

export const isStop = (error: unknown): error is Stop =>
  Predicate.isObject(error) && stops.some((stop) => error instanceof stop)
