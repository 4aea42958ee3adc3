import * as Predicate from "effect/Predicate"
import { type ArgumentKind, argumentKinds, type Kinds, type ToolAnnotations } from "../firewall/policy/decision.ts"
import type { Usage } from "../usage.ts"
import * as Check from "./validation.ts"
import type { TimeSpan } from "./validation.ts"

/** What can be said of a step before it runs. A step that declares no cost is free. */
export interface StepDeclaration {
  /** Shown in errors and events, and watched by `detector.maxLoops`. */
  readonly name?: string | undefined
  /** The tool that this step calls. The policy judges the call, and `detector.maxToolRepetitions` watches it. */
  readonly tool?: string | undefined
  /** The tool's arguments. Only the policy and the detector see them. */
  readonly args?: unknown
  /** What the arguments are, where their names do not say: `{ body: "shell" }`. */
  readonly kinds?: Kinds | undefined
  /** What an MCP server says of the tool. */
  readonly annotations?: ToolAnnotations | undefined
  /** The absolute path of the folder in which the tool runs, for judging relative paths. */
  readonly cwd?: string | undefined
  /** The `receiptId` of the block that this call is a retry of. */
  readonly retryOf?: string | undefined
  /** The worst case in dollars. It overrides the price of `maxInputTokens` and `maxOutputTokens`. */
  readonly maxUsd?: number | undefined
  /** Makes this a model call, and prices its tokens. */
  readonly model?: string | undefined
  /** The worst case in tokens, together with `maxOutputTokens`. */
  readonly maxInputTokens?: number | undefined
  readonly maxOutputTokens?: number | undefined
}

/** What a step is, the most that it can cost, and how to learn what it did cost. */
export interface StepOptions<A = unknown, E = unknown> extends StepDeclaration {
  /**
   * What the step really cost. If it returns `undefined`, the worst case is charged. The same happens, with one logged
   * warning, if it throws or returns an invalid usage or an unknown model. The step's value is still returned.
   *
   * A step that has `usage` but names neither tokens nor a `tool` may turn out to be a model call, so it needs room for
   * one model call and one token.
   */
  readonly usage?: ((value: A) => Usage | null | undefined) | undefined
  /** What a failure cost, such as `{ usd: 0 }`. By default the worst case is charged. */
  readonly usageOnFailure?: ((error: E) => Usage | null | undefined) | undefined
  /** The text that `detector.maxStagnationSteps` compares. By default the value, if it is a string and not a tool's. */
  readonly response?: ((value: A) => string | null | undefined) | undefined
  /** The step's own time limit, counted from its start. It cuts off only this step and those inside it. */
  readonly timeout?: TimeSpan | undefined
  /** Blocks even a free step once the dollars are used up or the agent is exhausted, so that a run ends there. */
  readonly stopWhenSpent?: boolean | undefined
  /** The tool polls, so a repeated result does not count as a loop until `detector.pollingAllowance` has passed. */
  readonly polling?: boolean | undefined
  /**
   * A model asked for this call, so the loop detector counts a gap of up to 30 seconds before it as thinking and not as
   * waiting. Set it if your model calls are unguarded. The framework adapters set it for you.
   */
  readonly byModel?: boolean | undefined
}

/** The options of a step that is a stream. `usage` is asked of each element, and its last answer is charged. */
export type StreamStepOptions<A = unknown, E = unknown> = Omit<StepOptions<A, E>, "response">

const subject = "step options"

export const annotationsOption = Check.option("an MCP tool's annotations", Predicate.isObject)

export const kindsOption = Check.option(
  `an object whose values are ${argumentKinds.join(", ")}`,
  (kinds) =>
    Predicate.isObject(kinds) && Object.values(kinds).every((kind) => argumentKinds.includes(kind as ArgumentKind))
)

const checkFields = Check.validator(subject, {
  name: Check.name,
  tool: Check.name,
  args: Check.anything,
  kinds: kindsOption,
  annotations: annotationsOption,
  cwd: Check.path,
  retryOf: Check.name,
  maxUsd: Check.dollars,
  model: Check.name,
  maxInputTokens: Check.wholeNumber(0),
  maxOutputTokens: Check.wholeNumber(0),
  usage: Check.callback,
  usageOnFailure: Check.callback,
  response: Check.callback,
  timeout: Check.timeSpan,
  stopWhenSpent: Check.flag,
  polling: Check.flag,
  byModel: Check.flag
})

export const checkStepOptions = (options: StepDeclaration): void => {
  checkFields(options)
  if ((options.maxInputTokens === undefined) !== (options.maxOutputTokens === undefined)) {
    throw Check.invalid(subject, "give both maxInputTokens and maxOutputTokens, since one alone bounds nothing")
  }
}
