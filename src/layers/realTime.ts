/** The real clock, for work that a stopped test clock must not stall. */
import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"

const realClock = Clock.Clock.defaultValue()

const MAX_TIMER_MILLIS = 2 ** 31 - 1

/** The real clock, which passes each timer that it sets to `onTimer`. */
const observedClock = (onTimer: (timer: NodeJS.Timeout) => unknown): Clock.Clock => {
  const sleep = (millis: number): Effect.Effect<void> =>
    Effect.callback((resume) => {
      const wake = () => resume(millis > MAX_TIMER_MILLIS ? sleep(millis - MAX_TIMER_MILLIS) : Effect.void)
      const timer = setTimeout(wake, Math.min(millis, MAX_TIMER_MILLIS))
      onTimer(timer)
      return Effect.sync(() => clearTimeout(timer))
    })
  return Object.assign(Object.create(realClock), { sleep: (time: Duration.Duration) => sleep(Duration.toMillis(time)) })
}

/** The real clock. Each of its sleeps lets an idle process exit, unless `keepsProcessAlive` says otherwise. */
export const backgroundClock = (keepsProcessAlive: () => boolean) =>
  observedClock((timer) => keepsProcessAlive() || timer.unref())

/** Collects the real timers that an effect sets, so that they can later be told to let the process exit. */
export const collectTimers = <A, E, R>(effect: Effect.Effect<A, E, R>, timers: Array<NodeJS.Timeout>) => {
  const collecting = observedClock((timer) => timers.push(timer))
  return Effect.updateService(effect, Clock.Clock, (clock) => (clock.sleep === realClock.sleep ? collecting : clock))
}

export const inRealTime = Effect.provideService(Clock.Clock, realClock)

/** In real time, with sleeps that let an idle process exit. */
export const inBackground = Effect.provideService(
  Clock.Clock,
  backgroundClock(() => false)
)
