/** The firewall for `effect/ai` toolkits. */
import * as AiError from "effect/ai/AiError"
import type * as Tool from "effect/ai/Tool"
import type * as Toolkit from "effect/ai/Toolkit"
import type * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Queue from "effect/Queue"
import * as Result from "effect/Result"
import * as Stream from "effect/Stream"
import { isStop, type Stop } from "../../domain/errors.ts"
import { withNudge } from "../../domain/loops/warning.ts"
import { tryTool } from "../../programs/plans/tool.ts"
import { Session } from "../../programs/state/Session.ts"
import type { Step } from "../../programs/state/Step.ts"
import { WaitGroup } from "../../programs/state/WaitGroup.ts"
import { checkOptions, finalStopOf, type FrameworkOptions, optionsFor } from "./shared.ts"

type AnyResult = Tool.HandlerResult<Tool.Any>

/** Every tool's results may hold this, whatever its own schemas say. */
const notRun = (type: "execution-denied" | "execution-interrupted", reason: string): AnyResult => ({
  result: { type, reason },
  encodedResult: { type, reason },
  isFailure: true,
  preliminary: false
})

/** A toolkit may fail only with an `AiError`. `unwrapStop` and `stopOf` find the stop in it. */
const asAiError = (stop: Stop) => {
  const reason = Object.assign(new AiError.UnknownError({ description: stop.message }), { cause: stop })
  return AiError.make({ module: "Breakwater", method: "guardToolkit", reason })
}

/** Give the result to `LanguageModel` or `Chat` as the `toolkit`. Each call of a tool is then a step of the current session. */
export const guardToolkit = <Tools extends Record<string, Tool.Any>, E, R>(
  toolkit: Effect.Effect<Toolkit.WithHandler<Tools>, E, R>,
  options: FrameworkOptions = {}
): Effect.Effect<Toolkit.WithHandler<Tools>, E, R | Session> =>
  Effect.zipWith(toolkit, Effect.service(Session), (inner, current) => {
    checkOptions(options, Object.keys(inner.tools))
    const inFlight = new WaitGroup()
    const handle = (...call: Parameters<typeof inner.handle>) => {
      const [name, parameters] = [String(call[0]), [call[1]]]
      const run = (results: Queue.Enqueue<AnyResult, unknown>) => {
        const forward = (result: AnyResult) => Queue.offer(results, result)
        // The final result waits for the step to end, since it may have to carry a nudge.
        let last: AnyResult | undefined
        let step: Step | undefined
        const operation = Effect.fnUntraced(function* ([input]: ReadonlyArray<unknown>) {
          step = (yield* Session).step
          yield* Stream.runForEach(
            Stream.unwrap(inner.handle(...(call.with(1, input as never) as typeof call))),
            (result) => ((last = result).preliminary ? forward(result) : Effect.void)
          )
          return last?.result
        })
        return tryTool(name, optionsFor(options, name), { parameters, retryOf: undefined }, operation).pipe(
          Effect.provideService(Session, current),
          Effect.flatMap((tried) => {
            if (Result.isFailure(tried)) return forward(notRun("execution-denied", tried.failure.reason.challenge))
            if (!last || last.preliminary) return Effect.void
            return forward(step?.nudge ? { ...last, encodedResult: withNudge(last.encodedResult, step.nudge) } : last)
          }),
          Effect.catch((error: unknown): Effect.Effect<unknown, unknown> => {
            if (!isStop(error)) return Effect.fail(error)
            const told = forward(notRun("execution-interrupted", error.message))
            return finalStopOf(error) ? Effect.andThen(told, Effect.fail(error)) : told
          }),
          (effect) => WaitGroup.during([inFlight], effect),
          // A stop ends the whole batch, so it waits until the other calls have their results.
          Effect.catchIf(isStop, (stop) =>
            Effect.andThen(Effect.andThen(inFlight.idle, Effect.yieldNow), Effect.fail(asAiError(stop)))
          ),
          Queue.into(results as Queue.Queue<AnyResult, unknown | Cause.Done>)
        )
      }
      return Effect.succeed(Stream.callback<AnyResult, unknown, unknown>(run))
    }
    return { tools: inner.tools, handle: handle as typeof inner.handle }
  })
