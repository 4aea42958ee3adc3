/** Starts sessions around plain functions. */
import { types } from "node:util"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Fiber from "effect/Fiber"
import * as Predicate from "effect/Predicate"
import * as Scope from "effect/Scope"
import { StepBlocked } from "../../domain/errors.ts"
import { type SessionOptions, sessionValidator } from "../../domain/options/session.ts"
import * as Check from "../../domain/options/validation.ts"
import { GuardUnavailable } from "../../domain/reasons.ts"
import { collectTimers } from "../../layers/realTime.ts"
import type { Cancellation } from "../../programs/cancellation.ts"
import { open, within } from "../../programs/session.ts"
import type { SessionHistory } from "../../programs/state/SessionHistory.ts"
import type { Current } from "../../programs/state/Step.ts"
import type { Services } from "../../services/index.ts"
import { type Ambient, ambientFor, outside, storage } from "./ambient.ts"
import { call, toPromise, unwrap } from "./bridge.ts"
import { withHandle } from "./handle.ts"
import type { Fetch, OpenSession, Session } from "./Session.ts"
import { Reading } from "./streams/reading.ts"
import { hasWholeBody, isResponse, isUnreadStream, readThrough } from "./streams/sources.ts"
import type { InRequest } from "./workerd.ts"

/** A session's options, with those that only promises need. */
export interface ShieldSessionOptions extends SessionOptions {
  /** How long steps that have started may go on after the body has ended, since they are paid for. By default 5 seconds. */
  readonly grace?: Check.TimeSpan | undefined
  /**
   * How long a stream that the body returned may go unread before the session ends. By default a minute. A later read
   * then fails, unless the stream makes no steps: a file, a cursor or an SDK's page can still be read, even after the
   * shield has closed.
   */
  readonly idleTimeout?: Check.TimeSpan | undefined
  /** Starts afresh, outside the limits of any session around the caller, as a job that schedules its next run needs. */
  readonly detached?: boolean | undefined
}

/** What sessions need of their shield. */
export interface ShieldCore {
  readonly cancellation: Cancellation
  /** Holds the sessions that were opened and not yet closed. */
  readonly scope: Scope.Scope
  /** The agent of a session that neither names one nor is inside one that does. */
  readonly agent: string | undefined
  /** The history of the tool calls that are made outside any session. */
  readonly history: SessionHistory
  /** What really sends a request. */
  readonly fetch: Fetch
  readonly inRequest: InRequest
  /** Closing the shield waits for the fiber. */
  readonly fork: <A, E>(effect: Effect.Effect<A, E, Services>) => Fiber.Fiber<A, unknown>
}

const DEFAULT_GRACE_MILLIS = 5000
const DEFAULT_IDLE_MILLIS = 60_000

const checkOptions = sessionValidator({
  grace: Check.timeSpan,
  idleTimeout: Check.timeSpan,
  detached: Check.flag
})

/** A synchronous generator's body runs after the call has returned, and so after its session has ended. */
const checkBody = (body: unknown): void => {
  if (!Predicate.isFunction(body)) throw Check.invalid("session", "its body must be a function")
  if (types.isGeneratorFunction(body) && !types.isAsyncFunction(body))
    throw Check.invalid(
      "session",
      "its body cannot be a synchronous generator. Make it async, or guard the loop that reads it"
    )
}

const callerOf = (options: ShieldSessionOptions) => (options?.detached ? undefined : storage.getStore())

const openIn = (core: ShieldCore, options: ShieldSessionOptions, caller: Ambient | undefined) =>
  core.inRequest(openAround(core, options, caller?.current), caller?.shield === core.cancellation ? caller : undefined)

const openAround = Effect.fnUntraced(function* (
  core: ShieldCore,
  options: ShieldSessionOptions,
  around: Current | undefined
) {
  checkOptions(options)
  const graceMillis = Check.toMillis(options.grace ?? DEFAULT_GRACE_MILLIS)
  const agent = options.agent ?? (around?.session.agent === undefined ? core.agent : undefined)
  const opening = open(
    { ...options, agent, onLimit: outside(options.onLimit) },
    { around, graceMillis, owner: core.cancellation }
  )
  const deadlineTimers: Array<NodeJS.Timeout> = []
  const current = yield* options.limits?.duration ? collectTimers(opening, deadlineTimers) : opening
  const services = yield* Effect.context<never>()
  return { ambient: withHandle({ shield: core.cancellation, current, services }, core.fetch), deadlineTimers }
})

const runBody = <A>(ambient: Ambient, body: (session: Session) => A | PromiseLike<A>) =>
  within(
    ambient.current,
    call(ambient, () => body(ambient.handle))
  )

