/**
 * Decides whether a run is still making progress, which it is while its calls bring something new.
 *
 * A repeat is an earlier call with the same result and no wait before it. Consecutive repeats form a streak. If a call
 * appears twice in one streak, the run is looping, however long the cycle is.
 * Polls and near repeats may be healthy, and count against a `Tolerance`.
 */
import { BoundedMap } from "../util/boundedMap.ts"
import type { CallDigest, ResultDigest } from "./digest.ts"
import { type Moment, RunClock } from "./runClock.ts"
import { isShifted } from "./shiftedRead.ts"
import { type Assessment, isNew, isOld, Tolerance, type toleratedSteps } from "./tolerance.ts"
import { type Evidence, TOOLS_NAMED } from "./warning.ts"

/** How many repeats in a row make a loop. A single one is a healthy double check. */
const STALE_STEPS = 2
export const DEFAULT_POLLING_MILLIS = 30 * 60_000
export const SHORTEST_WAIT_MILLIS = 250
const CALLS_REMEMBERED = 2000
const READS_REMEMBERED = 16

export interface TrackedCall extends CallDigest {
  readonly tool: string | undefined
  /** When the call started. */
  readonly at: Moment
  readonly isPolling: boolean
  readonly isPaid?: boolean | undefined
  /** How many results had been recorded when the call started. */
  readonly resultsBefore: number
}

interface LastSeen {
  readonly order: number
  readonly at: Moment
  /** The streak in which the call was last counted. */
  readonly streak: Streak | undefined
  /** The tolerance that was in use at the time. */
  readonly tolerance: Tolerance
  readonly wasStale: boolean
  readonly wasError: boolean
  readonly wording: string | undefined
}

interface LastRead {
  readonly call: string
  readonly lines: ReadonlyArray<number>
  readonly hasShifted: boolean
}

interface Streak {
  /** The sequence number of the result that started the streak. */
  readonly order: number
  readonly since: Moment
  readonly tools: Set<string>
  staleSteps: number
  hasCycled?: boolean
  warning?: Evidence
}

type Kind = keyof typeof toleratedSteps

/** A changed explanation may be the call's real input, so it is a near repeat. If the call failed, it is a plain repeat. */
const kindOfRewording = ({ wording }: TrackedCall, seen: LastSeen): Kind | undefined =>
  wording !== seen.wording && !seen.wasError ? "rewordedCalls" : undefined

export class Progress {
  resultCount = 0
  readonly clock = new RunClock()
  private readonly pollingMillis: number
  private readonly shortestWaitMillis: number
  private readonly calls = new BoundedMap<string, LastSeen>(CALLS_REMEMBERED)
  private readonly results = new BoundedMap<string, number>(CALLS_REMEMBERED)
  private readonly errors = new BoundedMap<string, true>(CALLS_REMEMBERED)
  /** By the shape of the call. */
  private readonly lastReads = new BoundedMap<string, LastRead>(READS_REMEMBERED)
  private streak: Streak | undefined
  private tolerance = new Tolerance()
  private lastToleratedAt = 0

  /** Polls may bring nothing new for `pollingMillis`. A gap shorter than `shortestWaitMillis` is not a wait. */
  constructor(pollingMillis: number, shortestWaitMillis: number) {
    this.shortestWaitMillis = shortestWaitMillis
    this.pollingMillis = pollingMillis
  }

  /** The evidence of a streak of repeats. It is set from the warning until a result that is no repeat. */
  get evidence(): Evidence | undefined {
    return this.streak?.warning
  }

  /** Called when a new call starts, since it cannot be a repeat whatever its result. */
  endStreak(): void {
    this.streak = undefined
  }

  /** Ends the streak and restores the tolerance, because the run has made progress. */
  renew(): void {
    this.endStreak()
    this.tolerance = new Tolerance()
  }

  clear(): void {
    this.renew()
    for (const memory of [this.calls, this.results, this.errors, this.lastReads]) memory.clear()
  }

  hasSeen(call: string): boolean {
    return this.calls.has(call)
  }

  /** Whether this call would continue a streak that the model has been warned about. */
  continuesLoop(tracked: TrackedCall): boolean {
    const seen = this.calls.get(tracked.call)
    if (!this.evidence || !seen?.wasStale) return false
    if (seen.streak !== this.streak && !this.streak!.hasCycled) return false
    return !this.kindOfPoll(tracked, seen) && !this.isAfterBreak(tracked, seen)
  }

