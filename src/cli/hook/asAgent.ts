import { createShield } from "../../adapters/promise/shield.ts"
import { isBlock } from "../../domain/block.ts"
import { isStop } from "../../domain/errors.ts"
import type { ToolCall } from "../../domain/policy/decision.ts"
import type { Answer, HookOptions } from "./claudeCode.ts"

/** The call is a step of the agent. The host runs the tool afterwards, so the step itself does nothing. */
export const decideAsAgent = async ({ tool, args, cwd }: ToolCall, options: HookOptions): Promise<Answer> => {
  await using shield = createShield(options)
  try {
    const result = await shield.tool(tool, (_args: unknown) => {}, { cwd, onBlock: "return", stopWhenSpent: true })(
      args
    )
    return isBlock(result) ? result : await shield.check(tool, args, { cwd })
  } catch (error) {
    if (!isStop(error) || error.reason._tag === "GuardUnavailable") throw error
    return { outcome: "deny", endsRun: error.reason.message }
  }
}
