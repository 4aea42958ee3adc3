import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import * as Guard from "../adapters/Guard.ts"
import type { CallResult, LoopFinding, WatchedCall } from "../domain/loops/rule.ts"
import type { DetectorOptions } from "../domain/options/session.ts"
import { LoopDetected, StagnationDetected, ToolRepetitionDetected } from "../domain/reasons.ts"
import { conversationOf } from "../domain/wire/conversation.ts"
import { Clock } from "../services/Clock.ts"
import { Detector, type Watch } from "../services/Detector.ts"
import { assertLike, type Bodies, casesOf, type ContractCase, endOf, type LayerUnderTest } from "./contract.ts"

/** Options of `detectorContract`. */
export interface DetectorContractOptions {
  /** The `detector` option of every session in the suite. */
  readonly options?: DetectorOptions
  /**
   * A step that the detector stops within 1,000 repeats, when it gives the same text each time. Without it, the cases that
   * need a loop are left out.
   */
  readonly loop?: Pick<WatchedCall, "name" | "tool" | "args">
}

const MAX_REPEATS = 1000

const firstCall: WatchedCall = { name: "search", tool: "search", args: { query: "tides" } }

const resultOf = (value: unknown, failed = false): CallResult => ({ value, failed, response: undefined })

const isReason = (value: unknown) =>
  [LoopDetected, ToolRepetitionDetected, StagnationDetected].some((reason) => value instanceof reason)

const assertFinding = (finding: LoopFinding | undefined) => {
  const isWarning = finding?._tag === "LoopWarning" && typeof finding.nudge === "string"
  assert.ok(finding === undefined || isWarning || isReason(finding), "Expected undefined, a warning or a reason.")
}

/** Shows a watch one step as the interpreter does, and gives the reason that blocked it. */
const show = Effect.fnUntraced(function* (watch: Watch, call: WatchedCall, result = resultOf("the same")) {
  let reason = yield* watch.check(call)
  reason ??= yield* watch.start(call)
  assert.ok(reason === undefined || isReason(reason), "Expected undefined, or an instance of a loop's reason.")
  if (!reason) assertFinding(yield* watch.finish(call, result))
  return reason
})

/** Gives how many repeats ran before one was stopped. */
const repeatsAllowed = Effect.fnUntraced(function* (watch: Watch, call: WatchedCall) {
  for (let repeats = 0; repeats < MAX_REPEATS; repeats++) if (yield* show(watch, call)) return repeats
  return assert.fail(`The loop was not stopped in ${MAX_REPEATS} repeats.`)
})

/** The cases that a Detector must pass, whatever its rules are. */
export const detectorContract = (
  layer: LayerUnderTest<Detector>,
  { options = {}, loop }: DetectorContractOptions = {}
): ReadonlyArray<ContractCase> => {
  const newWatch = (detector: Detector["Service"]) =>
    Clock.use((clock) => detector.watch(options, clock.monotonicMillis))

  const anyRules: Bodies<Detector["Service"]> = {
    *"lets a session's first step run"() {
      assert.equal(yield* endOf(Guard.session(Guard.step(Effect.void, firstCall), { detector: options })), "ok")
    },

    *"takes any value as an argument or a result, and changes none"(detector) {
      const cycle: Record<string, unknown> = {}
      cycle["self"] = cycle
      const values = [undefined, null, 1n, Symbol(), () => {}, cycle, new Map([[1, 2]]), new Error("down"), [2, 1]]
      for (const value of values) {
        const watch = yield* newWatch(detector)
        for (const call of [{}, { nested: true }, { tool: "search", args: Object.freeze(value), inputs: [value] }])
          yield* show(watch, Object.freeze(call), Object.freeze(resultOf(value, value instanceof Error)))
      }
    },

    *"takes steps that overlap, that never finish, or that were never checked"(detector) {
      const watch = yield* newWatch(detector)
      const calls = ["read", "write", "list"].map((tool) => ({ tool, args: {} }))
      for (const call of calls) assertFinding(yield* watch.start(call))
      for (const call of calls.slice(1).toReversed()) assertFinding(yield* watch.finish(call, resultOf(call.tool)))
    },

    *"lets a conversation's first turn through, and can be restarted"(detector) {
      const watch = yield* newWatch(detector)
      const conversation = conversationOf([
        { role: "user", content: "When is high tide?" },
        { role: "assistant", tool_calls: [{ id: "1", function: { name: "search", arguments: "{}" } }] },
        { role: "tool", tool_call_id: "1", content: "At noon." }
      ])
      yield* watch.restart
      assert.equal(yield* watch.follow(conversation), undefined)
      yield* watch.restart
      assert.equal(yield* show(watch, firstCall), undefined)
    },

    *"works when it is spread into another object"(detector) {
      const copy = { ...(yield* newWatch({ ...detector })) }
      assert.equal(yield* show(copy, firstCall), undefined)
      assertFinding(yield* copy.follow({ turns: [], endsWithPerson: false }))
      yield* copy.restart
    }
  }

  const withLoop = (call: WatchedCall): Bodies<Detector["Service"]> => ({
    *"keeps each session's steps apart"(detector) {
      const [first, second] = [yield* newWatch(detector), yield* newWatch(detector)]
      const allowed = yield* repeatsAllowed(first, call)
      assert.ok(allowed > 0)
      assert.equal(yield* repeatsAllowed(second, call), allowed)
    },

    *"counts nothing in check"(detector) {
      const allowed = yield* repeatsAllowed(yield* newWatch(detector), call)
      const watch = yield* newWatch(detector)
      for (let checks = 0; checks <= allowed; checks++) assert.equal(yield* watch.check(call), undefined)
      assert.equal(yield* repeatsAllowed(watch, call), allowed)
    },

    *"does nothing until an Effect is run"(detector) {
      const allowed = yield* repeatsAllowed(yield* newWatch(detector), call)
      const watch = yield* newWatch(detector)
      for (let built = 0; built <= allowed; built++) void [watch.start(call), watch.finish(call, resultOf("the same"))]
      assert.equal(yield* repeatsAllowed(watch, call), allowed)
    },

    *"blocks a session's loop, which opens its circuit"() {
      const session = yield* Guard.open({ detector: options })
      const step = Guard.step(Effect.succeed("the same"), call)
      const end = yield* endOf(session.run(Effect.replicateEffect(step, MAX_REPEATS)))
      assert.match(end, /^StepBlocked (Loop|ToolRepetition|Stagnation)Detected$/)
      assert.equal(yield* endOf(session.run(step)), "StepBlocked CircuitOpen")
      assertLike(yield* session.summary, { blocked: 2 })
    }
  })

  return casesOf(Detector, layer, { ...anyRules, ...(loop && withLoop(loop)) })
}
