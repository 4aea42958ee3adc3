/** The warning that a model gets before it is stopped. It names tools, and never quotes their arguments or results. */
import { inQuotes } from "../util/text.ts"

/** The most tools that the evidence lists. */
export const TOOLS_NAMED = 8

export interface Evidence {
  /** The tools that repeat. It is empty if the model's messages repeat instead. */
  readonly cycle: ReadonlyArray<string>
  /** How many times the last call has given this result. */
  readonly loops: number
  /** How many steps in a row have brought nothing new. */
  readonly staleSteps: number
}

/** A warning that one more repeat will be stopped. It becomes an event, so it must hold no arguments or results. */
export interface LoopWarning extends Evidence {
  readonly _tag: "LoopWarning"
  /** The text for the model. */
  readonly nudge: string
  /** The loop was already reported, for a guarded tool or for an earlier attempt at this request. */
  readonly isKnown?: boolean
}

const OPENING = "[Breakwater] You are repeating yourself."
const CLOSING = "If you are waiting for something, pause between checks."

export const describe = ({ cycle, loops, staleSteps }: Evidence): string =>
  cycle.length === 0
    ? `The same message has come ${loops} times, with nothing done in between.`
    : `The last ${staleSteps} calls, of ${cycle.map(inQuotes).join(" and ")}, only gave results that had come before, the latest ${loops} times now.`

export const warningOf = (evidence: Evidence): LoopWarning => ({
  _tag: "LoopWarning",
  ...evidence,
  nudge: `${OPENING} ${describe(evidence)} One more repeat will stop this run. Try something else, or say what is in your way. ${CLOSING}`
})

export const withNudge = (result: unknown, nudge: string): string =>
  `${typeof result === "string" ? result : JSON.stringify(result ?? null)}\n\n${nudge}`

/** Strips the warning from a result, however it was joined to it. Otherwise it would make that result look new. */
export const withoutNudge = (text: string): string => {
  const start = text.indexOf(OPENING)
  if (start < 0) return text.trim()
  const end = text.indexOf(CLOSING, start)
  return `${text.slice(0, start)}${end < 0 ? "" : text.slice(end + CLOSING.length)}`.trim()
}

export const hasNudge = (result: unknown): boolean =>
  (typeof result === "string" ? result : JSON.stringify(result ?? null)).includes(OPENING)
