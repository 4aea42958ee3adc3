/**
 * Decides whether a run is still making progress. A streak starts at each result that is new for its call, and lasts
 * while only stale results follow. A stale result is one that the same call has returned before. A call that repeats
 * within one streak shows a loop, however long the cycle is.
 */
import { BoundedMap } from "../util/boundedMap.ts"
import { IdleClock } from "./idleClock.ts"
import type { Evidence } from "./warning.ts"

/** How many stale results in a row make a loop. A single repeat is a healthy double check. */
const STALE_STEPS = 2
export const DEFAULT_ALLOWANCE_MILLIS = 30 * 60_000
const CALLS_REMEMBERED = 2000
const TOOLS_NAMED = 8

export interface TrackedCall {
  /** The digest of the tool and its arguments. */
  readonly call: string
  readonly tool: string | undefined
  /** When the call started, on the `IdleClock`. */
  readonly atMillis: number
  readonly isPolling: boolean
  /** How many results had been recorded when the call started. */
  readonly resultsBefore: number
}

interface LastSeen {
  readonly order: number
  readonly atMillis: number
  /** The streak in which the call was last counted. */
  readonly streak: Streak | undefined
  /** Whether the call's last result was stale. */
  readonly wasStale: boolean
}

interface Streak {
  /** The sequence number of the new result that started the streak. */
  readonly order: number
  readonly sinceMillis: number
  readonly tools: Set<string>
  staleSteps: number
  hasCycled?: boolean
  warning?: Evidence
}

export type Novelty = "new" | "old" | "warned"

export class Progress {
  resultCount = 0
  readonly idleClock = new IdleClock()
  private readonly allowanceMillis: number
  private readonly shortestPollMillis: number
  private readonly calls = new BoundedMap<string, LastSeen>(CALLS_REMEMBERED)
  private readonly results = new BoundedMap<string, number>(CALLS_REMEMBERED)
  private streak: Streak | undefined

  /** A repeated call counts as a poll if it comes after at least `shortestPollMillis` of waiting. */
  constructor(allowanceMillis: number, shortestPollMillis: number) {
    this.shortestPollMillis = shortestPollMillis
    this.allowanceMillis = allowanceMillis
  }

  /** The evidence of a loop. It is set from the warning until the next new result. */
  get evidence(): Evidence | undefined {
    return this.streak?.warning
  }

  /** Ends the streak, because something new has happened. */
  endStreak(): void {
    this.streak = undefined
  }

  clear(): void {
    this.endStreak()
    this.calls.clear()
    this.results.clear()
  }

  hasSeen(call: string): boolean {
    return this.calls.has(call)
  }

  /** Whether this call would continue a loop that the model has been warned about. */
  continuesLoop(tracked: TrackedCall): boolean {
    const seen = this.calls.get(tracked.call)
    if (!this.evidence || !seen?.wasStale) return false
    if (seen.streak !== this.streak && !this.streak!.hasCycled) return false
    return !this.isPoll(tracked, seen) && !this.isAfterBreak(tracked, seen)
  }

  record(tracked: TrackedCall, result: string): Novelty {
    const { call, tool, atMillis, resultsBefore } = tracked
    const [seen, order] = [this.calls.get(call), ++this.resultCount]
    const loops = (this.results.get(call + result) ?? 0) + 1
    this.results.set(call + result, loops)

    const isNew = !seen || loops === 1 || this.isAfterBreak(tracked, seen)
    if (isNew) this.endStreak()
    const streak = (this.streak ??= {
      order: isNew ? order : resultsBefore,
      sinceMillis: atMillis,
      tools: new Set(),
      staleSteps: 0
    })
    // The call overlapped an identical call or the new result, so the model could not have known that it was a repeat.
    if (!isNew && resultsBefore < Math.max(seen.order, streak.order)) return "old"
    const isPoll = !isNew && this.isPoll(tracked, seen)
    this.calls.set(call, { order, atMillis, streak: isPoll ? undefined : streak, wasStale: !isNew })
    if (isNew) return "new"
    if (isPoll) {
      // A poll resets the count. Otherwise the occasional early poll would add up to a loop.
      Object.assign(streak, { staleSteps: 0, hasCycled: false, warning: undefined })
      return "old"
    }

    if (tool !== undefined && streak.tools.size < TOOLS_NAMED) streak.tools.add(tool)
    if (++streak.staleSteps < STALE_STEPS) return "old"
    if (seen.streak === streak) streak.hasCycled = true
    // Allow checks that were followed by progress last time, such as build, test and lint after each edit.
    else if ((seen.streak?.staleSteps ?? 0) >= STALE_STEPS) return "old"
    const isFirst = !streak.warning
    streak.warning = { cycle: [...streak.tools], loops, staleSteps: streak.staleSteps }
    return isFirst ? "warned" : "old"
  }

  private isPoll({ atMillis, isPolling }: TrackedCall, seen: LastSeen): boolean {
    const hasWaited = isPolling || atMillis - seen.atMillis >= this.shortestPollMillis
    return hasWaited && atMillis - this.streak!.sinceMillis < this.allowanceMillis
  }

  /** Whether the last result is so old that asking again is reasonable. */
  private isAfterBreak({ atMillis }: TrackedCall, seen: LastSeen): boolean {
    return atMillis - seen.atMillis >= Math.max(this.allowanceMillis, DEFAULT_ALLOWANCE_MILLIS)
  }
}
