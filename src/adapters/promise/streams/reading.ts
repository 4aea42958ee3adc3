/** Keeps a session open while the stream that its body returned is being read. */
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Fiber from "effect/Fiber"
import { StepInterrupted } from "../../../domain/errors.ts"
import { SessionEnded } from "../../../domain/reasons.ts"
import { inBackground } from "../../../layers/realTime.ts"
import { within } from "../../../programs/session.ts"
import type { SessionState } from "../../../programs/state/SessionState.ts"
import { type Ambient, storage } from "../ambient.ts"
import { call, fork, toPromise } from "../bridge.ts"
import { hasAbortedWork } from "../signals.ts"

const leftIdle = new SessionEnded({ by: "idle" })

const stepsTried = ({ counts }: SessionState) => counts.started + counts.blocked

export class Reading {
  readonly ambient: Ambient
  private readonly session: SessionState
  private readonly idleMillis: number
  /** The timers of the session's deadline. */
  private readonly timers: ReadonlyArray<NodeJS.Timeout>
  private readonly hadStepsInFlight: boolean
  private readonly stepsBefore: number
  private readonly ended = Deferred.makeUnsafe<void, unknown>()
  private readonly closed = Deferred.makeUnsafe<void>()
  private readonly stopListeners: Array<(stop: StepInterrupted) => unknown> = []
  private idleTimer: Fiber.Fiber<void> | undefined
  private pendingReads = 0
  /** Someone began to read before the session ended. */
  private hasBegun = false

  constructor(ambient: Ambient, idleMillis: number, timers: ReadonlyArray<NodeJS.Timeout>) {
    this.ambient = ambient
    this.session = ambient.current.session
    this.idleMillis = idleMillis
    this.timers = timers
    this.hadStepsInFlight = !this.session.inFlight.isEmpty
    this.stepsBefore = stepsTried(this.session)
  }

  get hasEnded(): boolean {
    return Deferred.isDoneUnsafe(this.ended)
  }

  /** Whether the stream could be cut short by the session's end. A file, a cursor or a page of a list could not. */
  private get needsSession(): boolean {
    const { session, hadStepsInFlight, stepsBefore } = this
    return hadStepsInFlight || !session.inFlight.isEmpty || stepsTried(session) > stepsBefore || hasAbortedWork(session)
  }

  /** Whether the session is over, and the stream may still be read. */
  private get outlivesSession(): boolean {
    const why = this.session.cancellation.reason?._tag
    return (why === "SessionEnded" || (why === "DurationLimitExceeded" && !this.hasBegun)) && !this.needsSession
  }

  /** Set once the stream must fail. */
  private get stop(): StepInterrupted | undefined {
    const { reason } = this.session.cancellation
    return reason && !this.outlivesSession ? new StepInterrupted({ reason, chargedUsd: 0 }) : undefined
  }

  /** Waits until the stream has ended or the session is stopped, and then closes the session. */
  readonly keepOpen = Effect.fnUntraced(function* (
    this: Reading,
    close: (exit: Exit.Exit<unknown, unknown>) => Effect.Effect<void>
  ) {
    const { cancellation } = this.session
    this.setIdle(this.pendingReads === 0)
    const exit = yield* Effect.exit(Effect.raceFirst(Deferred.await(this.ended), cancellation.await))
    yield* Deferred.done(this.ended, Exit.void)
    this.idleTimer?.interruptUnsafe()
    // The rest of the session's listeners are called first, since they may abort a signal.
    if (cancellation.reason) queueMicrotask(() => this.freeIfStopped())
    yield* Effect.ensuring(close(exit), Deferred.done(this.closed, Exit.void))
  })

  /** The listener frees the source. It is not waited for. */
  onStop(listener: (stop: StepInterrupted) => unknown): void {
    this.stopListeners.push(listener)
  }

  freeIfStopped(): void {
    const { stop } = this
    if (stop) for (const listener of this.stopListeners.splice(0)) (async () => listener(stop))().catch(() => {})
  }

  /**
   * Runs one read in the session, so that the work which it sets off finds that session. A stop fails it. The last read
   * returns once the session has closed, so that its reader sees the final figures.
   */
  async read<Read extends { readonly done?: boolean }>(next: () => Read | PromiseLike<Read>): Promise<Read> {
    this.pendingReads++
    this.setIdle(false)
    try {
      const read = await this.untilStopped(next)
      if (read.done) await this.end(Exit.void)
      return read
    } catch (error) {
      this.freeIfStopped()
      await this.end(Exit.fail(error))
      throw error
    } finally {
      this.setIdle(--this.pendingReads === 0)
    }
  }

  private async untilStopped<Read>(next: () => Read | PromiseLike<Read>): Promise<Read> {
    const { ambient } = this
    let pending: Read | PromiseLike<Read> | undefined
    const start = () => (pending ??= next())
    try {
      if (!this.outlivesSession) return await toPromise(fork(ambient, within(ambient.current, call(ambient, start))))
    } catch (error) {
      if (!this.outlivesSession) throw error
    }
    // It still runs in the ended session, so it is no way around that session's limits.
    const read = await storage.run(ambient, start)
    const { stop } = this
    if (stop) throw stop
    return read
  }

  /** Resolves once the session has closed. */
  end(exit: Exit.Exit<void, unknown>): Promise<void> {
    Deferred.doneUnsafe(this.ended, exit)
    return Effect.runPromise(Deferred.await(this.closed))
  }

  /** A stream is idle while nobody is waiting for its next chunk. No timer then keeps the process alive. */
  setIdle(isIdle: boolean): void {
    if (this.hasEnded) return
    this.hasBegun ||= !isIdle
    for (const timer of this.timers) timer[isIdle ? "unref" : "ref"]()
    this.idleTimer = void this.idleTimer?.interruptUnsafe()
    if (!isIdle) return
    const timer = Effect.map(inBackground(this.session.clock.sleep(this.idleMillis)), () => this.endIdle())
    this.idleTimer = fork(this.ambient, timer)
  }

  private endIdle(): void {
    if (this.needsSession) return this.session.cancellation.cancel(leftIdle)
    this.session.closing.cancel(leftIdle)
    Deferred.doneUnsafe(this.ended, Exit.void)
  }
}
