import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Call, CallResult, Rule } from "../../domain/loops/rule.ts"
import { rulesFor } from "../../domain/loops/rules.ts"
import { isOpaque, Tracker } from "../../domain/loops/tracker.ts"
import type { DetectorOptions } from "../../domain/options/session.ts"
import type { Conversation } from "../../domain/wire/conversation.ts"
import { Detector, type Watch } from "../../services/Detector.ts"

/** Every rule must see every step, even when an earlier one objects. */
class MemoryWatch implements Watch {
  private readonly options: DetectorOptions
  private readonly now: Effect.Effect<number>
  private readonly rules: ReadonlyArray<Rule>
  private readonly counting: ReadonlyArray<Rule>
  private tracker: Tracker | undefined

  constructor(options: DetectorOptions, now: Effect.Effect<number>) {
    this.options = options
    this.now = now
    this.rules = rulesFor(options)
    this.counting = this.rules.filter((rule) => rule.started)
  }

  check(call: Call) {
    if (this.ignores(call)) return Effect.undefined
    return Effect.map(this.now, (at) =>
      [...this.rules.map((rule) => rule.check(call)), this.trackerFor(call)?.check(call, at)].find(Boolean)
    )
  }

  start(call: Call) {
    if (this.ignores(call)) return Effect.undefined
    return Effect.map(this.now, (at) => {
      const { counting } = this
      const reason = counting.map((rule) => rule.check(call)).find(Boolean) ?? this.trackerFor(call)?.check(call, at)
      if (reason) return reason
      for (const rule of counting) rule.started?.(call)
      this.trackerFor(call)?.started(call, at)
      return undefined
    })
  }

  finish(call: Call, result: CallResult) {
    if (this.ignores(call)) return Effect.undefined
    return Effect.map(this.now, (at) =>
      [
        ...this.rules.map((rule) => rule.finished?.(call, result)),
        this.trackerFor(call)?.finished(call, result, at)
      ].find(Boolean)
    )
  }

  follow(conversation: Conversation) {
    return Effect.map(this.now, (at) => this.trackerFor({})?.follow(conversation, at))
  }

  get restart() {
    return Effect.sync(() => this.tracker?.restart())
  }

  private ignores(call: Call): boolean {
    return this.rules.length === 0 && isOpaque(call) && !this.tracker?.hasObjection
  }

  /** Sessions side by side may well make the same calls, so progress is judged on a session's own steps alone. */
  private trackerFor({ nested }: Call): Tracker | undefined {
    return this.options.progress === false || nested ? undefined : (this.tracker ??= new Tracker(this.options))
  }
}

export const layerDetector = Layer.succeed(Detector, {
  watch: (options, now) => Effect.sync(() => new MemoryWatch(options, now))
})

/** For a host that opens a session for each call of one agent. */
export const layerOneWatch = (options: DetectorOptions) =>
  Layer.sync(Detector, () => {
    let watch: Watch | undefined
    return { watch: (_, now) => Effect.sync(() => (watch ??= new MemoryWatch(options, now))) }
  })
