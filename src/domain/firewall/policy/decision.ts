/** The input and output of a policy. The firewall's analysis imports nothing from Effect, so that the hook starts quickly. */
import { newReceiptId } from "../../log/receiptId.ts"
import type { Surroundings } from "../builtIn.ts"
import { type CallHistory, merged, type Remembered } from "./history.ts"

/** From the most lenient to the strictest. */
export const outcomes = ["allow", "ask", "deny"] as const

export type Outcome = (typeof outcomes)[number]

export const argumentKinds = ["shell", "sql", "code", "text", "data"] as const

/** `text` is checked only for injected SQL or shell commands. `data` is not checked at all. */
export type ArgumentKind = (typeof argumentKinds)[number]

/** The kind of each argument, keyed by its name at any depth or by its position from 0. */
export type Kinds = Readonly<Record<string, ArgumentKind>>

/** What an MCP server says of one of its tools. It is evidence against a call, and never lifts a rule. */
export interface ToolAnnotations {
  readonly destructiveHint?: boolean | undefined
  readonly readOnlyHint?: boolean | undefined
}

/** A tool call, as a policy sees it. */
export interface ToolCall {
  readonly tool: string
  readonly args: unknown
  readonly agent?: string | undefined
  readonly kinds?: Kinds | undefined
  /** The parameter names, if `args` was built from a function's parameters. */
  readonly parameters?: ReadonlyArray<string> | undefined
  readonly cwd?: Surroundings["cwd"]
  readonly annotations?: ToolAnnotations | undefined
  /** The session's earlier calls. A history that is kept in a store is given only once a verdict `needsHistory`. */
  readonly history?: CallHistory | undefined
}

/** What a rule says about a call. Its texts come from the rule, and never include the call's arguments. */
export interface PolicyVerdict {
  readonly outcome: Outcome
  /** The rule's id, or `default` where no rule matched. */
  readonly rule: string
  readonly reason: string
  /** For the model: what was unsafe, and how to revise the call. Absent for `allow`. */
  readonly challenge?: string
  readonly safePath?: string
  /** A stricter verdict from a rule in shadow mode. It is reported but not enforced. */
  readonly shadow?: Pick<PolicyVerdict, "outcome" | "rule" | "reason">
  /** The version of the policy. An approval is valid only under the same version. */
  readonly policy?: string
  /** What to add to the session's history if the call runs. */
  readonly remember?: ReadonlyArray<Remembered>
  /** A rule reads the history, and the call came without it. */
  readonly needsHistory?: boolean
}

/** What the policy says of one tool call, and why. */
export interface Decision extends Omit<PolicyVerdict, "remember" | "needsHistory"> {
  /** Identifies this decision in the log and in events. A retry refers to it. */
  readonly receiptId: string
  /** The `receiptId` of the block that this call was a retry of. */
  readonly retryOf?: string
}

export const isStricter = (a: Pick<PolicyVerdict, "outcome">, b: Pick<PolicyVerdict, "outcome">): boolean =>
  outcomes.indexOf(a.outcome) > outcomes.indexOf(b.outcome)

/** Copies what a losing verdict asks to remember onto the winning one. */
const withMemoryOf = ({ remember, needsHistory }: PolicyVerdict, verdict: PolicyVerdict): PolicyVerdict =>
  remember || needsHistory
    ? {
        ...verdict,
        ...(remember && { remember: merged(verdict.remember, remember) }),
        ...(needsHistory && { needsHistory })
      }
    : verdict

/** Returns the stricter verdict. On a tie it returns `a`, unless `b` has a shadow verdict to report. */
export const strictest = (a: PolicyVerdict, b: PolicyVerdict): PolicyVerdict =>
  isStricter(b, a) || (b.shadow && !isStricter(a, b)) ? withMemoryOf(a, b) : withMemoryOf(b, a)

/** Turns a verdict into its form for shadow mode, which allows the call and reports the original outcome. */
export const inShadow = (verdict: PolicyVerdict): PolicyVerdict => {
  const { outcome, rule, reason, policy } = verdict
  if (outcome === "allow") return verdict
  const allowed = verdictOf("allow", "default", "The session is in shadow mode.")
  return withMemoryOf(verdict, {
    ...allowed,
    shadow: { outcome, rule, reason },
    ...(policy !== undefined && { policy })
  })
}

const openings = {
  ask: "This call was not run, because it needs a person's approval.",
  deny: "This call was not run, because it is not allowed."
}

export const NO_OTHER_ROUTE = "Do not reach the same effect by another route."

const closings = {
  ask: `If it is really needed as it is, ask the user to run or allow it. ${NO_OTHER_ROUTE}`,
  deny: NO_OTHER_ROUTE
}

export const verdictOf = (
  outcome: Outcome,
  rule: string,
  reason: string,
  advice?: string,
  safePath?: string
): PolicyVerdict => {
  if (outcome === "allow") return { outcome, rule, reason }
  const parts = [openings[outcome], reason, advice, safePath && `A safer way: \`${safePath}\`.`, closings[outcome]]
  return { outcome, rule, reason, challenge: parts.filter(Boolean).join(" "), ...(safePath && { safePath }) }
}

/** A decision is shown and logged, so it leaves out the values that are to be remembered. */
export const decisionOf = (verdict: PolicyVerdict, retryOf?: string): Decision => {
  const { remember: _values, needsHistory: _needs, ...shown } = verdict
  return { ...shown, receiptId: newReceiptId(), ...(retryOf !== undefined && { retryOf }) }
}

/** The policy version in a verdict when only the built-in rules apply. */
export const BUILT_IN = "built-in"
