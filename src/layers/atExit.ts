import * as Effect from "effect/Effect"

/** One listener serves any number of layers. */
const waiting = new Set<() => void>()
const runAll = () => waiting.forEach((run) => run())

/**
 * Runs `lastTry` if the program is about to exit without closing, and `isNeeded`. After a failure it does not try
 * again, or a store that is down would keep the program from exiting.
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
