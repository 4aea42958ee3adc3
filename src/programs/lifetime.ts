import { getEventListeners, setMaxListeners } from "node:events"
import type * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import { StepInterrupted } from "../domain/errors.ts"
import type { Reason } from "../domain/reasons.ts"
import { type Place, Roster } from "../domain/roster.ts"
import { BoundedMap } from "../domain/util/boundedMap.ts"

/** Puts back the caller's interruptibility, as handed out by `Effect.uninterruptibleMask`. */
export type Restore = <A, E, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R>

/** Some SDKs never remove their listener, so only this many signals of ended steps are kept. */
const MAX_LINGERING = 1000

/** A stop, so that `stopOf` knows an abort by the guard. The charge is not known yet, and is on the step's own error. */
const abortReason = (reason: Reason) => new StepInterrupted({ reason, chargedUsd: 0 })

/**
 * The time during which a session or step may run. Cutting it also cuts everything that it owns.
 *
 * The tree of fibers cannot do this job: an interruption carries no reason, and a step's fiber is no child of its
 * session's.
 */
export class Lifetime {
  /** Why it was cut. Once set it stays, and whatever starts under it is born cut. */
  reason: Reason | undefined
  private readonly owners: ReadonlyArray<Lifetime | undefined>
  private members: Roster<Lifetime> | undefined
  /** Its place with each of its owners, until it ends. */
  private places: ReadonlyArray<Place<Lifetime> | undefined> | undefined
  /**
   * Makes a cut that reaches this lifetime abort its signals one turn later. An SDK that was given one of them ends its
   * stream without a word when it aborts, so the stream's own error must get there first.
   */
  delaysSignals = false
  /** What `run` started last. */
  private fiber: Fiber.Fiber<unknown, unknown> | undefined
  private interruptWhen: "cut" | "drained" = "cut"
  private controller: AbortController | undefined
  /** The signals of ended members that something still listens to. */
  private lingering: BoundedMap<AbortSignal, AbortController> | undefined
  private onEmpty: Set<() => void> | undefined

  constructor(...owners: ReadonlyArray<Lifetime | undefined>) {
    this.owners = owners
    this.reason = owners.find((owner) => owner?.reason)?.reason
    // One that is born cut will not run, and a stream of them must not keep its owners from draining.
    if (!this.reason) this.places = owners.map((owner) => owner && (owner.members ??= new Roster()).join(this))
  }

  /** With `spareLingering`, work that a completed step handed to its caller, such as a stream, may go on. */
  cut(reason: Reason, { spareLingering = false } = {}): void {
    if (this.reason) return
    // Mark everything before waking anything, since a woken fiber runs at once and may try another step.
    const marked = new Set<Lifetime>([this])
    for (const lifetime of marked) {
      lifetime.reason = reason
      for (const member of lifetime.members ?? []) if (!member.reason) marked.add(member)
    }
    const abortSignals = () => {
      // One error serves every signal, since each would capture a stack trace.
      let stop: StepInterrupted | undefined
      const abort = (controller: AbortController) => controller.abort((stop ??= abortReason(reason)))
      for (const lifetime of marked) {
        if (lifetime.controller) abort(lifetime.controller)
        if (!spareLingering) lifetime.lingering?.forEach(abort)
        lifetime.lingering = undefined
      }
    }
    if ([...marked].some((lifetime) => lifetime.delaysSignals)) setImmediate(abortSignals)
    else abortSignals()
    for (const lifetime of marked) lifetime.interrupt()
  }

  /** Aborts when the lifetime is cut. */
  get signal(): AbortSignal {
    if (!this.controller) {
      this.controller = new AbortController()
      // Every request of a burst may listen, and Node would take that for a leak.
      if (!this.reason) setMaxListeners(0, this.controller.signal)
      else this.controller.abort(abortReason(this.reason))
    }
    return this.controller.signal
  }

  end(): void {
    const { controller, owners, places } = this
    if (controller && !this.reason && getEventListeners(controller.signal, "abort").length > 0)
      owners[0]?.keep(controller)
    this.places = this.fiber = undefined
    places?.forEach((place, index) => {
      place?.roster.leave(place)
      if (place?.roster.isEmpty) owners[index]!.onEmpty?.forEach((wake) => wake())
    })
  }

  /** Keeps an ended member's signal, to abort it if this lifetime is cut. */
  keep(controller: AbortController): void {
    ;(this.lingering ??= new BoundedMap(MAX_LINGERING)).set(controller.signal, controller)
  }

  /** Waits until all that it owns has ended, and until their callers have had a turn to see how. */
  drained(): Effect.Effect<void> {
    return Effect.suspend(() => {
      if (this.members?.isEmpty ?? true) return Effect.void
      const emptied = Effect.callback<void>((resume) => {
        const wake = () => {
          this.onEmpty?.delete(wake)
          resume(Effect.yieldNow)
        }
        if (this.members?.isEmpty ?? true) return resume(Effect.void)
        ;(this.onEmpty ??= new Set()).add(wake)
        return Effect.sync(() => this.onEmpty?.delete(wake))
      })
      return Effect.andThen(emptied, this.drained())
    })
  }

  /**
   * Starts an effect at once on a fiber of its own, from an uninterruptible region, and returns only once that fiber has
   * ended. It is interrupted with the caller, and when this lifetime is cut: at once, or when it has drained.
   */
  run<A, E, R>(
    effect: Effect.Effect<A, E, R>,
    context: Context.Context<R>,
    restore: Restore,
    interruptWhen: "cut" | "drained" = "cut"
  ): Effect.Effect<Exit.Exit<A, E>> {
    const fiber = Effect.runForkWith(context)(effect)
    const exit = fiber.pollUnsafe()
    if (exit) return Effect.succeed(exit)
    this.fiber = fiber
    this.interruptWhen = interruptWhen
    if (this.reason) this.interrupt()
    return Effect.catchCause(restore(Fiber.await(fiber)), () =>
      Effect.andThen(Fiber.interrupt(fiber), Fiber.await(fiber))
    )
  }

  private interrupt(): void {
    const { fiber } = this
    if (!fiber || fiber.pollUnsafe()) return
    if (this.interruptWhen === "cut") return fiber.interruptUnsafe()
    Effect.runForkWith(fiber.context)(Effect.andThen(this.drained(), Fiber.interrupt(fiber)))
  }

  /** `run`, for one of the guard's own waits. */
  wait<A, E>(effect: Effect.Effect<A, E>, restore: Restore): Effect.Effect<Exit.Exit<A, E>> {
    return Effect.contextWith((context: Context.Context<never>) => this.run(effect, context, restore))
  }
}
