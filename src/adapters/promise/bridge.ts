/** Between functions that return promises and the interpreter's Effects. */
import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Fiber from "effect/Fiber"
import * as Predicate from "effect/Predicate"
import * as Scheduler from "effect/Scheduler"
import { StepBlocked } from "../../domain/errors.ts"
import { Session } from "../../programs/state/Session.ts"
import type { SessionState } from "../../programs/state/SessionState.ts"
import { cancellationAt, type Current } from "../../programs/state/Step.ts"
import { type Ambient, storage } from "./ambient.ts"

/**
 * Calls user code in a session. What it throws or rejects with becomes the failure, unchanged. `onAbandon` is called if
 * the wait for it is interrupted, and what that returns is called once the code has really ended.
 */
export const call = <A>(
  ambient: Ambient,
  code: () => A | PromiseLike<A>,
  onAbandon?: () => () => void
): Effect.Effect<A, unknown> =>
  Effect.callback((resume) => {
    let end: (outcome: Effect.Effect<A, unknown>) => void = resume
    const fail = (error: unknown) => end(Effect.fail(error))
    try {
      storage.run(ambient, () => {
        const result = code()
        // Inside, since a lazy thenable, such as a query builder, starts its work here.
        if (Predicate.isPromiseLike(result)) result.then((value) => end(Effect.succeed(value as A)), fail)
        else end(Effect.succeed(result))
      })
    } catch (error) {
      fail(error)
    }
    return onAbandon && Effect.sync(() => void (end = onAbandon()))
  })

/** A promise cannot be stopped. Until it has settled, a kill must not be reported as confirmed. */
export const outlive = ({ named, killSwitch }: SessionState): (() => void) => {
  const ends = named.map((name) => killSwitch.stillRunning(name))
  return () => ends.forEach((end) => end())
}

export const fork = <A, E>(ambient: Ambient, effect: Effect.Effect<A, E, Session>): Fiber.Fiber<A, E> =>
  Effect.runForkWith(Context.add(ambient.services, Session, ambient.current))(effect)

export const unwrap = <A, E>(exit: Exit.Exit<A, E>): A => {
  if (Exit.isSuccess(exit)) return exit.value
  throw Cause.squash(exit.cause)
}

/** Runs an effect to its end before returning, or cancels it and throws `ifSuspended()`. */
export const runAtOnce = <A, E>(
  ambient: Ambient,
  effect: Effect.Effect<A, E, Session>,
  ifSuspended: () => unknown
): A => {
  const fiber = fork(ambient, Effect.provideService(effect, Scheduler.PreventSchedulerYield, true))
  const exit = fiber.pollUnsafe()
  if (exit) return unwrap(exit)
  fiber.interruptUnsafe()
  throw ifSuspended()
}

/** Whether the session or step around some work is over, so that its body may no longer be waiting for that work. */
const isAbandoned = (current: Current): boolean =>
  (current.session.closing.reason ?? cancellationAt(current).reason) !== undefined

const RESULTS_PER_TURN = 256
let results = 0

/**
 * A loop of promises that settle at once would starve timers, and with them every deadline. So a block, which is what
 * a retry loop spins on, waits for the next turn of the event loop, and so does one result in every few hundred.
 */
export const toPromise = <A, E>(fiber: Fiber.Fiber<A, E>, around?: Current): Promise<A> => {
  const promise = new Promise<A>((resolve, reject) => {
    fiber.addObserver((exit) => {
      const error = Exit.isFailure(exit) ? Cause.squash(exit.cause) : undefined
      const settle = () => (Exit.isSuccess(exit) ? resolve(exit.value) : reject(error))
      if (error instanceof StepBlocked || ++results % RESULTS_PER_TURN === 0) setImmediate(settle)
      else settle()
      // With nobody left to await it, a rejection must not crash the process.
      if (Exit.isFailure(exit) && around && isAbandoned(around)) queueMicrotask(() => promise.catch(() => {}))
    })
  })
  return promise
}
