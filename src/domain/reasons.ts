/** Why a step was stopped. Each reason has the figures behind it, and a message that says what to do next. */
import * as Schema from "effect/Schema"
import { describe } from "./loops/warning.ts"
import { formatFigure, formatMillis, inQuotes, shellWord, showMessage } from "./util/text.ts"
import { explainWorstCase, formatRounded, WorstCase } from "./worstCase.ts"

const BudgetLimit = Schema.Literals(["usd", "tokens", "modelCalls"])

const owner = {
  /** The agent or shared account whose budget it is. Absent for a session's own limit. */
  account: Schema.optional(Schema.String),
  /** For one of that budget's further limits, its window, such as `day` or `5 minutes`. */
  per: Schema.optional(Schema.String),
  /** When that window turns. */
  renewsAtMillis: Schema.optional(Schema.Number)
}

interface OfLimit {
  readonly limit: typeof BudgetLimit.Type
  readonly max: number
  readonly account?: string | undefined
  readonly per?: string | undefined
  readonly renewsAtMillis?: number | undefined
}

const theLimit = ({ limit, max, account, per }: OfLimit): string =>
  `${account === undefined ? "limit" : `${inQuotes(account)} budget`} of ${formatFigure(limit, max)}${per ? ` per ${per}` : ""}`

const flags = { usd: "--usd", tokens: "--tokens", modelCalls: "--model-calls" }

const raiseIt = ({ limit, account, per, renewsAtMillis }: OfLimit): string => {
  if (account === undefined) return `Raise limits.${limit}`
  const wait = renewsAtMillis === undefined ? "" : `Wait until ${new Date(renewsAtMillis).toISOString()}, or `
  // A further limit is set with all the others, so a command for it alone would lift them.
  if (per) return wait ? `${wait}raise that limit` : "Raise that limit"
  return `${wait ? `${wait}run` : "Run"} \`breakwater budget set ${shellWord(account)} ${flags[limit]} N\``
}

/** What is spent plus what the step needs is more than a limit. Figures are in the limit's own unit. */
export class BudgetExceeded extends Schema.TaggedError<BudgetExceeded>()("BudgetExceeded", {
  limit: BudgetLimit,
  max: Schema.Number,
  /** Before this step. */
  spent: Schema.Number,
  /** The step's worst case if it was blocked, and its real cost if it overran. */
  needed: Schema.Number,
  /** What a blocked step's worst case is made of. */
  worstCase: Schema.optional(WorstCase),
  /** Set if the guard wrote an output limit into a model call, and the answer was cut at it. */
  cutAtTokens: Schema.optional(Schema.Number),
  /** That output limit was low because the model's own maximum is unknown. */
  unknownMaximum: Schema.optional(Schema.Boolean),
  ...owner
}) {
  override get message(): string {
    const { limit, worstCase } = this
    if (this.cutAtTokens !== undefined) {
      const remedy = this.unknownMaximum
        ? "Give the model's price a maxOutputTokens, or set an output limit in the request"
        : `${raiseIt(this)}, or set your own output limit and give the session keepOutputLimit: true`
      return `Its answer was cut at ${this.cutAtTokens} tokens, the output limit that the guard set to keep the ${theLimit(this)}. ${remedy}.`
    }
    const spent = formatFigure(limit, this.spent)
    if (this.spent >= this.max || this.needed === 0)
      return `The ${theLimit(this)} is used up, with ${spent} spent. ${raiseIt(this)} if the work needs more.`

    const left = formatRounded(limit, this.max - this.spent, Math.floor)
    const explained = worstCase && limit !== "modelCalls" ? explainWorstCase(worstCase, limit) : undefined
    if (!explained)
      return `${formatFigure(limit, this.needed)} on top of the ${spent} spent is over the ${theLimit(this)}, which had ${left} left. ${raiseIt(this)} if the work needs more.`
    const needed = formatRounded(limit, this.needed, Math.ceil)
    return `It could ${limit === "usd" ? "cost" : "use"} ${needed}, and the ${theLimit(this)} has ${left} left. ${explained.parts} ${raiseIt(this)}, or ${explained.remedy}.`
  }
}

/** The step would fit, but steps in flight hold what it needs and it cannot wait for them any longer. */
export class BudgetContended extends Schema.TaggedError<BudgetContended>()("BudgetContended", {
  limit: BudgetLimit,
  max: Schema.Number,
  spent: Schema.Number,
  held: Schema.Number,
  needed: Schema.Number,
  /** How long the queue stood still. Absent if the step was not allowed to wait. */
  stalledMillis: Schema.optional(Schema.Number),
  ...owner
}) {
  /** The message without its advice. */
  get figures(): string {
    return `Steps in flight hold ${formatFigure(this.limit, this.held)} of the ${theLimit(this)}, which leaves too little.`
  }

  override get message(): string {
    const advice =
      this.stalledMillis === undefined
        ? "A manual check, or a step inside one that has a hold, cannot wait for them. Run fewer at once, or declare no cost on the outer step."
        : `None has ended for ${formatMillis(this.stalledMillis)}. Try again later, give those steps a timeout, or raise queueTimeout.`
    return `${this.figures} ${advice}`
  }
}

