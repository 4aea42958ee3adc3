/**
 * Cancels work with a reason. Each session and each step has a `Cancellation`, under that of the session or step around it.
 *
 * Fiber interruption alone cannot do this job. An interruption carries no reason, and with promises a step's fiber is no
 * child of its session's.
 */
import * as Clock from "effect/Clock"
import type * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { constVoid } from "effect/Function"
import type * as Scope from "effect/Scope"
import type { Reason } from "../domain/reasons.ts"
import { LinkedList } from "../domain/util/linkedList.ts"

/** How long cancelled work still waits for its services, all together. */
const SERVICE_GRACE_MILLIS = 1000

/** The caller's clock may be a test's, which stands still. */
const inRealTime = Effect.provideService(Clock.Clock, Clock.Clock.defaultValue())

type AnyFiber = Fiber.Fiber<unknown, unknown>

export class Cancellation {
  private parent: Cancellation | undefined
  private ownReason: Reason | undefined
  private readonly listeners = new LinkedList<(reason: Reason) => void>()
  /** It listens to its parent only while something listens to it, so it never has to be closed. */
  private leaveParent: (() => void) | undefined
  private graceEndsAtMillis: number | undefined

  constructor(parent?: Cancellation) {
    this.parent = parent
  }

  /** Why it was cancelled, or an ancestor was. It never changes once it is set. */
  get reason(): Reason | undefined {
    return this.ownReason ?? this.parent?.reason
  }

  /** Waits for the reason. */
  get await(): Effect.Effect<Reason> {
    return Effect.callback((resume) => Effect.sync(this.onCancel((reason) => resume(Effect.succeed(reason)))))
  }

  /** Every descendant has the reason before any listener is called, so a fiber that wakes can start nothing. */
  cancel(reason: Reason): void {
    if (this.reason) return
    this.ownReason = reason
    this.notify(reason)
  }

  /** From now on its ancestors cannot cancel it. This holds even for a cancel whose listeners are still being called. */
  detach(): void {
    this.leaveParent?.()
    this.parent = this.leaveParent = undefined
  }

  /** Calls the listener once, unless the function that this returns is called first. */
  onCancel(listener: (reason: Reason) => void): () => void {
    if (this.reason) return (listener(this.reason), constVoid)
    const remove = this.listeners.append((reason) => (unsubscribe(), listener(reason)))
    const unsubscribe = () => {
      remove()
      if (!this.listeners.first) this.leaveParent = void this.leaveParent?.()
    }
    this.leaveParent ??= this.parent?.onCancel((reason) => this.notify(reason))
    return unsubscribe
  }

  /** Until the scope closes, cancelling `other` cancels this too. */
  follow(other: Cancellation): Effect.Effect<unknown, never, Scope.Scope> {
    const subscribe = Effect.sync(() => other.onCancel((reason) => this.cancel(reason)))
    return Effect.acquireRelease(subscribe, (unsubscribe) => Effect.sync(unsubscribe))
  }

  /** For users' code. A cancel interrupts it, waits until it has ended, and fails with the reason. */
  orInterrupt<A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E | Reason, R> {
    return this.race(effect, Fiber.interrupt)
  }

  /** For services, which may hang. A cancel interrupts them too, but waits only for the grace period. */
  orAbandon<A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E | Reason, R> {
    return this.race(effect, (fiber) => (fiber.interruptUnsafe(), this.awaitBriefly(fiber)))
  }

  /** For clean-up, which always runs to its end. After a cancel or an interruption, it is awaited only for the grace period. */
  finish(cleanUp: Effect.Effect<unknown>): Effect.Effect<unknown> {
    return Effect.contextWith((context: Context.Context<never>) => {
      const fiber = Effect.runForkWith(context)(cleanUp)
      if (fiber.pollUnsafe()) return Effect.void
      return Effect.catchCause(Effect.interruptible(this.join(fiber)), () => this.awaitBriefly(fiber))
    })
  }

  /** The check and the start are one synchronous call, so nothing starts after `cancel` has returned. */
  private race<A, E, R>(effect: Effect.Effect<A, E, R>, stop: (fiber: AnyFiber) => Effect.Effect<unknown>) {
    return Effect.uninterruptibleMask((restore) =>
      Effect.contextWith((context: Context.Context<R>): Effect.Effect<A, E | Reason> => {
        if (this.reason) return Effect.fail(this.reason)
        const fiber = Effect.runForkWith(context)(effect)
        return fiber.pollUnsafe() ?? Effect.onError(restore(this.join(fiber)), () => stop(fiber))
      })
    )
  }

  /** Gives the fiber's exit, or fails with the reason. */
  private join<A, E>(fiber: Fiber.Fiber<A, E>): Effect.Effect<A, E | Reason> {
    return Effect.callback((resume) => {
      const unsubscribe = this.onCancel((reason) => resume(Effect.fail(reason)))
      fiber.addObserver((exit) => (unsubscribe(), resume(exit)))
    })
  }

  private awaitBriefly(fiber: AnyFiber): Effect.Effect<unknown> {
    if (fiber.pollUnsafe()) return Effect.void
    this.graceEndsAtMillis ??= performance.now() + SERVICE_GRACE_MILLIS
    return inRealTime(Effect.timeoutOption(Fiber.await(fiber), this.graceEndsAtMillis - performance.now()))
  }

  /** Each listener unsubscribes itself when it is called. */
  private notify(reason: Reason): void {
    while (this.listeners.first) this.listeners.first(reason)
  }
}
