/** The firewall for the Vercel AI SDK. */
import { PassThrough } from "node:stream"
import type { ModelMessage, PrepareStepFunction, ToolExecutionOptions, ToolResultPart, ToolSet } from "ai"
import * as Predicate from "effect/Predicate"
import type { Stop } from "../../domain/errors.ts"
import { isBlock } from "../../domain/firewall/block.ts"
import { withNudge } from "../../domain/loops/warning.ts"
import { BoundedMap } from "../../domain/util/boundedMap.ts"
import type { Shield } from "../promise/shield.ts"
import {
  checkOptions,
  eitherSignal,
  finalStopOf,
  type FrameworkCall,
  type FrameworkOptions,
  guardCall
} from "./shared.ts"

export interface GuardToolsOptions<Tools extends ToolSet> extends FrameworkOptions {
  /** Your own, which runs after the guard's. */
  readonly prepareStep?: PrepareStepFunction<Tools> | undefined
}

type Execute = (input: unknown, context: ToolExecutionOptions<unknown>) => unknown

/** What `prepareStep` must know of the last calls, by their ids. Those that follow an approval are in no step. */
type Endings = BoundedMap<string, { readonly stop?: Stop | undefined; readonly nudge?: string | undefined }>

const nudged = (output: ToolResultPart["output"], nudge: string): ToolResultPart["output"] => {
  if (output.type === "execution-denied") return output
  if (output.type === "content") return { ...output, value: [...output.value, { type: "text", text: nudge }] }
  return { type: output.type.startsWith("error") ? "error-text" : "text", value: withNudge(output.value, nudge) }
}

/** The nudge goes into what the model is sent, so that a tool's output keeps its type. Throws a stop that ends the run. */
const afterCalls = (messages: Array<ModelMessage>, endings: Endings): Array<ModelMessage> => {
  const last = messages.at(-1)
  if (last?.role !== "tool") return messages
  const content = last.content.map((part) => {
    if (part.type !== "tool-result") return part
    const { stop, nudge } = endings.get(part.toolCallId) ?? {}
    endings.delete(part.toolCallId)
    if (stop) throw stop
    return nudge ? { ...part, output: nudged(part.output, nudge) } : part
  })
  return content.every((part, index) => part === last.content[index])
    ? messages
    : [...messages.slice(0, -1), { ...last, content }]
}

const guardExecute = (
  shield: Shield,
  options: FrameworkOptions,
  endings: Endings,
  name: string,
  tool: { execute: Execute }
): Execute => {
  const run = async (args: unknown, context: ToolExecutionOptions<unknown>, onOutput?: (output: unknown) => void) => {
    const call: FrameworkCall = { name, args, signal: context.abortSignal }
    const result = await guardCall(shield, options, call, async (signal, input) => {
      let output = tool.execute(input, { ...context, abortSignal: eitherSignal(signal, context.abortSignal) })
      // The step lasts for as long as a tool that streams does.
      if (Predicate.hasProperty(output, Symbol.asyncIterator))
        for await (output of output as AsyncIterable<unknown>) onOutput?.(output)
      return output
    }).catch((error: unknown) => {
      endings.set(context.toolCallId, { stop: finalStopOf(error), nudge: call.nudge })
      throw error
    })
    endings.set(context.toolCallId, { nudge: call.nudge })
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
  const endings: Endings = new BoundedMap(1000)
  const guarded = Object.entries(tools).map(([name, tool]) => [
    name,
    tool.execute
      ? { ...tool, execute: guardExecute(shield, options, endings, name, tool as { execute: Execute }) }
      : tool
  ])
  return {
    tools: Object.fromEntries(guarded) as Tools,
    prepareStep: async (step) => {
      for (const part of step.steps.at(-1)?.content ?? []) {
        if (part.type !== "tool-error" || !finalStopOf(part.error)) continue
        // The same conversation may be sent again once the agent has been revived.
        for (const { toolCallId } of step.steps.at(-1)!.toolCalls) endings.delete(toolCallId)
        throw finalStopOf(part.error)
      }
      const messages = afterCalls(step.messages, endings)
      const own = await options.prepareStep?.({ ...step, messages })
      return messages === step.messages ? own : { messages, ...own }
    }
  }
}
