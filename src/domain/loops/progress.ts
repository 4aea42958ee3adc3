/**
 * Whether a run is still learning anything. A stretch begins with each result that is new for its call, and lasts while
 * only old ones come. A call that comes round again within one stretch shows a loop, whatever its period.
 */
import { BoundedMap } from "../util/boundedMap.ts"
import { IdleClock } from "./idleClock.ts"
import type { Evidence } from "./warning.ts"

/** The one threshold: a single repeat is a healthy double check. */
const STALE_STEPS = 2
export const DEFAULT_ALLOWANCE_MILLIS = 30 * 60_000
const CALLS_REMEMBERED = 2000
const TOOLS_NAMED = 8

export interface TrackedCall {
  /** The digest of the tool and its arguments. */
  readonly call: string
  readonly tool: string | undefined
  /** On the clock of its `Pace`. */
  readonly atMillis: number
  readonly isPolling: boolean
  /** How many results had been learnt when it began. */
  readonly resultsBefore: number
}

interface LastSeen {
  readonly order: number
  readonly atMillis: number
  /** The stretch in which it last counted. */
  readonly streak: Streak | undefined
  /** Whether its last result was an old one. */
  readonly wasStale: boolean
}

interface Streak {
  /** Of the news that it began with. */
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

  /** From `shortestPollMillis` of waiting between two calls, the second is a poll. */
  constructor(allowanceMillis: number, shortestPollMillis: number) {
    this.shortestPollMillis = shortestPollMillis
    this.allowanceMillis = allowanceMillis
  }

  /** Set from the warning until something new happens. */
  get evidence(): Evidence | undefined {
    return this.streak?.warning
  }

  /** Something new has happened elsewhere. */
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

  /** Whether this call would carry on a loop that has been warned of. */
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
    // It ran beside its twin or beside the news, so whoever made it could not have known.
    if (!isNew && resultsBefore < Math.max(seen.order, streak.order)) return "old"
    const isPoll = !isNew && this.isPoll(tracked, seen)
    this.calls.set(call, { order, atMillis, streak: isPoll ? undefined : streak, wasStale: !isNew })
    if (isNew) return "new"
    if (isPoll) {
      // Or else the few polls that come early would add up.
      Object.assign(streak, { staleSteps: 0, hasCycled: false, warning: undefined })
      return "old"
    }

    if (tool !== undefined && streak.tools.size < TOOLS_NAMED) streak.tools.add(tool)
    if (++streak.staleSteps < STALE_STEPS) return "old"
    if (seen.streak === streak) streak.hasCycled = true
    // Checks that led on to something new last time are a routine, such as build, test and lint after each edit.
    else if ((seen.streak?.staleSteps ?? 0) >= STALE_STEPS) return "old"
    const isFirst = !streak.warning
    streak.warning = { cycle: [...streak.tools], loops, staleSteps: streak.staleSteps }
    return isFirst ? "warned" : "old"
  }

  private isPoll({ atMillis, isPolling }: TrackedCall, seen: LastSeen): boolean {
    const hasWaited = isPolling || atMillis - seen.atMillis >= this.shortestPollMillis
    return hasWaited && atMillis - this.streak!.sinceMillis < this.allowanceMillis
  }

  /** An answer from that long ago is worth asking for again. */
  private isAfterBreak({ atMillis }: TrackedCall, seen: LastSeen): boolean {
    return atMillis - seen.atMillis >= Math.max(this.allowanceMillis, DEFAULT_ALLOWANCE_MILLIS)
  }
}
