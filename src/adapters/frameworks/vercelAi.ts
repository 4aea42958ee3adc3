/** The firewall for the Vercel AI SDK. */
import { PassThrough } from "node:stream"
import type { PrepareStepFunction, ToolExecutionOptions, ToolSet } from "ai"
import * as Predicate from "effect/Predicate"
import { isBlock } from "../../domain/block.ts"
import type { Stop } from "../../domain/errors.ts"
import { Recent } from "../../domain/recent.ts"
import type { Shield } from "../promise/shield.ts"
import { checkOptions, eitherSignal, finalStopOf, type FrameworkOptions, guardCall } from "./shared.ts"

export interface GuardToolsOptions<Tools extends ToolSet> extends FrameworkOptions {
  /** Your own, which runs after the guard's. */
  readonly prepareStep?: PrepareStepFunction<Tools> | undefined
}

type Execute = (input: unknown, context: ToolExecutionOptions<unknown>) => unknown

/** By the id of its call. The calls that a run starts with, after an approval, are in no step. */
type Stops = Recent<string, Stop | undefined>

const guardExecute = (
  shield: Shield,
  options: FrameworkOptions,
  stops: Stops,
  name: string,
  tool: { execute: Execute }
): Execute => {
  const run = async (args: unknown, context: ToolExecutionOptions<unknown>, onOutput?: (output: unknown) => void) => {
    stops.set(context.toolCallId, undefined)
    const result = await guardCall(shield, options, { name, args }, async (signal) => {
      let output = tool.execute(args, { ...context, abortSignal: eitherSignal(signal, context.abortSignal) })
      // The step lasts for as long as a tool that streams does.
      if (Predicate.hasProperty(output, Symbol.asyncIterator))
        for await (output of output as AsyncIterable<unknown>) onOutput?.(output)
      return output
    }).catch((error: unknown) => {
      stops.set(context.toolCallId, finalStopOf(error))
      throw error
    })
    // As an error, a block reaches the model as text whatever the tool's output is declared to be.
    if (isBlock(result)) throw new Error(result.challenge, { cause: result })
    return result
  }
  if (Object.prototype.toString.call(tool.execute) !== "[object AsyncGeneratorFunction]")
    return (args, context) => run(args, context)

  return async function* (args, context) {
    const outputs = new PassThrough({ objectMode: true })
    const ran = run(args, context, (output) => outputs.writable && outputs.write({ output }))
    const end = () => outputs.end()
    void ran.then(end, end)
    for await (const { output } of outputs) yield output
    await ran
  }
}

/**
 * Spread the result into the settings of `generateText`, `streamText` or an agent. The SDK hands every error of a tool
 * to the model, so it is `prepareStep` that ends the run after a kill or a spent budget.
 */
export const guardTools = <Tools extends ToolSet>(
  shield: Shield,
  tools: Tools,
  options: GuardToolsOptions<NoInfer<Tools>> = {}
): { tools: Tools; prepareStep: PrepareStepFunction<Tools> } => {
  checkOptions(options, Object.keys(tools))
  const stops: Stops = new Recent(1000)
  const guarded = Object.entries(tools).map(([name, tool]) => [
    name,
    tool.execute ? { ...tool, execute: guardExecute(shield, options, stops, name, tool as { execute: Execute }) } : tool
  ])
  return {
    tools: Object.fromEntries(guarded) as Tools,
    prepareStep: (step) => {
      for (const part of step.steps.at(-1)?.content ?? []) {
        const stop = part.type === "tool-error" ? finalStopOf(part.error) : undefined
        if (stop) throw stop
      }
      const last = step.steps.length === 0 ? step.messages.at(-1) : undefined
      for (const part of last?.role === "tool" ? last.content : []) {
        if (part.type !== "tool-result") continue
        const stop = stops.get(part.toolCallId)
        stops.set(part.toolCallId, undefined)
        if (stop) throw stop
      }
      return options.prepareStep?.(step)
    }
  }
}
