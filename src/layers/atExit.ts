import * as Effect from "effect/Effect"

/** One listener serves any number of layers. */
const waiting = new Set<() => void>()
const runAll = () => waiting.forEach((run) => run())

/**
 * For a program that ends without closing, while `isNeeded`. It tries once, or a store that is away would keep the
 * program from ending.
 */
export const beforeExit = Effect.fnUntraced(function* (isNeeded: () => boolean, lastTry: Effect.Effect<unknown>) {
  const fork = Effect.runForkWith(yield* Effect.context<never>())
  let hasFailed = false
  const run = () => {
    if (hasFailed || !isNeeded()) return
    hasFailed = true
    fork(lastTry).addObserver(() => (hasFailed = isNeeded()))
  }
  if (waiting.size === 0) process.on("beforeExit", runAll)
  waiting.add(run)
  yield* Effect.addFinalizer(() =>
    Effect.sync(() => waiting.delete(run) && waiting.size === 0 && process.off("beforeExit", runAll))
  )
})
