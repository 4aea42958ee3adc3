/** Starts sessions around plain functions. */
import { types } from "node:util"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Exit from "effect/Exit"
import type * as Fiber from "effect/Fiber"
import * as Predicate from "effect/Predicate"
import { StepBlocked } from "../../domain/errors.ts"
import { type SessionOptions, sessionValidator } from "../../domain/options/session.ts"
import * as Check from "../../domain/options/validation.ts"
import { GuardUnavailable } from "../../domain/reasons.ts"
import type { Lifetime } from "../../programs/lifetime.ts"
import { session } from "../../programs/session.ts"
import { Session as InSession } from "../../programs/state.ts"
import type { Services } from "../../services/index.ts"
import type { Fetch } from "../fetch/guardedFetch.ts"
import { storage } from "./ambient.ts"
import { call, toPromise, unwrap } from "./bridge.ts"
import { enter, type Session } from "./handle.ts"

/** A session's options, with those that only promises need. */
export interface ShieldSessionOptions extends SessionOptions {
  /** How long steps that have started may go on after the body has ended, since they are paid for. By default 5 seconds. */
  readonly grace?: Check.TimeSpan | undefined
  /** Starts afresh, outside the limits of any session around the caller, as a job that schedules its next run needs. */
  readonly detached?: boolean | undefined
}

/** What sessions need of their shield. */
export interface Host {
  readonly lifetime: Lifetime
  /** The agent of a session that neither names one nor is inside one that does. */
  readonly agent: string | undefined
  /** What really sends a request. */
  readonly fetch: Fetch
  readonly fork: <A, E>(effect: Effect.Effect<A, E, Services>) => Fiber.Fiber<A, unknown>
  /** Runs something that closing the shield waits for. */
  readonly run: <A>(effect: Effect.Effect<A, unknown, Services>) => Promise<A>
}

const DEFAULT_GRACE_MILLIS = 5000

const checkOptions = sessionValidator({
  grace: Check.timeSpan,
  detached: Check.flag
})

/** A generator's body runs after the call has returned, and so after its session has ended. */
const checkBody = (body: unknown): void => {
  if (!Predicate.isFunction(body)) throw Check.invalid("session", "its body must be a function")
  if (types.isGeneratorFunction(body))
    throw Check.invalid("session", "its body cannot be a generator. Guard the loop that reads it")
}

const launch = <A>(host: Host, options: ShieldSessionOptions, body: (session: Session) => A | PromiseLike<A>) => {
  const around = options?.detached ? undefined : storage.getStore()?.position
  const inSession = Effect.contextWith((context: Context.Context<InSession>) => {
    const place = enter({ shield: host.lifetime, position: Context.get(context, InSession), context }, host.fetch)
    return call(place, () => body(place.handle))
  })
  const fiber = host.fork(
    Effect.suspend(() => {
      checkOptions(options)
      checkBody(body)
      const graceMillis = Check.toMillis(options.grace ?? DEFAULT_GRACE_MILLIS)
      const agent = options.agent ?? (around?.session.account.agent === undefined ? host.agent : undefined)
      return session(inSession, { ...options, agent }, { around, graceMillis, owner: host.lifetime })
    })
  )
  return { fiber, around }
}

export const runSession = <A>(
  host: Host,
  options: ShieldSessionOptions,
  body: (session: Session) => A | PromiseLike<A>
): Promise<A> => {
  const { fiber, around } = launch(host, options, body)
  return toPromise(fiber, around)
}

/** Gives one request a session of its own, which lasts until its stream has ended. */
export const aloneIn =
  (host: Host): Fetch =>
  (input, init) =>
    new Promise((resolve, reject) => {
      let hasBegun = false
      const send = (alone: Session) => {
        hasBegun = true
        return alone.fetch(input, init).then(resolve, reject)
      }
      runSession(host, { grace: Infinity }, send).catch((error) => hasBegun || reject(error))
    })

export type AnyFunction = (this: never, ...args: Array<never>) => unknown

/** A synchronous function stays synchronous: it returns its value, or throws, with no promise in between. */
export const wrap = <Fn extends AnyFunction>(host: Host, options: ShieldSessionOptions, fn: Fn): Fn => {
  checkOptions(options)
  checkBody(fn)

  function guarded(this: never, ...args: Array<never>): unknown {
    let called = undefined as Exit.Exit<unknown, unknown> | undefined
    const { fiber, around } = launch(host, options, () => {
      called = Effect.runSyncExit(Effect.sync(() => fn.apply(this, args)))
      return unwrap(called)
    })
    if (types.isAsyncFunction(fn) || (called?._tag === "Success" && Predicate.isPromiseLike(called.value)))
      return toPromise(fiber, around)

    // Steps that the function left behind may still be using their grace.
    const exit = fiber.pollUnsafe() ?? called
    if (exit) return unwrap(exit)
    fiber.interruptUnsafe()
    const detail =
      "This session's store or services are asynchronous. Declare the function async, or use shield.session."
    throw new StepBlocked({ reason: new GuardUnavailable({ detail }) })
  }

  return Object.defineProperties(guarded, { name: { value: fn.name }, length: { value: fn.length } }) as Fn
}
