/** What the guard reports. Events hold names, figures and tags: never prompts, responses, arguments or error texts. */
import * as Schema from "effect/Schema"
import { outcomes } from "./firewall/policy/decision.ts"
import { ModelCallFacts } from "./modelCallFacts.ts"
import { Summary } from "./summary.ts"

const optionalText = Schema.optional(Schema.String)

const inSession = {
  /** Wall time, in milliseconds since 1970. */
  atMillis: Schema.Number,
  sessionId: Schema.String
}

const described = { name: optionalText, tool: optionalText, model: optionalText }

const ofStep = { ...inSession, ...described, stepId: Schema.Number }

/** What was added to the books. Steps nested in this one have their own events, so these figures can be summed. */
const cost = {
  chargedUsd: Schema.Number,
  tokens: Schema.Number,
  confirmed: Schema.Boolean,
  overran: Schema.Boolean
}

const modelCall = Schema.optional(ModelCallFacts)

const ended = { ...ofStep, ...cost, durationMillis: Schema.Number, modelCall }

/** What the guard tells its telemetry. No event holds a prompt, a response or an argument. */
export const GuardEvent = Schema.Union([
  Schema.TaggedStruct("SessionStarted", {
    ...inSession,
    name: optionalText,
    parentSessionId: optionalText,
    parentStepId: Schema.optional(Schema.Number)
  }),
  Schema.TaggedStruct("SessionFinished", {
    ...inSession,
    name: optionalText,
    outcome: Schema.Literals(["completed", "failed", "interrupted"]),
    /** The tag of the reason, if the guard ended it. */
    reason: optionalText,
    summary: Summary
  }),
  Schema.TaggedStruct("StepBlocked", { ...ofStep, reason: Schema.String, modelCall }),
  Schema.TaggedStruct("StepStarted", {
    ...ofStep,
    parentStepId: Schema.optional(Schema.Number),
    maxUsd: Schema.Number
  }),
  Schema.TaggedStruct("StepCompleted", ended),
  Schema.TaggedStruct("StepFailed", ended),
  /** With no `reason`, it was the caller that interrupted it. */
  Schema.TaggedStruct("StepInterrupted", { ...ended, reason: optionalText }),
  /** With no `stepId`, it was only a check. `shadowOutcome` is what a rule in shadow mode would have made of it. */
  Schema.TaggedStruct("PolicyDecided", {
    ...inSession,
    stepId: Schema.optional(Schema.Number),
    tool: Schema.String,
    outcome: Schema.Literals(outcomes),
    rule: Schema.String,
    receiptId: Schema.String,
    retryOf: optionalText,
    shadowOutcome: Schema.optional(Schema.Literals(outcomes)),
    shadowRule: optionalText
  }),
  /** A tool call waits for a person, or was blocked until one has approved it. */
  Schema.TaggedStruct("ApprovalRequested", { ...ofStep, approvalId: Schema.String, rule: Schema.String }),
  /** A manual control reported something that had already happened. */
  Schema.TaggedStruct("Recorded", { ...inSession, ...described, ...cost }),
  /** One more repeat will be stopped. `nudge` is the text for the model. */
  Schema.TaggedStruct("LoopWarning", {
    ...inSession,
    cycle: Schema.Array(Schema.String),
    loops: Schema.Number,
    staleSteps: Schema.Number,
    nudge: Schema.String
  }),
  Schema.TaggedStruct("CircuitOpened", { ...inSession, key: optionalText, trippedBy: Schema.String }),
  Schema.TaggedStruct("CircuitClosed", { ...inSession, key: optionalText }),
  /** Figures are in the limit's own unit, and in milliseconds for `duration`. */
  Schema.TaggedStruct("LimitAlert", {
    ...inSession,
    limit: Schema.Literals(["usd", "tokens", "modelCalls", "steps", "duration"]),
    used: Schema.Number,
    max: Schema.Number
  }),
  /** `onLimit` raised one of the session's limits. Figures are in the limit's own unit. */
  Schema.TaggedStruct("LimitRaised", {
    ...inSession,
    limit: Schema.Literals(["usd", "tokens", "modelCalls", "steps"]),
    from: Schema.Number,
    to: Schema.Number
  }),
  /** Shadow mode let something through. With no `stepId`, it was the session's deadline or a manual control. */
  Schema.TaggedStruct("WouldStop", {
    ...inSession,
    ...described,
    stepId: Schema.optional(Schema.Number),
    reason: Schema.String
  }),
  /** How many events the sink has missed since it was last told. */
  Schema.TaggedStruct("EventsDropped", { atMillis: Schema.Number, count: Schema.Number })
])

export type GuardEvent = typeof GuardEvent.Type
