/** What the adapters for agent frameworks have in common. */
import type { Stop } from "../../domain/errors.ts"
import { type Block, isPolicyReason } from "../../domain/firewall/block.ts"
import { checkStepOptions } from "../../domain/options/step.ts"
import type { ToolOptions } from "../../domain/options/tool.ts"
import { invalid } from "../../domain/options/validation.ts"
import { inQuotes } from "../../domain/util/text.ts"
import type { Step } from "../../programs/state/Step.ts"
import { storage } from "../promise/ambient.ts"
import type { Shield } from "../promise/shield.ts"
import { callUnlessAborted } from "../promise/tool.ts"
import { stopOf } from "../stopOf.ts"

export interface FrameworkOptions {
  /** For each tool by name, its cost, its time limit, or what its arguments are. */
  readonly tools?: Readonly<Record<string, Omit<ToolOptions, "onBlock" | "parameters">>> | undefined
}

/** When the adapter is built, since a framework would hand a later error to the model. */
export const checkOptions = ({ tools = {} }: FrameworkOptions, names?: ReadonlyArray<string>): void => {
  for (const [name, options] of Object.entries(tools)) {
    if (names && !names.includes(name)) throw invalid("options", `there is no tool called ${inQuotes(name)}`)
    checkStepOptions(options)
  }
}

export const optionsFor = (
  { tools = {} }: FrameworkOptions,
  name: string
): ToolOptions & { readonly onBlock: "return" } => ({
  stopWhenSpent: true,
  byModel: true,
  ...(Object.hasOwn(tools, name) && tools[name]),
  onBlock: "return"
})

export interface FrameworkCall {
  readonly name: string
  readonly args: unknown
  /** The run's own. */
  readonly signal?: AbortSignal | undefined
  /** Set once the call has ended, if the model is to be warned of a loop. */
  nudge?: string | undefined
}

/** Runs one call of a framework's tool as a step. `run` gets the step's signal, and the arguments as they were approved. */
export const guardCall = <A>(
  shield: Shield,
  options: FrameworkOptions,
  call: FrameworkCall,
  run: (signal: AbortSignal, args: unknown) => A | PromiseLike<A>
): Promise<A | Block> => {
  let step: Step | undefined
  const operation = (args: unknown) => {
    const { current, signal } = storage.getStore()!
    step = current.step
    return run(signal!, args)
  }
  const tool = shield.tool(call.name, operation, optionsFor(options, call.name))
  return callUnlessAborted(tool, call.args, call.signal).finally(() => (call.nudge = step?.nudge))
}

export const eitherSignal = (own: AbortSignal, given: AbortSignal | undefined): AbortSignal =>
  given ? AbortSignal.any([own, given]) : own

/** The stop in an error, if the model can do nothing about it. It can revise a call that was denied or took too long. */
export const finalStopOf = (error: unknown): Stop | undefined => {
  const stop = stopOf(error)
  if (!stop) return undefined
  const { reason } = stop
  const isOfTheCall = isPolicyReason(reason) || (reason._tag === "DurationLimitExceeded" && reason.scope === "step")
  return isOfTheCall ? undefined : stop
}
