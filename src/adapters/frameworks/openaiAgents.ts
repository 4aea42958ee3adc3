/** The firewall for the OpenAI Agents SDK. */
import type { ApplyPatchTool, Editor, FunctionTool, ShellTool, Tool } from "@openai/agents"
import { isStop } from "../../domain/errors.ts"
import { isBlock } from "../../domain/firewall/block.ts"
import { withNudge } from "../../domain/loops/warning.ts"
import { objectOf, parseJson } from "../../domain/wire/json.ts"
import type { Shield } from "../promise/shield.ts"
import {
  checkOptions,
  eitherSignal,
  finalStopOf,
  type FrameworkCall,
  type FrameworkOptions,
  guardCall
} from "./shared.ts"

/** An image or a file must stay one. */
const nudged = (result: unknown, nudge: string): unknown => {
  const parts = [result].flat()
  const areContent =
    parts.length > 0 && parts.every((part) => /^(text|image|file)$/.test(String(objectOf(part)["type"])))
  return areContent ? [...parts, { type: "text", text: nudge }] : withNudge(result, nudge)
}

const guardFunction = (shield: Shield, options: FrameworkOptions, tool: FunctionTool): FunctionTool => ({
  ...tool,
  // Around `invoke`, since the SDK hands whatever is thrown inside it to the model.
  invoke: async (context, input, details) => {
    const failure = (error: Error) => (tool.errorFunction ? tool.errorFunction(context, error, details) : error.message)
    const call: FrameworkCall = { name: tool.name, args: parseJson(input) ?? input, signal: details?.signal }
    try {
      const result = await guardCall(shield, options, call, (signal) => {
        if (details) details.signal = eitherSignal(signal, details.signal)
        return tool.invoke(context, input, details)
      })
      if (isBlock(result)) return await failure(new Error(result.challenge, { cause: result }))
      return call.nudge && !tool.outputSchema ? nudged(result, call.nudge) : result
    } catch (error) {
      if (isStop(error) && !finalStopOf(error)) return failure(error)
      throw error
    }
  }
})

const guardShell = (shield: Shield, options: FrameworkOptions, tool: ShellTool): ShellTool => {
  const { name, shell } = tool
  // A hosted shell runs at the provider.
  if (!shell) return tool
  const run: typeof shell.run = async (action) => {
    const call: FrameworkCall = { name, args: action }
    const result = await guardCall(shield, options, call, (_signal, given) => shell.run(given as typeof action))
    if (isBlock(result))
      return { output: [{ stdout: "", stderr: result.challenge, outcome: { type: "exit", exitCode: 1 } }] }
    const last = result.output.at(-1)
    if (!call.nudge || !last) return result
    return {
      ...result,
      output: [...result.output.slice(0, -1), { ...last, stderr: withNudge(last.stderr, call.nudge) }]
    }
  }
  return { ...tool, shell: { run } } as ShellTool
}

const guardEditor = (shield: Shield, options: FrameworkOptions, tool: ApplyPatchTool): ApplyPatchTool => {
  const guarded =
    (method: keyof Editor): Editor[keyof Editor] =>
    async (operation: Parameters<Editor[keyof Editor]>[0], context?: Parameters<Editor[keyof Editor]>[1]) => {
      const call: FrameworkCall = { name: tool.name, args: operation }
      const result = await guardCall(shield, options, call, (_signal, given) =>
        tool.editor[method](given as never, context)
      )
      if (isBlock(result)) return { status: "failed" as const, output: result.challenge }
      return call.nudge ? { ...result, output: withNudge(result?.output ?? "", call.nudge) } : result
    }
  const editor = {
    createFile: guarded("createFile"),
    updateFile: guarded("updateFile"),
    deleteFile: guarded("deleteFile")
  }
  return { ...tool, editor: editor as Editor }
}

/** Give the result to an `Agent` as its `tools`. A kill or a spent budget ends the run with an error for `stopOf`. */
export const guardTools = <Context>(
  shield: Shield,
  tools: ReadonlyArray<Tool<Context>>,
  options: FrameworkOptions = {}
): Array<Tool<Context>> => {
  checkOptions(
    options,
    tools.map(({ name }) => name)
  )
  return tools.map((tool) => {
    if (tool.type === "function") return guardFunction(shield, options, tool as FunctionTool) as Tool<Context>
    if (tool.type === "shell") return guardShell(shield, options, tool)
    return tool.type === "apply_patch" ? guardEditor(shield, options, tool) : tool
  })
}