/** Gives the body's value at once. If that is a stream, the session is closed later, when the stream has been read. */
const launch = <A>(
  core: ShieldCore,
  options: ShieldSessionOptions,
  body: (session: Session) => A | PromiseLike<A>,
  mustNotWait?: () => boolean
) => {
  const caller = callerOf(options)
  const session = Effect.fnUntraced(function* (scope: Scope.Closeable) {
    // A body in the place of the options is reported as bad options.
    if (!Predicate.isFunction(options)) checkBody(body)
    const { ambient, deadlineTimers } = yield* Scope.provide(openIn(core, options, caller), scope)
    const value = yield* runBody(ambient, body)
    const mayBeWhole = isResponse(value) && !mustNotWait?.()
    if (!isUnreadStream(value) || (mayBeWhole && (yield* runBody(ambient, () => hasWholeBody(value)))))
      return yield* Effect.as(Scope.close(scope, Exit.void), value)

    const reading = new Reading(ambient, Check.toMillis(options.idleTimeout ?? DEFAULT_IDLE_MILLIS), deadlineTimers)
    const stream = readThrough(reading, value)
    yield* Effect.forkDetach(
      reading.keepOpen((exit) => Scope.close(scope, exit)),
      { startImmediately: true }
    )
    return stream
  })
  return { fiber: core.fork(inOwnScope(core, session)), around: caller?.current }
}

/** The scope is closed if the effect fails, and otherwise stays open, at most until the shield closes. */
const inOwnScope = <A, E, R>(core: ShieldCore, effect: (scope: Scope.Closeable) => Effect.Effect<A, E, R>) =>
  Effect.flatMap(Scope.fork(core.scope), (scope) =>
    Effect.onError(effect(scope), (cause) => Scope.close(scope, Exit.failCause(cause)))
  )

export const openSession = async (core: ShieldCore, options: ShieldSessionOptions): Promise<OpenSession> => {
  const caller = callerOf(options)
  const opening = inOwnScope(core, (scope) =>
    Effect.map(Scope.provide(openIn(core, options, caller), scope), ({ ambient }) => ({ own: ambient, scope }))
  )
  const { own, scope } = await toPromise(core.fork(opening))
  let closing: Promise<void> | undefined
  // Once the shield has begun to close, it closes the session itself.
  const close = () => (closing ??= toPromise(core.fork(Scope.close(scope, Exit.void))).catch(() => {}))
  const run: OpenSession["run"] = async (body) => {
    checkBody(body)
    return toPromise(core.fork(runBody(ambientFor(own), body)), own.current)
  }
  return Object.assign(own.handle, { run, close, [Symbol.asyncDispose]: close })
}

export const runSession = <A>(
  core: ShieldCore,
  options: ShieldSessionOptions,
  body: (session: Session) => A | PromiseLike<A>
): Promise<A> => {
  const { fiber, around } = launch(core, options, body)
  return toPromise(fiber, around)
}

/** Gives one request a session of its own, which lasts until its stream has ended. */
export const aloneIn =
  (core: ShieldCore): Fetch =>
  (input, init) =>
    new Promise((resolve, reject) => {
      let hasBegun = false
      const send = (alone: Session) => {
        hasBegun = true
        return alone.fetch(input, init).then(resolve, reject)
      }
      runSession(core, { grace: Infinity }, send).catch((error) => hasBegun || reject(error))
    })

export type AnyFunction = (this: never, ...args: Array<never>) => unknown

/** A synchronous function stays synchronous: it returns its value, or throws, with no promise in between. */
export const wrap = <Fn extends AnyFunction>(core: ShieldCore, options: ShieldSessionOptions, fn: Fn): Fn => {
  checkOptions(options)
  checkBody(fn)

  async function* guardedGenerator(this: never, ...args: Array<never>) {
    return yield* await runSession(core, options, () => fn.apply(this, args) as AsyncGenerator)
  }

  function guarded(this: never, ...args: Array<never>): unknown {
    let called = undefined as Exit.Exit<unknown, unknown> | undefined
    const { fiber, around } = launch(
      core,
      options,
      () => {
        called = Effect.runSyncExit(Effect.sync(() => fn.apply(this, args)))
        return unwrap(called)
      },
      () => called?._tag === "Success" && !Predicate.isPromiseLike(called.value)
    )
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

  const wrapped = types.isGeneratorFunction(fn) ? guardedGenerator : guarded
  return Object.defineProperties(wrapped, { name: { value: fn.name }, length: { value: fn.length } }) as Fn
}
