/** Calls a store or a gateway, with retries and a time limit, and keeps track of the writes that are in flight. */
import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as References from "effect/References"
import * as Schema from "effect/Schema"
import { GuardUnavailable } from "../../domain/reasons.ts"
import { formatMillis, visible } from "../../domain/util/text.ts"
import { StoreError } from "../../services/Store.ts"

const TICK_MILLIS = 100
const PAUSE_MILLIS = 100

const runUntraced = Effect.runForkWith(Context.make(References.TracerEnabled, false))

const problemOf = (error: unknown): string => {
  if (error instanceof StoreError) return error.problem
  const isDamage = Schema.isSchemaError(error)
  return `${isDamage ? "holds a damaged record" : "failed"}: ${error instanceof Error ? error.message : String(error)}`
}

export class StoreRetry {
  private readonly subject: string
  private readonly timeoutMillis: number
  private readonly writes = new Set<Fiber.Fiber<unknown, unknown>>()

  /** `subject` starts each error message. */
  constructor(subject: string, timeoutMillis: number) {
    this.subject = subject
    this.timeoutMillis = timeoutMillis
  }

  get hasWritesInFlight(): boolean {
    return this.writes.size > 0
  }

  /** Retries transient failures until the time is up. It runs in a fiber of its own, and so in real time. */
  retry<A>(
    attempt: Effect.Effect<A, StoreError>,
    onFailedTry?: (failure: GuardUnavailable) => void
  ): Effect.Effect<A, GuardUnavailable> {
    return Effect.callback((resume) => {
      let problem = `gave no answer in ${formatMillis(this.timeoutMillis)}`
      const tries: Effect.Effect<A, StoreError> = Effect.catch(attempt, (error) => {
        problem = error.problem
        onFailedTry?.(this.failure(problem))
        return error.transient ? Effect.delay(tries, PAUSE_MILLIS) : error
      })
      const fiber = runUntraced(tries)
      // Counted in ticks, so that time in which this program blocked the event loop is not held against the store.
      let ticksLeft = this.timeoutMillis / TICK_MILLIS
      const countdown = setInterval(() => {
        if (--ticksLeft > 0) return
        clearInterval(countdown)
        stopObserving()
        // Not awaited, since closing a dead connection takes time as well.
        fiber.interruptUnsafe()
        resume(Effect.fail(this.failure(problem)))
      }, TICK_MILLIS)
      const stopObserving = fiber.addObserver((exit) => {
        clearInterval(countdown)
        resume(this.orUnavailable(exit))
      })
    })
  }

  /** One try, within the time limit. */
  once<A>(attempt: Effect.Effect<A, StoreError>): Effect.Effect<A, GuardUnavailable> {
    return this.retry(Effect.mapError(attempt, ({ problem }) => new StoreError({ problem, transient: false })))
  }

  /** Starts a write that `drain` waits for. */
  fork<A, E>(write: Effect.Effect<A, E>): Fiber.Fiber<A, E> {
    const fiber = Effect.runFork(write)
    this.writes.add(fiber)
    fiber.addObserver(() => this.writes.delete(fiber))
    return fiber
  }

  /** Runs a write that `drain` waits for. It goes on if the caller is interrupted. */
  track<A, E>(write: Effect.Effect<A, E>): Effect.Effect<A, E> {
    return Effect.suspend(() => Fiber.join(this.fork(write)))
  }

  /**
   * Waits for the writes in flight. Each further round waits for those that the last one set off, such as the settle
   * after a reserve. The rounds are limited, since a busy process always has writes in flight. `flush` sends the writes
   * that have failed before.
   */
  drain<E>(flush: Effect.Effect<void, E>, rounds: number): Effect.Effect<void, E> {
    return Effect.flatMap(flush, () =>
      rounds > 0 && this.hasWritesInFlight
        ? Fiber.awaitAll([...this.writes]).pipe(
            Effect.andThen(Effect.yieldNow),
            Effect.andThen(this.drain(flush, rounds - 1))
          )
        : Effect.void
    )
  }

  failure(problem: string): GuardUnavailable {
    return new GuardUnavailable({ detail: visible(`${this.subject} ${problem.replace(/\.$/, "")}.`) })
  }

  /** Decodes what was read. A damaged record is the store's failure. */
  decoding<A>(decode: () => A): Effect.Effect<A, GuardUnavailable> {
    return this.orUnavailable(Effect.sync(decode))
  }

  protected orUnavailable<A>(attempt: Effect.Effect<A, StoreError>): Effect.Effect<A, GuardUnavailable> {
    return Effect.catchCause(attempt, (cause) => Effect.fail(this.failure(problemOf(Cause.squash(cause)))))
  }
}
