import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"

/** Counts work in flight, so that someone can wait until there is none. */
export class WaitGroup {
  private count = 0
  private emptied: Latch.Latch | undefined

  /** Counts an effect in each of some groups while it runs. */
  static during<A, E, R>(groups: ReadonlyArray<WaitGroup>, effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> {
    if (groups.length === 0) return effect
    return Effect.acquireUseRelease(
      Effect.sync(() => groups.forEach((group) => group.enter())),
      () => effect,
      () => Effect.sync(() => groups.forEach((group) => group.leave()))
    )
  }

  /** After a wait it yields once, so that the callers of that work see how it ended. */
  get idle(): Effect.Effect<void> {
    return Effect.suspend(() =>
      this.count === 0 ? Effect.void : Effect.andThen((this.emptied ??= Latch.makeUnsafe()).await, Effect.yieldNow)
    )
  }

  get isEmpty(): boolean {
    return this.count === 0
  }

  enter(): void {
    if (this.count++ === 0) this.emptied = undefined
  }

  leave(): void {
    if (--this.count === 0) this.emptied?.openUnsafe()
  }
}