  /** With no `result`, the call's result cannot be seen. */
  record(tracked: TrackedCall, result: ResultDigest | undefined): Assessment {
    const { call, at, resultsBefore, wording } = tracked
    const [seen, order] = [this.calls.get(call), ++this.resultCount]
    const loops = (this.results.get(call + result?.digest) ?? 0) + 1
    this.results.set(call + result?.digest, loops)
    const nearRepeat = result && this.kindOfNearRepeat(tracked, result)
    const remember = (streak: Streak | undefined, wasStale: boolean) =>
      this.calls.set(call, {
        order,
        at,
        streak,
        tolerance: this.tolerance,
        wasStale,
        wasError: !!result?.error,
        wording
      })

    if (!seen || loops === 1 || this.isAfterBreak(tracked, seen)) {
      const isNews = !nearRepeat || (seen && this.isAfterBreak(tracked, seen))
      if (isNews) this.renew()
      remember((this.streak = { order, since: at, tools: new Set(), staleSteps: 0 }), false)
      return isNews ? isNew : this.tolerate(nearRepeat, tracked)
    }

    const streak = (this.streak ??= { order: resultsBefore, since: at, tools: new Set(), staleSteps: 0 })
    // The call overlapped an identical call or the new result, so the model could not have known that it was a repeat.
    if (resultsBefore < Math.max(seen.order, streak.order)) return isOld
    const poll = this.kindOfPoll(tracked, seen) ?? kindOfRewording(tracked, seen)
    const kind = result || poll === "free" || poll === "pollsAfterWaiting" ? poll : "unseenResults"
    remember(kind ? undefined : streak, true)
    if (!kind) return this.countRepeat(tracked, seen, streak, loops)

    // A poll resets the count. Otherwise the occasional early poll would add up to a loop.
    Object.assign(streak, { staleSteps: 0, hasCycled: false, warning: undefined })
    // A call counts only from its second repeat, so that reading many files once more is not held against the run.
    return kind !== "free" && seen.tolerance === this.tolerance ? this.tolerate(kind, tracked) : isOld
  }

  private countRepeat({ tool, isBare }: TrackedCall, seen: LastSeen, streak: Streak, loops: number): Assessment {
    if (tool !== undefined && streak.tools.size < TOOLS_NAMED) streak.tools.add(tool)
    // A call with no arguments can only be looking for a change, and gets one more look.
    if (++streak.staleSteps < STALE_STEPS + (isBare && !seen.wasError ? 1 : 0)) return isOld
    if (seen.streak === streak) streak.hasCycled = true
    // Allow checks that were followed by progress last time, such as build, test and lint after each edit.
    else if ((seen.streak?.staleSteps ?? 0) >= STALE_STEPS) return isOld
    const isFirst = !streak.warning
    streak.warning = { cycle: [...streak.tools], loops, staleSteps: streak.staleSteps }
    return isFirst ? { _tag: "warned", evidence: streak.warning } : isOld
  }

  /** Counts a call against the tolerance. Calls that were in flight together count once. */
  private tolerate(kind: Kind, { tool, resultsBefore, isPolling }: TrackedCall): Assessment {
    if (resultsBefore < this.lastToleratedAt || isPolling) return isOld
    this.lastToleratedAt = this.resultCount
    return this.tolerance.count(kind, tool)
  }

  /** A poll is free if it costs neither money nor a model call, or its tool is declared to poll. */
  private kindOfPoll({ at, isPolling, isPaid, tool }: TrackedCall, seen: LastSeen): Kind | "free" | undefined {
    if (at.waitedMillis - this.streak!.since.waitedMillis >= this.pollingMillis) return undefined
    if (isPolling) return "free"
    if (at.waitedMillis - seen.at.waitedMillis >= this.shortestWaitMillis)
      return isPaid || at.modelTurns > seen.at.modelTurns ? "pollsAfterWaiting" : "free"
    // Neither a message nor an error that came at once is a status that could change by itself.
    const hasThought = at.thoughtMillis - seen.at.thoughtMillis >= this.shortestWaitMillis
    return hasThought && tool !== undefined && !seen.wasError ? "pollsAfterThinking" : undefined
  }

  /** Also remembers the result, for later calls to be compared with. */
  private kindOfNearRepeat({ call, shape, tool }: TrackedCall, { error, lines }: ResultDigest): Kind | undefined {
    if (error !== undefined)
      return this.errors.has(tool + error) ? "knownErrors" : void this.errors.set(tool + error, true)
    if (shape === undefined || !lines) return undefined
    const last = this.lastReads.get(shape)
    const hasShifted = last !== undefined && last.call !== call && isShifted(last.lines, lines, last.hasShifted)
    this.lastReads.set(shape, { call, lines, hasShifted })
    return hasShifted ? "shiftedReads" : undefined
  }

  /** Whether the last result is so old that asking again is reasonable. */
  private isAfterBreak({ at }: TrackedCall, seen: LastSeen): boolean {
    return at.waitedMillis - seen.at.waitedMillis >= Math.max(this.pollingMillis, DEFAULT_POLLING_MILLIS)
  }
}
