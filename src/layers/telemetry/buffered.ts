import type * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import * as Queue from "effect/Queue"
import * as Scheduler from "effect/Scheduler"
import type { GuardEvent } from "../../domain/events.ts"
import * as Check from "../../domain/options/validation.ts"
import { Telemetry } from "../../services/Telemetry.ts"
import { inBackground, inRealTime } from "../realTime.ts"
import { alongside } from "./alongside.ts"

export interface TelemetryOptions<R = never> {
  /** Gets each event in order, on a fiber of its own. An event that it fails on is dropped. */
  readonly sink: (event: GuardEvent) => Effect.Effect<unknown, unknown, R>
  /** How many events may wait for the sink. Later ones are dropped. By default 10,000. */
  readonly capacity?: number | undefined
  /** How long the sink may take over one event, in real time, before it is dropped. By default 10 seconds. */
  readonly sinkTimeout?: Check.TimeSpan | undefined
  /** How long closing waits for the sink to catch up, in real time. By default 1 second. */
  readonly flushTimeout?: Check.TimeSpan | undefined
}

/** In the background, so that a sink that hangs does not keep the process alive. */
const giveUpAfter = (millis: number) => Effect.andThen(inBackground(Effect.sleep(millis)), Effect.fail("hung"))

/** Far more than an agent's fiber gets in one turn, so that a healthy sink keeps up with the agent. */
const DELIVERY_OPS_PER_TURN = 50_000

const checkOptions = Check.validator("telemetry options", {
  sink: Check.requiredCallback,
  capacity: Check.wholeNumber(1),
  sinkTimeout: Check.timeSpan,
  flushTimeout: Check.timeSpan
})

/** Sends events to a sink through a bounded buffer. The sink is told what it missed, by an `EventsDropped` event. */
export const layerTelemetry = <R = never>(options: TelemetryOptions<R>): Layer.Layer<Telemetry, never, R> =>
  Layer.effect(
    Telemetry,
    Effect.gen(function* () {
      checkOptions(options)
      const buffer = yield* Queue.dropping<GuardEvent, Cause.Done>(options.capacity ?? 10_000)
      let dropped = 0

      const delivered = (event: GuardEvent) =>
        Effect.suspend(() => options.sink(event)).pipe(
          Effect.raceFirst(giveUpAfter(Check.toMillis(options.sinkTimeout ?? "10 seconds"))),
          Effect.exit,
          Effect.map(Exit.isSuccess)
        )

      const deliverWaiting = Effect.gen(function* () {
        const event = yield* Queue.take(buffer)
        if (!(yield* delivered(event))) dropped++
        const count = dropped
        if (count === 0) return
        if (yield* delivered({ _tag: "EventsDropped", atMillis: yield* Clock.currentTimeMillis, count }))
          dropped -= count
      })

      // Detached, so that closing need not wait for a sink that cannot be interrupted.
      const delivery = yield* Effect.forever(deliverWaiting, { disableYield: true }).pipe(
        Effect.ignore,
        Effect.provideService(Scheduler.MaxOpsBeforeYield, DELIVERY_OPS_PER_TURN),
        Effect.forkDetach
      )

      yield* Effect.addFinalizer(() =>
        Queue.end(buffer).pipe(
          Effect.andThen(Fiber.await(delivery)),
          Effect.timeoutOption(options.flushTimeout ?? "1 second"),
          // On a stopped test clock, a sink that hangs would hang the program.
          inRealTime,
          Effect.andThen(Effect.sync(() => delivery.interruptUnsafe()))
        )
      )

      return yield* alongside((event) => {
        if (!Queue.offerUnsafe(buffer, event)) dropped++
      })
    })
  )
