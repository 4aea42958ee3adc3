/** Runs a recording through the interpreter, on a clock of its own. Its steps only give back what was recorded. */
import * as Effect from "effect/Effect"
import type { Stop } from "../../domain/errors.ts"
import { declaredWaitMillis, type RecordedStep, type Recording } from "../../domain/loops/recording.ts"
import type { SessionOptions } from "../../domain/options/session.ts"
import type { Reason } from "../../domain/reasons.ts"
import { personSpoke, takeNudge } from "../../programs/gates/detector.ts"
import { declaredStep } from "../../programs/plans/declared.ts"
import { session } from "../../programs/session.ts"
import { Session } from "../../programs/state/Session.ts"
import { Clock } from "../../services/Clock.ts"

export interface Replayed {
  readonly id: Recording["id"]
  readonly steps: number
  /** How many steps had run at the first warning. */
  warnedAt: number | null
  /** How many steps ran before the first block. */
  stoppedAt: number | null
  nudge?: string
  reason?: Reason
}

const stepOf = ({ tool, args, result, text }: RecordedStep, passTime: Effect.Effect<unknown>) => {
  const options = tool === undefined ? { args, response: () => text } : { name: tool, tool, args, byModel: true }
  // It yields, so that the steps of one round are in flight together. A result that was not recorded may have been new.
  return declaredStep<unknown, never, never>(
    Effect.as(Effect.andThen(Effect.yieldNow, passTime), result === undefined ? Symbol() : result),
    options
  )
}

export const replay = Effect.fnUntraced(function* ({ id, rounds }: Recording, options: SessionOptions) {
  const outcome: Replayed = {
    id,
    steps: rounds.reduce((sum, { steps }) => sum + steps.length, 0),
    warnedAt: null,
    stoppedAt: null
  }
  const isTimed = rounds.some(({ atMillis }) => atMillis !== undefined)
  let nowMillis = rounds.find(({ atMillis }) => atMillis !== undefined)?.atMillis ?? 0
  const now = Effect.sync(() => nowMillis)

  const body = Effect.gen(function* () {
    const { session: state } = yield* Session
    for (const { steps, followsPerson, atMillis = nowMillis } of rounds) {
      nowMillis = Math.max(nowMillis, atMillis)
      if (followsPerson) yield* personSpoke(state)
      const endMillis = nowMillis + (isTimed ? 0 : Math.max(...steps.map(declaredWaitMillis)))
      const passTime = Effect.sync(() => (nowMillis = endMillis))
      const before = state.counts.started
      const stops = yield* Effect.forEach(
        steps,
        (each) => Effect.match(stepOf(each, passTime), { onSuccess: () => undefined, onFailure: (stop: Stop) => stop }),
        { concurrency: "unbounded" }
      )
      const nudge = takeNudge(state)
      if (nudge && !outcome.nudge) Object.assign(outcome, { warnedAt: state.counts.started, nudge })
      const first = stops.findIndex(Boolean)
      if (first < 0) continue
      Object.assign(outcome, { stoppedAt: before + first, reason: stops[first]!.reason })
      return
    }
  })
  yield* session(body, options, { around: undefined }).pipe(
    Effect.provideService(Clock, { wallMillis: now, monotonicMillis: now, sleep: () => Effect.never }),
    Effect.orDie
  )
  return outcome
})