/** A money cap applies, and the model has no known price. */
export class UnpricedModel extends Schema.TaggedError<UnpricedModel>()("UnpricedModel", { model: Schema.String }) {
  override get message(): string {
    const set = `\`breakwater prices set ${shellWord(this.model)} --input N --output N\``
    const option = `prices: { ${inQuotes(this.model)}: { inputPerMillion, outputPerMillion } }`
    return `The model ${inQuotes(this.model)} has no known price, so the dollar limit cannot be kept. Run \`breakwater prices update\` to fetch the latest list, or give its dollars per million tokens: with ${set}, or in code with the option ${option}. For a local model, give its address { free: true } in the option hosts.`
  }
}

/** A limit on dollars or tokens applies, and nothing says how much the step can cost. */
export class UnboundedCost extends Schema.TaggedError<UnboundedCost>()("UnboundedCost", {
  /** What is unknown, and the option that settles it. */
  detail: Schema.String,
  /** The limit that cannot be kept. By default, the one on dollars. */
  limit: Schema.optional(Schema.Literal("tokens"))
}) {
  override get message(): string {
    return `Its cost has no upper bound, so the ${this.limit ? "token" : "dollar"} limit cannot be kept. ${this.detail}`
  }
}

/** The session's deadline, or a step's own time limit, has passed. */
export class DurationLimitExceeded extends Schema.TaggedError<DurationLimitExceeded>()("DurationLimitExceeded", {
  scope: Schema.Literals(["session", "step"]),
  maxMillis: Schema.Number
}) {
  override get message(): string {
    const option = this.scope === "session" ? "limits.duration" : "the step's timeout"
    return `The ${this.scope}'s time limit of ${formatMillis(this.maxMillis)} is used up. Raise ${option} if the work needs longer.`
  }
}

/** The session has taken all the steps it may. */
export class StepLimitExceeded extends Schema.TaggedError<StepLimitExceeded>()("StepLimitExceeded", {
  max: Schema.Number
}) {
  override get message(): string {
    return `The session's limit of ${this.max} ${this.max === 1 ? "step" : "steps"} is used up. Raise limits.steps if the work needs more.`
  }
}

/** The run brings nothing new. With no `staleSteps`, it is step names that keep coming round, under `maxLoops`. */
export class LoopDetected extends Schema.TaggedError<LoopDetected>()("LoopDetected", {
  cycle: Schema.Array(Schema.String),
  loops: Schema.Number,
  staleSteps: Schema.optional(Schema.Number),
  /** It is one reply that repeats a piece of text. */
  inReply: Schema.optional(Schema.Boolean)
}) {
  override get message(): string {
    const { cycle, loops, staleSteps } = this
    if (this.inReply)
      return `The reply repeated one piece of text ${loops} times, so it was cut off. Try the call again.`
    if (staleSteps !== undefined)
      return `${describe({ cycle, loops, staleSteps })} Try another approach${cycle.length > 0 ? ", or list a tool that polls in detector.polling" : ""}.`
    return `The cycle ${this.cycle.map(inQuotes).join(" → ")} has already run ${this.loops} times in a row. Try another approach, or raise detector.maxLoops.`
  }
}

/** One tool keeps being called, with no other tool in between. */
export class ToolRepetitionDetected extends Schema.TaggedError<ToolRepetitionDetected>()("ToolRepetitionDetected", {
  tool: Schema.String,
  repetitions: Schema.Number
}) {
  override get message(): string {
    return `The tool ${inQuotes(this.tool)} has already been called ${this.repetitions} times in a row. Try another tool, or raise detector.maxToolRepetitions.`
  }
}

/** The agent keeps saying nearly the same thing. */
export class StagnationDetected extends Schema.TaggedError<StagnationDetected>()("StagnationDetected", {
  responses: Schema.Number,
  /** Between the last two, from 0 to 1. */
  similarity: Schema.Number
}) {
  override get message(): string {
    return `The last ${this.responses} responses were nearly the same (${Math.round(this.similarity * 100)}% alike). Change the prompt, or raise detector.maxStagnationSteps.`
  }
}

/** The circuit tripped, and is cooling down or waiting for its one probe. */
export class CircuitOpen extends Schema.TaggedError<CircuitOpen>()("CircuitOpen", {
  /** The tag of the reason that tripped it, or `ConsecutiveFailures`. */
  trippedBy: Schema.String,
  /** Zero while a probe is in flight. */
  retryAfterMillis: Schema.Number
}) {
  override get message(): string {
    const when = this.retryAfterMillis > 0 ? `in ${formatMillis(this.retryAfterMillis)}` : "once its probe has ended"
    return `The circuit is open after ${this.trippedBy}. Try again ${when}.`
  }
}

