/** Keeps a session open while the stream that its body returned is being read. */
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Fiber from "effect/Fiber"
import { StepInterrupted } from "../../../domain/errors.ts"
import { SessionEnded } from "../../../domain/reasons.ts"
import { inBackground } from "../../../layers/repeater.ts"
import { within } from "../../../programs/session.ts"
import type { Ambient } from "../ambient.ts"
import { call, fork, toPromise } from "../bridge.ts"

const leftIdle = new SessionEnded({ by: "idle" })

export class Reading {
  readonly ambient: Ambient
  private readonly idleMillis: number
  private readonly ended = Deferred.makeUnsafe<void, unknown>()
  private readonly closed = Deferred.makeUnsafe<void>()
  private readonly stopListeners: Array<(stop: StepInterrupted) => unknown> = []
  private idleTimer: Fiber.Fiber<void> | undefined
  private pendingReads = 0

  constructor(ambient: Ambient, idleMillis: number) {
    this.ambient = ambient
    this.idleMillis = idleMillis
  }

  /** Waits until the stream has ended or the session is stopped, and then closes the session. */
  readonly keepOpen = Effect.fnUntraced(function* (
    this: Reading,
    close: (exit: Exit.Exit<unknown, unknown>) => Effect.Effect<void>
  ) {
    const { cancellation } = this.ambient.current.session
    this.setIdle(this.pendingReads === 0)
    const exit = yield* Effect.exit(Effect.raceFirst(Deferred.await(this.ended), cancellation.await))
    yield* Deferred.done(this.ended, Exit.void)
    this.setIdle(false)
    const { reason } = cancellation
    if (reason) {
      const stop = new StepInterrupted({ reason, chargedUsd: 0 })
      for (const listener of this.stopListeners)
        Promise.resolve(stop)
          .then(listener)
          .catch(() => {})
    }
    yield* Effect.ensuring(close(exit), Deferred.done(this.closed, Exit.void))
  })

  /** The listener frees the source. It is not waited for. */
  onStop(listener: (stop: StepInterrupted) => unknown): void {
    this.stopListeners.push(listener)
  }

  /**
   * Runs one read in the session, so that the work which it sets off finds that session. A stop fails it. The last read
   * returns once the session has closed, so that its reader sees the final figures.
   */
  async read<Read extends { readonly done?: boolean }>(next: () => Read | PromiseLike<Read>): Promise<Read> {
    const { ambient } = this
    this.pendingReads++
    this.setIdle(false)
    try {
      const read = await toPromise(fork(ambient, within(ambient.current, call(ambient, next))))
      if (read.done) await this.end(Exit.void)
      return read
    } catch (error) {
      await this.end(Exit.fail(error))
      throw error
    } finally {
      this.setIdle(--this.pendingReads === 0)
    }
  }

  /** Resolves once the session has closed. */
  end(exit: Exit.Exit<void, unknown>): Promise<void> {
    Deferred.doneUnsafe(this.ended, exit)
    return Effect.runPromise(Deferred.await(this.closed))
  }

  /** A stream is idle while nobody is waiting for its next chunk. The timer does not keep the process alive. */
  setIdle(isIdle: boolean): void {
    this.idleTimer = void this.idleTimer?.interruptUnsafe()
    if (!isIdle || Deferred.isDoneUnsafe(this.ended)) return
    const { clock, cancellation } = this.ambient.current.session
    const timer = Effect.map(inBackground(clock.sleep(this.idleMillis)), () => cancellation.cancel(leftIdle))
    this.idleTimer = fork(this.ambient, timer)
  }
}
