import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import { Background } from "../../services/Background.ts"
import { beforeExit } from "../atExit.ts"
import { inRealTime } from "../realTime.ts"
import { releaseSocket, watchSockets } from "./sockets.ts"

/** The official SDKs wait as long for a reply. */
const MAX_MILLIS = 600_000
const MAX_AT_ONCE = 1000

/** How long the work still has once the layer closes, or the process has nothing else to do. */
const GRACE_MILLIS = 2000

export const layerBackground = Layer.fresh(
  Layer.effect(
    Background,
    Effect.gen(function* () {
      const running = new Set<() => void>()
      const idle = Latch.makeUnsafe(true)
      let isClosed = false

      const briefly = inRealTime(Effect.timeoutOption(idle.await, GRACE_MILLIS))
      const stopAll = Effect.sync(() => running.forEach((stop) => stop()))
      // The second wait is for the stopped steps to be charged.
      const finish = briefly.pipe(Effect.andThen(stopAll), Effect.andThen(briefly))

      yield* watchSockets
      yield* beforeExit(() => running.size > 0, finish)
      yield* Effect.addFinalizer(() => {
        isClosed = true
        return running.size > 0 ? finish : Effect.void
      })

      return {
        admit: Effect.fnUntraced(function* (stop: () => void) {
          if (isClosed || running.size >= MAX_AT_ONCE) return stop()
          const timer = setTimeout(stop, MAX_MILLIS).unref()
          running.add(stop)
          idle.closeUnsafe()
          yield* Effect.addFinalizer(() =>
            Effect.sync(() => {
              clearTimeout(timer)
              running.delete(stop)
              if (running.size === 0) idle.openUnsafe()
            })
          )
          yield* releaseSocket
        })
      }
    })
  )
)
