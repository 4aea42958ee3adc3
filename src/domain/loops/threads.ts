import { BoundedMap } from "../util/boundedMap.ts"
/**
 * Follows the conversations that a session's model calls carry. Each has a progress of its own, so parallel ones do not
 * mix, and a call that was a guarded step too is not counted twice. A request adds only its last turn.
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

/** A batch gives the same label or the same JSON many times over, and is healthy. */
export const isProse = (text: string): boolean => text.trim().length >= 16 && !/^\s*([[{]|```)/.test(text)

/** Results are left out, since a client may shorten older ones. */
const keyOf = ({ text, calls }: Turn): string => digestOf([text, calls.map(({ id, tool, args }) => [id, tool, args])])

/** The results of one turn came together, so none of them is a repeat of another. */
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
    // Without ids, only the length tells a retry from a turn that is just like the last.
    if (same?.turns === turns.length)
      return "evidence" in same.outcome ? { ...same.outcome, isRetry: true } : { _tag: "old" }

    const earlier = keyBefore === undefined ? undefined : this.threads.get(keyBefore)
    const progress =
      earlier && (key !== keyBefore || earlier.turns < turns.length) ? earlier.progress : this.makeProgress()
    const trackedCalls = last.calls.map(
      // A hosted tool's result is not in the conversation, and so may be new.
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
