/**
 * Whether a run is still learning anything. A stretch begins with each result that is new for its call, and lasts while
 * only old ones come. A call that comes round again within one stretch shows a loop, whatever its period.
 */
import { BoundedMap } from "../util/boundedMap.ts"
import { Pace } from "./pace.ts"
import type { Evidence } from "./warning.ts"

/** The one threshold: a single repeat is a healthy double check. */
const STALE_STEPS = 2
export const DEFAULT_ALLOWANCE_MILLIS = 30 * 60_000
const CALLS_REMEMBERED = 2000
const TOOLS_NAMED = 8

export interface Move {
  /** The digest of the tool and its arguments. */
  readonly call: string
  readonly tool: string | undefined
  /** On the clock of its `Pace`. */
  readonly atMillis: number
  readonly isPolling: boolean
  /** How many results had been learnt when it began. */
  readonly after: number
}

interface Seen {
  readonly order: number
  readonly atMillis: number
  /** The stretch in which it last counted. */
  readonly stretch: Stretch | undefined
  /** Whether its last result was an old one. */
  readonly wasStale: boolean
}

interface Stretch {
  /** Of the news that it began with. */
  readonly order: number
  readonly sinceMillis: number
  readonly tools: Set<string>
  staleSteps: number
  hasComeRound?: boolean
  warnedOf?: Evidence
}

export type Standing = "new" | "old" | "warned"

export class Progress {
  learnt = 0
  readonly pace = new Pace()
  private readonly allowanceMillis: number
  private readonly shortestPollMillis: number
  private readonly calls = new BoundedMap<string, Seen>(CALLS_REMEMBERED)
  private readonly results = new BoundedMap<string, number>(CALLS_REMEMBERED)
  private stretch: Stretch | undefined

  /** From `shortestPollMillis` of waiting between two calls, the second is a poll. */
  constructor(allowanceMillis: number, shortestPollMillis: number) {
    this.shortestPollMillis = shortestPollMillis
    this.allowanceMillis = allowanceMillis
  }

  /** Set from the warning until something new happens. */
  get evidence(): Evidence | undefined {
    return this.stretch?.warnedOf
  }

  /** Something new has happened elsewhere. */
  renew(): void {
    this.stretch = undefined
  }

  forget(): void {
    this.renew()
    this.calls.clear()
    this.results.clear()
  }

  knows(call: string): boolean {
    return this.calls.has(call)
  }

  /** Whether this call would carry on a loop that has been warned of. */
  objects(move: Move): boolean {
    const seen = this.calls.get(move.call)
    if (!this.evidence || !seen?.wasStale) return false
    if (seen.stretch !== this.stretch && !this.stretch!.hasComeRound) return false
    return !this.isPoll(move, seen) && !this.isAfterBreak(move, seen)
  }

  learn(move: Move, result: string): Standing {
    const { call, tool, atMillis, after } = move
    const [seen, order] = [this.calls.get(call), ++this.learnt]
    const loops = (this.results.get(call + result) ?? 0) + 1
    this.results.set(call + result, loops)

    const isNew = !seen || loops === 1 || this.isAfterBreak(move, seen)
    if (isNew) this.renew()
    const stretch = (this.stretch ??= {
      order: isNew ? order : after,
      sinceMillis: atMillis,
      tools: new Set(),
      staleSteps: 0
    })
    // It ran beside its twin or beside the news, so whoever made it could not have known.
    if (!isNew && after < Math.max(seen.order, stretch.order)) return "old"
    const isPoll = !isNew && this.isPoll(move, seen)
    this.calls.set(call, { order, atMillis, stretch: isPoll ? undefined : stretch, wasStale: !isNew })
    if (isNew) return "new"
    if (isPoll) {
      // Or else the few polls that come early would add up.
      Object.assign(stretch, { staleSteps: 0, hasComeRound: false, warnedOf: undefined })
      return "old"
    }

    if (tool !== undefined && stretch.tools.size < TOOLS_NAMED) stretch.tools.add(tool)
    if (++stretch.staleSteps < STALE_STEPS) return "old"
    if (seen.stretch === stretch) stretch.hasComeRound = true
    // Checks that led on to something new last time are a routine, such as build, test and lint after each edit.
    else if ((seen.stretch?.staleSteps ?? 0) >= STALE_STEPS) return "old"
    const isFirst = !stretch.warnedOf
    stretch.warnedOf = { cycle: [...stretch.tools], loops, staleSteps: stretch.staleSteps }
    return isFirst ? "warned" : "old"
  }

  private isPoll({ atMillis, isPolling }: Move, seen: Seen): boolean {
    const hasWaited = isPolling || atMillis - seen.atMillis >= this.shortestPollMillis
    return hasWaited && atMillis - this.stretch!.sinceMillis < this.allowanceMillis
  }

  /** An answer from that long ago is worth asking for again. */
  private isAfterBreak({ atMillis }: Move, seen: Seen): boolean {
    return atMillis - seen.atMillis >= Math.max(this.allowanceMillis, DEFAULT_ALLOWANCE_MILLIS)
  }
}
