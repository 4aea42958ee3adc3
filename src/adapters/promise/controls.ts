/** The manual controls. They are synchronous and throw, so a forgotten `await` cannot disarm them. */
import type * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { StepBlocked } from "../../domain/errors.ts"
import * as Check from "../../domain/options/validation.ts"
import { GuardUnavailable } from "../../domain/reasons.ts"
import { checkUsage } from "../../domain/usage.ts"
import { check, record } from "../../programs/plans/manual.ts"
import type { Session } from "../../programs/state/Session.ts"
import type { Ambient } from "./ambient.ts"
import { runAtOnce } from "./bridge.ts"
import type { ManualControls } from "./Session.ts"

const checkArguments = Check.validator("arguments", {
  name: Check.name,
  tool: Check.name,
  text: Check.option("a text", Predicate.isString)
})

const notSynchronous = () => {
  const detail =
    "The manual controls are synchronous, and a service that they need is not, such as a gateway's policy. Use session.step or shield.check."
  return new StepBlocked({ reason: new GuardUnavailable({ detail }) })
}

export const manualControls = (forCaller: () => Ambient): ManualControls => {
  const run = (effect: Effect.Effect<void, unknown, Session>): void => runAtOnce(forCaller(), effect, notSynchronous)

  return {
    checkBeforeStep: (step = {}) => run(check(Predicate.isString(step) ? { name: step } : step)),
    recordStep: (name, usage) => {
      checkArguments({ name })
      if (usage !== undefined) checkUsage(usage)
      run(record({ call: { name }, steps: 1, usage }))
    },
    recordTool: (tool, args, result) => {
      checkArguments({ tool: tool ?? null })
      run(record({ call: { tool, args }, result }))
    },
    recordResponse: (text) => {
      checkArguments({ text: text ?? undefined })
      run(record({ call: { speaks: true }, response: text ?? undefined }))
    },
    recordLlmCall: (usage) => {
      checkUsage(usage)
      run(record({ call: { model: usage.model }, modelCalls: 1, usage }))
    }
  }
}
