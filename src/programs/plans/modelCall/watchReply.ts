/** Shows the detector a model's reply as it comes, and cuts a stream that it finds a loop in. */
import * as Effect from "effect/Effect"
import { type Conversation, generatedText, storedTurnIn } from "../../../domain/wire/conversation.ts"
import type { Meter } from "../../../domain/wire/meter.ts"
import { wouldStop } from "../../gates/shadow.ts"
import type { Step } from "../../state/Step.ts"

export const watchReply = (step: Step, conversation: Conversation, meter: Meter, isStream: boolean) => {
  const { session, scope, cancellation } = step
  const watch = session.watch.reply?.(conversation)
  if (!watch) return Effect.void
  meter.onOutput = (output) => {
    const loop = watch.read(generatedText(output))
    // A whole reply is already paid for, and one that is read in the background has no reader to protect.
    if (!loop || !isStream || step.isInBackground) return
    meter.onOutput = undefined
    if (session.isShadow) scope.addFinalizer(() => wouldStop(step, loop))
    else cancellation.cancel(loop)
  }
  return scope.addFinalizer(() => Effect.sync(() => meter.final && watch.end(storedTurnIn(meter.reply))))
}
