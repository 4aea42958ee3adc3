/** A Detector with one rule of its own: a tool may be called only so many times until a person speaks. */
import { Detector, type LoopReason, ToolRepetitionDetected, type Watch, type WatchedCall } from "breakwater"
import { Effect, Layer } from "effect"

const makeWatch = (maxCalls: number): Watch => {
  const calls = new Map<string, number>()

  const judge = ({ tool }: WatchedCall): LoopReason | undefined =>
    tool !== undefined && (calls.get(tool) ?? 0) >= maxCalls
      ? new ToolRepetitionDetected({ tool, repetitions: maxCalls })
      : undefined

  return {
    check: (call) => Effect.sync(() => judge(call)),
    start: (call) =>
      Effect.sync(() => {
        const reason = judge(call)
        if (!reason && call.tool !== undefined) calls.set(call.tool, (calls.get(call.tool) ?? 0) + 1)
        return reason
      }),
    finish: () => Effect.undefined,
    follow: () => Effect.undefined,
    restart: Effect.sync(() => calls.clear())
  }
}

export const layerCallLimit = (maxCalls: number): Layer.Layer<Detector> =>
  Layer.succeed(Detector, { watch: () => Effect.sync(() => makeWatch(maxCalls)) })
