/** Some steps bring nothing new and may still be healthy, as a poll is. A run may make only so many of them in a row. */
import type { Evidence } from "./warning.ts"

/** How many of each kind use the whole allowance up. */
export const allowed = {
  /** The same result again, after waiting for it. */
  pollsAfterWaiting: 60,
  /** The same result again, with only the model's thinking in between. */
  pollsAfterThinking: 12,
  /** The same call and result, with another remark on why it is made. */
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

export type Verdict = "old" | "warned" | "looping"

const TOOLS_NAMED = 8

export class Allowance {
  private readonly tools = new Set<string>()
  private used = 0
  private steps = 0
  private hasWarned = false

  get evidence(): Evidence {
    return { cycle: [...this.tools], loops: this.steps, staleSteps: this.steps }
  }

  /** The first step past the allowance is warned of, and any more are a loop. */
  draw(kind: keyof typeof allowed, tool?: string): Verdict {
    if (tool !== undefined && this.tools.size < TOOLS_NAMED) this.tools.add(tool)
    this.steps++
    this.used += 1 / allowed[kind]
    if (this.used < 1 + Number.EPSILON * 100) return "old"
    const verdict = this.hasWarned ? "looping" : "warned"
    this.hasWarned = true
    return verdict
  }
}
