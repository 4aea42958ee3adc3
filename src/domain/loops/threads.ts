import { BoundedMap } from "../util/boundedMap.ts"
/**
 * Tracks the conversations in a session's model calls. Each conversation has its own `Progress`, so parallel
 * conversations do not mix, and a tool call that was also a guarded step is not counted twice. Each request adds only
 * its last turn.
 */
import type { Conversation, Turn } from "../wire/conversation.ts"
import { digestOf, digestOfResult } from "./digest.ts"
import type { TrackedCall, Progress } from "./progress.ts"
import type { Evidence } from "./warning.ts"

const THREADS_REMEMBERED = 500

export type TurnOutcome =
  | { readonly _tag: "new" | "old" }
  | { readonly _tag: "warned" | "looping"; readonly evidence: Evidence; readonly isRetry?: boolean }

interface Thread {
  readonly progress: Progress
  readonly turns: number
  readonly outcome: TurnOutcome
}

/** Whether a response is prose. Labels and JSON are excluded, because a healthy batch job repeats them often. */
export const isProse = (text: string): boolean => text.trim().length >= 16 && !/^\s*([[{]|```)/.test(text)

/** Identifies a turn. Tool results are left out, because a client may truncate older ones. */
const keyOf = ({ text, calls }: Turn): string => digestOf([text, calls.map(({ id, tool, args }) => [id, tool, args])])

/** Records the results of one turn. They arrived together, so none counts as a repeat of another. */
export const recordTurn = (
  progress: Progress,
  trackedCalls: ReadonlyArray<readonly [TrackedCall, result: string]>
): TurnOutcome => {
  const wasLooping = trackedCalls.some(([tracked]) => progress.continuesLoop(tracked))
  const novelties = trackedCalls.map(([tracked, result]) => progress.record(tracked, result))
  const { evidence } = progress
  if (!evidence) return { _tag: novelties.includes("new") ? "new" : "old" }
  if (wasLooping) return { _tag: "looping", evidence }
  return novelties.includes("warned") ? { _tag: "warned", evidence } : { _tag: "old" }
}

export type TrackCall = (progress: Progress, tool: string | undefined, call: string) => TrackedCall

export class Threads {
  /** By the key of the last turn. */
  private readonly threads = new BoundedMap<string, Thread>(THREADS_REMEMBERED)
  private readonly makeProgress: () => Progress

  constructor(makeProgress: () => Progress) {
    this.makeProgress = makeProgress
  }

  follow({ turns }: Conversation, track: TrackCall): TurnOutcome {
    const [last, before] = [turns.at(-1), turns.at(-2)]
    if (!last || (last.calls.length === 0 && !isProse(last.text))) return { _tag: "old" }
    const [key, keyBefore] = [keyOf(last), before && !last.followsPerson ? keyOf(before) : undefined]
    const same = this.threads.get(key)
    // Without call ids, only the number of turns distinguishes a retried request from a repeated turn.
    if (same?.turns === turns.length)
      return "evidence" in same.outcome ? { ...same.outcome, isRetry: true } : { _tag: "old" }

    const earlier = keyBefore === undefined ? undefined : this.threads.get(keyBefore)
    const progress =
      earlier && (key !== keyBefore || earlier.turns < turns.length) ? earlier.progress : this.makeProgress()
    const trackedCalls = last.calls.map(
      // A hosted tool's result is not in the conversation, so it is counted as new.
      ({ tool, args, answer }) =>
        [track(progress, tool, digestOf([tool, args])), digestOfResult(answer ? answer.result : Symbol())] as const
    )
    const outcome = recordTurn(
      progress,
      trackedCalls.length > 0 ? trackedCalls : [[track(progress, undefined, digestOfResult(last.text)), ""]]
    )
    if (keyBefore !== undefined) this.threads.delete(keyBefore)
    this.threads.set(key, { progress, turns: turns.length, outcome })
    return outcome
  }
}
