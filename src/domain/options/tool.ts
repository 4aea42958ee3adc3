import type { Block } from "../firewall/block.ts"
import { agentName } from "../fleet/options.ts"
import { annotationsOption, checkStepOptions, kindsOption, type StepOptions } from "./step.ts"
import * as Check from "./validation.ts"

/** A step's options, for every call of one tool. */
export interface ToolOptions<A = unknown, E = unknown> extends Omit<StepOptions<A, E>, "tool" | "args" | "retryOf"> {
  /**
   * The names of the function's parameters, for rules to call them by. One object needs none. The index and the array
   * that `items.map(tool)` passes are dropped, unless the function declares parameters for them.
   */
  readonly parameters?: ReadonlyArray<string> | undefined
  /** With `"return"`, a call that the policy stops gives a `Block` rather than fail. Other stops still fail it. */
  readonly onBlock?: "throw" | "return" | undefined
}

export interface CheckOptions extends Pick<StepOptions, "kinds" | "annotations" | "cwd" | "retryOf"> {
  /** By default, the current session's. */
  readonly agent?: string | undefined
}

/** The arguments for the next try: their list, or else the only one. */
export type Revision<Args extends ReadonlyArray<unknown>> =
  | readonly [...Args]
  | ([Args[0]] extends Args ? Exclude<Args[0], ReadonlyArray<unknown>> : never)

export interface RecoverOptions<Args extends ReadonlyArray<unknown>, Revising> {
  /** Shows your model the block's `challenge`, and gives the revised arguments, or `undefined` to give up. */
  readonly revise: (block: Block, ...args: Args) => Revising
  /** By default 2. */
  readonly maxRetries?: number | undefined
}

const subject = "tool options"

const checkOwn = Check.validator(subject, {
  name: Check.name,
  function: Check.requiredCallback,
  parameters: Check.names,
  onBlock: Check.option('"throw" or "return"', (value) => value === "throw" || value === "return")
})

export const checkTool = (name: string, fn: unknown, options: ToolOptions<never, never>): void => {
  const { parameters, onBlock, ...step } = { ...options }
  checkOwn({ name: name ?? null, function: fn, parameters, onBlock })
  checkStepOptions(step)
}

export const checkCheck = Check.validator("arguments", {
  tool: Check.name,
  agent: agentName,
  kinds: kindsOption,
  annotations: annotationsOption,
  cwd: Check.path,
  retryOf: Check.name
})

export const checkRecoverOptions = Check.validator("recover options", {
  revise: Check.requiredCallback,
  maxRetries: Check.wholeNumber(0, 100)
})
