import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { WatchedCall } from "../../domain/loops/rule.ts"
import { rulesFor } from "../../domain/loops/rules.ts"
import { isOpaque, Tracker } from "../../domain/loops/tracker.ts"
import type { DetectorOptions } from "../../domain/options/session.ts"
import { Detector, type Watch } from "../../services/Detector.ts"

const makeWatch = (options: DetectorOptions, now: Effect.Effect<number>): Watch => {
  const rules = rulesFor(options)
  const counting = rules.filter((rule) => rule.started)
  let tracker: Tracker | undefined

  /** Sessions side by side may well make the same calls, so progress is judged on a session's own steps alone. */
  const trackerFor = ({ nested }: WatchedCall) =>
    options.progress === false || nested ? undefined : (tracker ??= new Tracker(options))

  /** Skips the clock for a step that no rule can say anything about. */
  const judge = <A>(call: WatchedCall, verdict: (nowMillis: number) => A | undefined) =>
    Effect.suspend(() =>
      rules.length === 0 && isOpaque(call) && !tracker?.hasObjection ? Effect.undefined : Effect.map(now, verdict)
    )

  // Every rule must see every step, even when an earlier one objects.
  return {
    check: (call) =>
      judge(call, (at) => [...rules.map((rule) => rule.check(call)), trackerFor(call)?.check(call, at)].find(Boolean)),
    start: (call) =>
      judge(call, (at) => {
        const reason = counting.map((rule) => rule.check(call)).find(Boolean) ?? trackerFor(call)?.check(call, at)
        if (reason) return reason
        for (const rule of counting) rule.started?.(call)
        trackerFor(call)?.started(call, at)
        return undefined
      }),
    finish: (call, result) =>
      judge(call, (at) =>
        [...rules.map((rule) => rule.finished?.(call, result)), trackerFor(call)?.finished(call, result, at)].find(
          Boolean
        )
      ),
    follow: (conversation) => Effect.map(now, (at) => trackerFor({})?.follow(conversation, at)),
    reply: (conversation) => trackerFor({})?.reply(conversation),
    restart: Effect.sync(() => tracker?.restart())
  }
}

export const layerDetector = Layer.succeed(Detector, {
  watch: (options, now) => Effect.sync(() => makeWatch(options, now))
})

/** For a host that opens a session for each call of one agent. */
export const layerOneWatch = (options: DetectorOptions) =>
  Layer.sync(Detector, () => {
    let watch: Watch | undefined
    return { watch: (_, now) => Effect.sync(() => (watch ??= makeWatch(options, now))) }
  })
