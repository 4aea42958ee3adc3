/** The firewall for LangChain's agents. */
import * as Predicate from "effect/Predicate"
import { type AgentMiddleware, createMiddleware, ToolInvocationError, ToolMessage } from "langchain"
import { isBlock } from "../../domain/firewall/block.ts"
import { withNudge } from "../../domain/loops/warning.ts"
import type { Shield } from "../promise/shield.ts"
import { checkOptions, finalStopOf, type FrameworkCall, type FrameworkOptions, guardCall } from "./shared.ts"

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
      const call: FrameworkCall = { name, args, signal: request.runtime.signal }
      const failure = (text: string) =>
        new ToolMessage({
          name,
          content: call.nudge ? withNudge(text, call.nudge) : text,
          tool_call_id: id,
          status: "error"
        })
      try {
        let answer!: Awaited<ReturnType<typeof handler>>
        // The step's value is the content, since each message has an id of its own.
        const result = await guardCall(shield, options, call, async (_signal, input) => {
          answer = await handler({ ...request, toolCall: { ...request.toolCall, args: input as typeof args } })
          return ToolMessage.isInstance(answer) ? answer.content : answer
        })
        if (isBlock(result)) return failure(result.challenge)
        if (call.nudge && ToolMessage.isInstance(answer)) {
          const { content } = answer
          answer.content = Array.isArray(content)
            ? [...content, { type: "text", text: call.nudge }]
            : withNudge(content, call.nudge)
        }
        return answer
      } catch (error) {
        if (finalStopOf(error) || isForTheAgent(error) || request.runtime.signal?.aborted) throw error
        // With no middleware, an agent hands a tool's own error to the model. Through any, that error would end the run.
        return failure(String(error))
      }
    }
  })
}
