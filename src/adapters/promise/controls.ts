/** The manual controls. They are synchronous and throw, so a forgotten `await` cannot disarm them. */
import type * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { StepBlocked } from "../../domain/errors.ts"
import { GuardUnavailable } from "../../domain/reasons.ts"
import type { StepDeclaration } from "../../domain/stepOptions.ts"
import { checkUsage, type Usage } from "../../domain/usage.ts"
import * as Check from "../../domain/validation.ts"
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

const run = (here: Ambient, effect: Effect.Effect<void, unknown, Session>): void => {
  const refuse = () => {
    const detail = "The manual controls are synchronous, and this store is not. Use session.step instead."
    return new StepBlocked({ reason: new GuardUnavailable({ detail }) })
  }
  const { budget, account } = here.position.session
  if (!budget.isSynchronous(account)) throw refuse()
  runAtOnce(here, effect, refuse)
}

/** Each function is made when it is asked for, so that it needs no `this` and an idle session holds none of them. */
export abstract class Controls implements ManualControls {
  protected abstract get place(): Ambient

  get checkBeforeStep(): ManualControls["checkBeforeStep"] {
    return (step = {}) => run(this.place, check(Predicate.isString(step) ? { name: step } : step))
  }

  get recordStep(): ManualControls["recordStep"] {
    return (name, usage) => {
      checkArguments({ name })
      if (usage !== undefined) checkUsage(usage)
      run(this.place, record({ call: { name }, steps: 1, usage }))
    }
  }

  get recordTool(): ManualControls["recordTool"] {
    return (tool, args, result) => {
      checkArguments({ tool: tool ?? null })
      run(this.place, record({ call: { tool, args }, result }))
    }
  }

  get recordResponse(): ManualControls["recordResponse"] {
    return (text) => {
      checkArguments({ text: text ?? undefined })
      run(this.place, record({ call: { speaks: true }, response: text ?? undefined }))
    }
  }

  get recordLlmCall(): ManualControls["recordLlmCall"] {
    return (usage) => {
      checkUsage(usage)
      run(this.place, record({ call: { model: usage.model }, modelCalls: 1, usage }))
    }
  }
}
