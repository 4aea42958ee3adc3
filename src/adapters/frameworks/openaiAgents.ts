/** The firewall for the OpenAI Agents SDK. */
import type { ApplyPatchTool, Editor, FunctionTool, ShellTool, Tool } from "@openai/agents"
import { isBlock } from "../../domain/block.ts"
import { isStop } from "../../domain/errors.ts"
import { parseJson } from "../../domain/providers/json.ts"
import type { Shield } from "../promise/shield.ts"
import { checkOptions, eitherSignal, finalStopOf, type FrameworkOptions, guardCall } from "./shared.ts"

const guardFunction = (shield: Shield, options: FrameworkOptions, tool: FunctionTool): FunctionTool => ({
  ...tool,
  // Around `invoke`, since the SDK hands whatever is thrown inside it to the model.
  invoke: async (context, input, details) => {
    const failure = (error: Error) => (tool.errorFunction ? tool.errorFunction(context, error, details) : error.message)
    try {
      const result = await guardCall(
        shield,
        options,
        { name: tool.name, args: parseJson(input) ?? input },
        (signal) => {
          if (details) details.signal = eitherSignal(signal, details.signal)
          return tool.invoke(context, input, details)
        }
      )
      return isBlock(result) ? await failure(new Error(result.challenge, { cause: result })) : result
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
    const result = await guardCall(shield, options, { name, args: action }, () => shell.run(action))
    return isBlock(result)
      ? { output: [{ stdout: "", stderr: result.challenge, outcome: { type: "exit", exitCode: 1 } }] }
      : result
  }
  return { ...tool, shell: { run } } as ShellTool
}

const guardEditor = (shield: Shield, options: FrameworkOptions, tool: ApplyPatchTool): ApplyPatchTool => {
  const guarded =
    (method: keyof Editor): Editor[keyof Editor] =>
    async (operation: Parameters<Editor[keyof Editor]>[0], context?: Parameters<Editor[keyof Editor]>[1]) => {
      const result = await guardCall(shield, options, { name: tool.name, args: operation }, () =>
        tool.editor[method](operation as never, context)
      )
      return isBlock(result) ? { status: "failed" as const, output: result.challenge } : result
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
