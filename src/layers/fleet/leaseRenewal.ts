/** Keeps this process's leases alive, and writes what an outage left unwritten. */
import { setTimeout } from "node:timers/promises"
import * as Effect from "effect/Effect"
import type { GuardUnavailable } from "../../domain/reasons.ts"
import type { CommitLoop } from "./commitLoop.ts"

const BEAT_MILLIS = 100
/** After the store has failed for good. It is long enough for a program with nothing else to do to end. */
const PAUSE_MILLIS = 3000
const LAST_OPERATION_MILLIS = 1000
/** Two renewals can fail before a lease runs out. */
const RENEWALS_PER_LEASE = 3

/** An operation that was cut off gets a moment to end, or its kill could never be confirmed. */
export const awaitLastOperations = (isRunning: () => boolean): Effect.Effect<void> => {
  const wait = Effect.promise(async () => {
    for (let beats = LAST_OPERATION_MILLIS / BEAT_MILLIS; beats > 0 && isRunning(); beats--)
      await setTimeout(BEAT_MILLIS)
  })
  return Effect.suspend(() => (isRunning() ? wait : Effect.void))
}

export const warnOfUnwritten = ({ detail }: GuardUnavailable): Effect.Effect<void> =>
  Effect.logWarning(
    `Breakwater: Ended with spend unwritten. Open holds will be charged in full, and other spend is not in the copy. ${detail}`
  )

export class LeaseRenewal {
  private readonly commitLoop: CommitLoop
  private readonly now: Effect.Effect<number>
  private readonly leaseMillis: number
  private renewedAtMillis = 0
  private timer: NodeJS.Timeout | undefined
  private beatsToSkip = 0
  private isClosed = false

  constructor(commitLoop: CommitLoop, now: Effect.Effect<number>, leaseMillis: number) {
    this.commitLoop = commitLoop
    this.now = now
    this.leaseMillis = leaseMillis
  }

  /** Beats for as long as there is something to keep up. The timer does not keep the process alive. */
  ensure(hasFailed: boolean): void {
    this.beatsToSkip = hasFailed ? PAUSE_MILLIS / BEAT_MILLIS : 0
    if (this.timer || this.isClosed || !this.isNeeded) return
    Effect.runFork(Effect.map(this.now, (nowMillis) => (this.renewedAtMillis = nowMillis)))
    this.timer = setInterval(() => {
      if (!this.isNeeded) this.stop()
      else if (this.beatsToSkip-- <= 0) Effect.runFork(this.renew)
    }, BEAT_MILLIS).unref()
  }

  /** Waits until the store has all that this process knows. */
  get catchUp(): Effect.Effect<void, GuardUnavailable> {
    return Effect.flatMap(this.renew, () => this.commitLoop.flush())
  }

  get close(): Effect.Effect<void> {
    return awaitLastOperations(() => [...this.commitLoop.leased].some(({ running }) => running > 0)).pipe(
      Effect.andThen(() => {
        this.isClosed = true
        this.stop()
        return this.catchUp
      }),
      Effect.catch(warnOfUnwritten)
    )
  }

  private get isNeeded(): boolean {
    return this.commitLoop.leased.size > 0 || this.commitLoop.isBehind
  }

  private get renew(): Effect.Effect<void> {
    return Effect.map(this.now, (nowMillis) => {
      const isDue = Math.abs(nowMillis - this.renewedAtMillis) >= this.leaseMillis / RENEWALS_PER_LEASE
      if (isDue) this.renewedAtMillis = nowMillis
      this.commitLoop.markDirty(isDue ? this.commitLoop.leased : [])
    })
  }

  private stop(): void {
    clearInterval(this.timer)
    this.timer = undefined
  }
}
