/** The manual controls. They are synchronous and throw, so a forgotten `await` cannot disarm them. */
import type * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { StepBlocked } from "../../domain/errors.ts"
import type { StepDeclaration } from "../../domain/options/step.ts"
import * as Check from "../../domain/options/validation.ts"
import { GuardUnavailable } from "../../domain/reasons.ts"
import { checkUsage, type Usage } from "../../domain/usage.ts"
import { check, record } from "../../programs/manual.ts"
import type { Session } from "../../programs/state.ts"
import type { Ambient } from "./ambient.ts"
import { runAtOnce } from "./bridge.ts"

/** For code that makes its own calls. Nothing is reserved, so under concurrency only `session.step` keeps a cap. */
export interface ManualControls {
  /** Throws `StepBlocked` if such a step could not start now. With no worst case, any limit that is used up blocks. */
  readonly checkBeforeStep: (step?: string | StepDeclaration) => void
  /** Counts one step. Like every `record…` control, it books first, and then throws `StepOverran` if a limit is passed. */
  readonly recordStep: (name?: string, usage?: Usage) => void
  /** Shows the detector a tool call. */
  readonly recordTool: (tool: string, args?: unknown, result?: unknown) => void
  /** Shows the detector what the model said. */
  readonly recordResponse: (text: string | null | undefined) => void
  /** Counts one model call, and charges its usage. */
  readonly recordLlmCall: (usage: Usage) => void
}

const checkArguments = Check.validator("arguments", {
  name: Check.name,
  tool: Check.name,
  text: Check.option("a text", Predicate.isString)
})

export const manualControls = (place: () => Ambient): ManualControls => {
  const run = (effect: Effect.Effect<void, unknown, Session>): void => {
    const here = place()
    const refuse = () => {
      const detail = "The manual controls are synchronous, and this store is not. Use session.step instead."
      return new StepBlocked({ reason: new GuardUnavailable({ detail }) })
    }
    const { budget, account } = here.position.session
    if (!budget.isSynchronous(account)) throw refuse()
    runAtOnce(here, effect, refuse)
  }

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
