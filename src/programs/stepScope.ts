import * as Effect from "effect/Effect"
import { constVoid } from "effect/Function"
import type { Cancellation } from "./cancellation.ts"

type Finalizer = () => Effect.Effect<unknown>

/**
 * A step's Scope. As in Effect's own, finalizers run last first, and one that is added after the close runs at once.
 *
 * It differs because a step may be paid for by then. A finalizer that dies is only reported, and one that hangs is left
 * behind once the step is cancelled. So neither can lose the step's value, or keep its hold from ending.
 */
export class StepScope {
  private readonly finalizers: Array<Finalizer> = []
  private isClosed = false
  private readonly cancellation: Cancellation
  private readonly onDefect: (defect: unknown) => Effect.Effect<void>

  constructor(cancellation: Cancellation, onDefect: (defect: unknown) => Effect.Effect<void>) {
    this.cancellation = cancellation
    this.onDefect = onDefect
  }

  /** Takes effect when it is called. Its result has work to do only if the scope has already closed. */
  addFinalizer(finalizer: Finalizer): Effect.Effect<void> {
    this.finalizers.push(finalizer)
    return this.isClosed ? this.close() : Effect.void
  }

  close(): Effect.Effect<void> {
    const { finalizers } = this
    this.isClosed = true
    if (finalizers.length === 0) return Effect.void
    const runAll = Effect.whileLoop({
      while: () => finalizers.length > 0,
      body: () => finalizers.pop()!(),
      step: constVoid
    })
    // After a defect or a hang, the rest go on without it.
    return Effect.flatMap(this.cancellation.finish(Effect.catchDefect(runAll, this.onDefect)), () => this.close())
  }
}
