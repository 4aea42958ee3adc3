/** Background work, such as polls and renewals. It keeps real time, so a stopped test clock cannot stall it. */
import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import type * as Fiber from "effect/Fiber"
import * as Schedule from "effect/Schedule"

const realClock = Clock.Clock.defaultValue()

const MAX_TIMER_MILLIS = 2 ** 31 - 1

/** The real clock, which shows each timer that it sets. */
const clockShowing = (onTimer: (timer: NodeJS.Timeout) => unknown): Clock.Clock => {
  const sleep = (millis: number): Effect.Effect<void> =>
    Effect.callback((resume) => {
      const wake = () => resume(millis > MAX_TIMER_MILLIS ? sleep(millis - MAX_TIMER_MILLIS) : Effect.void)
      const timer = setTimeout(wake, Math.min(millis, MAX_TIMER_MILLIS))
      onTimer(timer)
      return Effect.sync(() => clearTimeout(timer))
    })
  return Object.assign(Object.create(realClock), { sleep: (time: Duration.Duration) => sleep(Duration.toMillis(time)) })
}

const clockThat = (keepsProcessAlive: () => boolean) => clockShowing((timer) => keepsProcessAlive() || timer.unref())

/** Collects the real timers that an effect sets, so that they can later be told to let the process exit. */
export const collectTimers = <A, E, R>(effect: Effect.Effect<A, E, R>, timers: Array<NodeJS.Timeout>) => {
  const collecting = clockShowing((timer) => timers.push(timer))
  return Effect.updateService(effect, Clock.Clock, (clock) => (clock.sleep === realClock.sleep ? collecting : clock))
}

export const inRealTime = Effect.provideService(Clock.Clock, realClock)

/** In real time, with sleeps that let an idle process exit. */
export const inBackground = Effect.provideService(
  Clock.Clock,
  clockThat(() => false)
)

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
    fiber = Effect.runFork(Effect.provideService(loop, Clock.Clock, clockThat(keepsProcessAlive)))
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
