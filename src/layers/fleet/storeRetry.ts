/** Reaches a store or a gateway: through a short outage, within a time limit, and in real time whatever the caller's clock. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Result from "effect/Result"
import * as Schedule from "effect/Schedule"
import * as Scheduler from "effect/Scheduler"
import * as Schema from "effect/Schema"
import { GuardUnavailable } from "../../domain/reasons.ts"
import { formatMillis, visible } from "../../domain/util/text.ts"
import { StoreError } from "../../services/Store.ts"

const RETRY_MILLIS = 100
const TICK_MILLIS = 100

const problemOf = (error: unknown): string => {
  if (error instanceof StoreError) return error.problem
  const isDamage = Schema.isSchemaError(error)
  return `${isDamage ? "holds a damaged record" : "failed"}: ${error instanceof Error ? error.message : String(error)}`
}

export class StoreRetry {
  private readonly subject: string
  private readonly timeoutMillis: number
  private readonly isLocal: boolean

  /** `subject` starts each message. What `isLocal` never suspends. */
  constructor(subject: string, timeoutMillis: number, isLocal = false) {
    this.subject = subject
    this.timeoutMillis = timeoutMillis
    this.isLocal = isLocal
  }

  /** Calls back exactly once. On a local store, it does so before it returns. */
  start<A>(
    attempt: Effect.Effect<A, StoreError>,
    done: (result: Result.Result<A, GuardUnavailable>) => void,
    onSetback: (failure: GuardUnavailable) => void = () => {}
  ): void {
    const finish = (exit: Exit.Exit<A, StoreError>) =>
      done(
        Exit.isSuccess(exit)
          ? Result.succeed(exit.value)
          : Result.fail(this.failure(problemOf(Cause.squash(exit.cause))))
      )
    if (this.isLocal) {
      return finish(Effect.runSyncExit(Effect.provideService(attempt, Scheduler.PreventSchedulerYield, true)))
    }

    let problem = `gave no answer in ${formatMillis(this.timeoutMillis)}`
    const fiber = attempt.pipe(
      Effect.tapError((error) => Effect.sync(() => onSetback(this.failure((problem = error.problem))))),
      Effect.retry({ while: (error) => error.transient, schedule: Schedule.spaced(RETRY_MILLIS) }),
      Effect.withTracerEnabled(false),
      Effect.runFork
    )
    // Counted in ticks, so that time in which the program kept the event loop busy is not held against the store.
    let ticksLeft = this.timeoutMillis / TICK_MILLIS
    const timer = setInterval(() => {
      if (--ticksLeft > 0) return
      clearInterval(timer)
      stopObserving()
      // Not awaited: on a dead connection, giving up takes time as well.
      fiber.interruptUnsafe()
      done(Result.fail(this.failure(problem)))
    }, TICK_MILLIS)
    const stopObserving = fiber.addObserver((exit) => {
      clearInterval(timer)
      finish(exit)
    })
  }

  run<A>(attempt: Effect.Effect<A, StoreError>): Effect.Effect<A, GuardUnavailable> {
    return Effect.callback((resume) => this.start(attempt, (result) => resume(Effect.fromResult(result))))
  }

  /** Within the time limit, and with no second try. */
  once<A>(attempt: Effect.Effect<A, StoreError>): Effect.Effect<A, GuardUnavailable> {
    return this.run(Effect.mapError(attempt, ({ problem }) => new StoreError({ problem, transient: false })))
  }

  failure(problem: string): GuardUnavailable {
    return new GuardUnavailable({ detail: visible(`${this.subject} ${problem.replace(/\.$/, "")}.`) })
  }
}
