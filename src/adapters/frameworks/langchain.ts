/** The firewall for LangChain's agents. */
import * as Predicate from "effect/Predicate"
import { type AgentMiddleware, createMiddleware, ToolInvocationError, ToolMessage } from "langchain"
import { isBlock } from "../../domain/block.ts"
import type { Shield } from "../promise/shield.ts"
import { checkOptions, finalStopOf, type FrameworkOptions, guardCall } from "./shared.ts"

/** Interrupts and the like steer the graph, and the agent explains a bad input to the model by itself. */
const isForTheAgent = (error: unknown): boolean =>
  Predicate.hasProperty(error, "is_bubble_up") || ToolInvocationError.isInstance(error)

/** Give it to `createAgent` in `middleware`. A kill or a spent budget ends the run with an error for `stopOf`. */
export const guardMiddleware = (shield: Shield, options: FrameworkOptions = {}): AgentMiddleware => {
  checkOptions(options)
  return createMiddleware({
    name: "Breakwater",
    wrapToolCall: async (request, handler) => {
      const { name, args, id = "" } = request.toolCall
      const failure = (content: string) => new ToolMessage({ name, content, tool_call_id: id, status: "error" })
      try {
        const result = await guardCall(shield, options, { name, args }, () => handler(request))
        return isBlock(result) ? failure(result.challenge) : result
      } catch (error) {
        if (finalStopOf(error) || isForTheAgent(error) || request.runtime.signal?.aborted) throw error
        // With no middleware, an agent hands a tool's own error to the model. Through any, that error would end the run.
        return failure(String(error))
      }
    }
  })
}
