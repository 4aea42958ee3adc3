/** What is asked of a policy, and what it answers. Nothing in this folder imports Effect, so that a hook starts quickly. */
import { newReceiptId } from "../../log/receiptId.ts"
import type { Surroundings } from "./builtIn.ts"

/** From the most lenient to the strictest. */
export const outcomes = ["allow", "ask", "deny"] as const

export type Outcome = (typeof outcomes)[number]

export const argumentKinds = ["shell", "sql", "code", "text", "data"] as const

/** `text` is checked only for a statement stacked into it, and `data` is not checked. */
export type ArgumentKind = (typeof argumentKinds)[number]

/** By an argument's name at any depth, or by its position from 0. */
export type Kinds = Readonly<Record<string, ArgumentKind>>

export interface ToolCall {
  readonly tool: string
  readonly args: unknown
  readonly agent?: string | undefined
  readonly kinds?: Kinds | undefined
  /** Set if `args` was made from a function's parameters with these names. */
  readonly parameters?: ReadonlyArray<string> | undefined
  readonly cwd?: Surroundings["cwd"]
}

/** A rule's view of a call. Its texts are the rule's own, and hold nothing of the arguments. */
export interface Verdict {
  readonly outcome: Outcome
  /** The rule's id, or `default` where no rule matched. */
  readonly rule: string
  readonly reason: string
  /** For the model: what was unsafe, and how to revise the call. Absent for `allow`. */
  readonly challenge?: string
  readonly safePath?: string
  /** The stricter verdict of a rule in shadow mode, which was only reported. */
  readonly shadow?: Pick<Verdict, "outcome" | "rule" | "reason">
  /** The version of the policy. An approval is good under this one alone. */
  readonly policy?: string
}

/** What the policy says of one tool call, and why. */
export interface Decision extends Verdict {
  /** Names this decision, in the log, in events and to a retry. */
  readonly receiptId: string
  /** The `receiptId` of the block that this call was a retry of. */
  readonly retryOf?: string
}

export const isStricter = (a: Pick<Verdict, "outcome">, b: Pick<Verdict, "outcome">): boolean =>
  outcomes.indexOf(a.outcome) > outcomes.indexOf(b.outcome)

/** Of two that are as strict, the first stands. */
export const strictest = (a: Verdict, b: Verdict): Verdict =>
  isStricter(b, a) || (b.shadow && !isStricter(a, b)) ? b : a

const openings = {
  ask: "This call was not run, because it needs a person's approval.",
  deny: "This call was not run, because it is not allowed."
}

const closings = {
  ask: "If it is really needed as it is, ask the user to run or allow it. Do not reach the same effect by another route.",
  deny: "Do not reach the same effect by another route."
}

export const verdictOf = (
  outcome: Outcome,
  rule: string,
  reason: string,
  advice?: string,
  safePath?: string
): Verdict => {
  if (outcome === "allow") return { outcome, rule, reason }
  const parts = [openings[outcome], reason, advice, safePath && `A safer way: \`${safePath}\`.`, closings[outcome]]
  return { outcome, rule, reason, challenge: parts.filter(Boolean).join(" "), ...(safePath && { safePath }) }
}

export const decisionOf = (verdict: Verdict, retryOf?: string): Decision => ({
  ...verdict,
  receiptId: newReceiptId(),
  ...(retryOf !== undefined && { retryOf })
})

/** What stands in a verdict for the digest of a policy, where there is none. */
export const BUILT_IN = "built-in"
