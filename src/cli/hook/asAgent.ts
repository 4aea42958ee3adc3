import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { storage } from "../../adapters/promise/ambient.ts"
import { createShield } from "../../adapters/promise/shield.ts"
import { isStop } from "../../domain/errors.ts"
import type { ToolCall } from "../../domain/firewall/policy/decision.ts"
import { Approvals } from "../../services/Approvals.ts"
import type { Answer, HookOptions } from "./claudeCode.ts"

const leftToHost = Layer.mock(Approvals, {
  waits: false,
  claim: () => Effect.succeed({ _tag: "Unasked", why: "" }),
  directions: () => ""
})

/**
 * The call is a step of the agent. The host runs the tool afterwards, so the step itself does nothing. Where the host asks
 * a person, no request is made as well.
 */
export const decideAsAgent = async (
  { tool, args, cwd }: ToolCall,
  options: HookOptions,
  hostAsks: boolean
): Promise<Answer> => {
  await using shield = createShield({ ...options, layer: hostAsks ? leftToHost : undefined })
  const allowed = (_args: unknown): Answer => ({ ...storage.getStore()!.current.step!.decision, outcome: "allow" })
  try {
    return await shield.tool(tool, allowed, { cwd, onBlock: "return", stopWhenSpent: true })(args)
  } catch (error) {
    if (!isStop(error) || error.reason._tag === "GuardUnavailable") throw error
    return { outcome: "deny", endsRun: error.reason.message }
  }
}
