/** A `Stream` as one step, which lasts until the stream has ended or its reader has left. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Queue from "effect/Queue"
import * as Stream from "effect/Stream"
import type { Stop } from "../../domain/errors.ts"
import { digestOfResult } from "../../domain/loops/digest.ts"
import { checkStepOptions, type StreamStepOptions } from "../../domain/options/step.ts"
import type { Session } from "../state/Session.ts"
import { declaredStep } from "./declared.ts"

/** How many elements the step reads ahead of its reader. */
const BUFFER_SIZE = 16

/** The step's value. */
interface Ending<A> {
  /** Of all that a tool gave, for the detector. */
  digest?: string
  /** The last element that had a usage. */
  metered?: A
}

export const streamedStep = <A, E, R>(stream: Stream.Stream<A, E, R>, options: StreamStepOptions<A, E>) => {
  const { usage } = options
  const hasUsage = (element: A) => {
    try {
      return Predicate.isNotNullish(usage?.(element))
    } catch {
      // It throws again when the step is billed, which reports the fault.
      return true
    }
  }
  const usageOf = usage && ((ending: Ending<A>) => ("metered" in ending ? usage(ending.metered as A) : undefined))

  return Stream.callback<A, E | Stop, R | Session>(
    (queue) => {
      const ending: Ending<A> = {}
      const relay = Stream.runForEach(stream, (element) => {
        if (options.tool !== undefined) ending.digest = digestOfResult([ending.digest, element]).digest
        if (hasUsage(element)) ending.metered = element
        return Queue.offer(queue, element)
      })
      return Effect.sync(() => checkStepOptions(options)).pipe(
        Effect.andThen(declaredStep(Effect.as(relay, ending), { ...options, usage: usageOf })),
        Queue.into(queue)
      )
    },
    { bufferSize: BUFFER_SIZE }
  )
}
