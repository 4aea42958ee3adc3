/** Some steps bring nothing new and may still be healthy, as a poll is. A run may make only so many of them in a row. */
import { type Evidence, TOOLS_NAMED } from "./warning.ts"

/** How many steps of each kind use up the tolerance. In a mix of kinds, each step uses its share. */
export const toleratedSteps = {
  /** The same result again, after waiting for it. */
  pollsAfterWaiting: 60,
  /** The same result again, with only the model's thinking in between. */
  pollsAfterThinking: 12,
  /** The same call and result, with a different explanation. */
  rewordedCalls: 10,
  /** An error that has come before, for new arguments. */
  knownErrors: 24,
  /** The same call again, where its result cannot be seen. */
  unseenResults: 24,
  /** Lines that the call before had, read at another offset. */
  shiftedReads: 12,
  emptyReplies: 10,
  /** A prompt that has come before, and led to nothing new. */
  repeatedPrompts: 18
}

/** Whether a step brought something new, and if not, whether the run is now to be warned or stopped. */
export type Assessment =
  | { readonly _tag: "new" | "old" }
  | { readonly _tag: "warned" | "looping"; readonly evidence: Evidence }

export const [isNew, isOld]: readonly [Assessment, Assessment] = [{ _tag: "new" }, { _tag: "old" }]

export class Tolerance {
  private readonly tools = new Set<string>()
  private used = 0
  private steps = 0
  private hasWarned = false

  /** Counts one step. The first step past the tolerance gets a warning, and any later one is a loop. */
  count(kind: keyof typeof toleratedSteps, tool?: string): Assessment {
    if (tool !== undefined && this.tools.size < TOOLS_NAMED) this.tools.add(tool)
    this.steps++
    this.used += 1 / toleratedSteps[kind]
    if (this.used < 1 + Number.EPSILON * 100) return isOld
    const _tag = this.hasWarned ? "looping" : "warned"
    this.hasWarned = true
    return { _tag, evidence: { cycle: [...this.tools], loops: this.steps, staleSteps: this.steps } }
  }
}
