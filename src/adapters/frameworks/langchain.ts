/** The firewall for LangChain's agents. */
import * as Predicate from "effect/Predicate"
import { type AgentMiddleware, createMiddleware, ToolMessage } from "langchain"
import { isBlock } from "../../domain/firewall/block.ts"
import { withNudge } from "../../domain/loops/warning.ts"
import { BoundedMap } from "../../domain/util/boundedMap.ts"
import type { Shield } from "../promise/shield.ts"
import { checkOptions, finalStopOf, type FrameworkCall, type FrameworkOptions, guardCall } from "./shared.ts"

const MAX_WAITING_STOPS = 10_000

/** An interrupt, or another error that LangGraph throws to change the course of a run. */
const isControlFlow = (error: unknown): boolean => Predicate.hasProperty(error, "is_bubble_up")

/**
 * Give it to `createAgent` in `middleware`. A kill or a spent budget ends the run with an error for `stopOf`.
 *
 * A tool's own error goes to the model, as it does with no middleware. A tool's `usage` is given its message's content.
 * A call that interrupts the graph, or whose input is invalid, is charged like any failed step.
 */
export const guardMiddleware = (shield: Shield, options: FrameworkOptions = {}): AgentMiddleware => {
  checkOptions(options)
  // A stop waits until every call of its batch has a result, since a provider rejects a conversation in which one has none.
  const stops = new BoundedMap<string, unknown>(MAX_WAITING_STOPS)
  const throwStopIn = (messages: ReadonlyArray<unknown>) => {
    const results = messages.slice(messages.findLastIndex((message) => !ToolMessage.isInstance(message)) + 1)
    const ids = (results as Array<ToolMessage>).map((result) => result.tool_call_id)
    const stop = ids.map((id) => stops.get(id)).find(Boolean)
    for (const id of ids) stops.delete(id)
    if (stop) throw stop
  }
  return createMiddleware({
    name: "Breakwater",
    wrapModelCall: (request, handler) => (throwStopIn(request.state.messages), handler(request)),
    // A tool that returns directly is followed by no model call.
    afterAgent: ({ messages }) => throwStopIn(messages),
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
        if (isControlFlow(error) || request.runtime.signal?.aborted) throw error
        if (finalStopOf(error)) stops.set(id, error)
        // With no middleware, an agent hands a tool's own error to the model. Through any, that error would end the run.
        return failure(String(error))
      }
    }
  })
}