/** The agent, or a shared account that the session names, has been killed. */
export class Killed extends Schema.TaggedError<Killed>()("Killed", {
  agent: Schema.String,
  /** Why, in the words of whoever killed it. */
  note: Schema.String,
  /** The receipt of the kill. */
  receiptId: Schema.optional(Schema.String)
}) {
  override get message(): string {
    return `${inQuotes(this.agent)} was killed${this.note && `: ${inQuotes(this.note)}`}. To let it work again, run \`breakwater revive ${shellWord(this.agent)}\`.`
  }
}

const decided = {
  /** The rule's id, or `default`. */
  rule: Schema.String,
  reason: Schema.String,
  /** For the model: what was unsafe, and how to revise the call. */
  challenge: Schema.String,
  safePath: Schema.optional(Schema.String),
  receiptId: Schema.String
}

const saferWay = (safePath: string | undefined): string => (safePath ? ` A safer way: \`${safePath}\`.` : "")

/** The policy does not allow this tool call. */
export class PolicyDenied extends Schema.TaggedError<PolicyDenied>()("PolicyDenied", decided) {
  override get message(): string {
    return `The rule ${inQuotes(this.rule)} denies it. ${this.reason}${saferWay(this.safePath)} Revise the call.`
  }
}

/** The policy wants a person to decide on this tool call. */
export class ApprovalRequired extends Schema.TaggedError<ApprovalRequired>()("ApprovalRequired", {
  ...decided,
  /** Absent if no request could be made. */
  approvalId: Schema.optional(Schema.String),
  /** For a person: the command that approves it, or how to set approvals up. */
  next: Schema.String
}) {
  override get message(): string {
    return `The rule ${inQuotes(this.rule)} wants a person's approval. ${this.reason}${saferWay(this.safePath)} ${this.next}`
  }
}

/** A person has refused this tool call. */
export class ApprovalRejected extends Schema.TaggedError<ApprovalRejected>()("ApprovalRejected", {
  ...decided,
  approvalId: Schema.String,
  /** Why, in that person's words. */
  note: Schema.String
}) {
  override get message(): string {
    return `A person rejected it${this.note && `: ${inQuotes(this.note)}`}. Revise the call.`
  }
}

/** Nobody decided on this tool call in time. */
export class ApprovalExpired extends Schema.TaggedError<ApprovalExpired>()("ApprovalExpired", {
  ...decided,
  approvalId: Schema.String
}) {
  override get message(): string {
    return "Nobody approved it before the request expired. Make the call again to ask anew, or raise approvals.expiresIn."
  }
}

/** The key that this process has for its gateway has had all the decisions that it may. */
export class QuotaExceeded extends Schema.TaggedError<QuotaExceeded>()("QuotaExceeded", {
  max: Schema.Number,
  renewsAtMillis: Schema.optional(Schema.Number)
}) {
  override get message(): string {
    const wait =
      this.renewsAtMillis === undefined ? "Ask" : `Wait until ${new Date(this.renewsAtMillis).toISOString()}, or ask`
    return `The key's quota of ${this.max} ${this.max === 1 ? "decision" : "decisions"} is used up. ${wait} the gateway's operator for a key with more.`
  }
}

/** The step outlived its session. */
export class SessionEnded extends Schema.TaggedError<SessionEnded>()("SessionEnded", {
  by: Schema.Literals(["body", "close", "lastStep", "idle"])
}) {
  override get message(): string {
    if (this.by === "lastStep") return "The session has begun its last step, so no other step may start."
    if (this.by === "idle")
      return "Nobody read the stream that the session returned, so the session has ended. Read it sooner, or raise idleTimeout."
    return this.by === "body"
      ? "The session has ended. Wait for all its work before its body returns, or give a later session detached: true."
      : "The shield is closed. Wait for its sessions before calling shield.close()."
  }
}

/** A service that the guard depends on cannot answer, so the step is refused rather than run unguarded. */
export class GuardUnavailable extends Schema.TaggedError<GuardUnavailable>()("GuardUnavailable", {
  detail: Schema.String
}) {
  override get message(): string {
    return `The guard cannot decide. ${this.detail}`
  }
}

export const Reason = Schema.Union([
  BudgetExceeded,
  BudgetContended,
  UnpricedModel,
  UnboundedCost,
  DurationLimitExceeded,
  StepLimitExceeded,
  LoopDetected,
  ToolRepetitionDetected,
  StagnationDetected,
  CircuitOpen,
  Killed,
  PolicyDenied,
  ApprovalRequired,
  ApprovalRejected,
  ApprovalExpired,
  QuotaExceeded,
  SessionEnded,
  GuardUnavailable
])

/** Every reason for a stop, told apart by `_tag`. */
export type Reason = typeof Reason.Type

Reason.members.forEach(showMessage)
