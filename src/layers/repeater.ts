/** Background work, such as polls and renewals, in real time. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type * as Fiber from "effect/Fiber"
import * as Schedule from "effect/Schedule"
import { backgroundClock } from "./realTime.ts"

interface Options {
  /** The pause before each run. */
  readonly everyMillis: number
  /** The repeater does not start, and stops by itself, when this is false. */
  readonly isNeeded?: () => boolean
  /** Asked at each pause. */
  readonly keepsProcessAlive?: () => boolean
}

/** Repeats a task whether or not it fails. The task runs with no services, whoever started it. */
export const makeRepeater = (task: Effect.Effect<unknown, unknown>, options: Options) => {
  const { everyMillis, isNeeded = () => true, keepsProcessAlive = () => false } = options
  let fiber: Fiber.Fiber<unknown> | undefined
  let isClosed = false

  const stop = () => {
    const running = fiber
    fiber = undefined
    running?.interruptUnsafe()
  }
  const run = Effect.suspend(() => (isNeeded() ? Effect.ignoreCause(task) : Effect.succeed(stop())))
  const loop = Effect.schedule(run, Schedule.spaced(everyMillis))

  /** Returns whether this call started it. */
  const start = (): boolean => {
    if (fiber || isClosed || !isNeeded()) return false
    fiber = Effect.runFork(Effect.provideService(loop, Clock.Clock, backgroundClock(keepsProcessAlive)))
    return true
  }
  return {
    start,
    startOrStop: () => void (isNeeded() ? start() : stop()),
    close: () => {
      isClosed = true
      stop()
    }
  }
}

export type Repeater = ReturnType<typeof makeRepeater>
