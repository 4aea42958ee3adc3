/** Answers the hook that a run gave its agent. */
import type { IncomingMessage, ServerResponse } from "node:http"
import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { readBytes } from "../../adapters/proxy/body.ts"
import type { ProxyRequest } from "../../adapters/proxy/request.ts"
import { isPolicyReason } from "../../domain/firewall/block.ts"
import type { ToolCall } from "../../domain/firewall/policy/decision.ts"
import type { Reason } from "../../domain/reasons.ts"
import { delegateCall } from "../../programs/plans/delegatedCall.ts"
import type { Session } from "../../programs/state/Session.ts"
import type { Approvals } from "../../services/Approvals.ts"
import { HEARTBEAT_MILLIS } from "../hook/askRun.ts"
import { type Answer, eventIn, type HookOutput, type CodingAgent, outputOf } from "../hook/messages.ts"
import type { Notices } from "./notices.ts"
import { CONVERSATION_HEADER } from "./routes.ts"

/** Where each coding agent's model calls name the conversation that its hook calls `session_id`. */
const conversationHeaders = {
  "claude-code": "x-claude-code-session-id",
  codex: "session-id",
  opencode: CONVERSATION_HEADER
}

const AsksItsUser = Context.Reference("breakwater/AsksItsUser", { defaultValue: () => false })

/** A call that the coding agent will put to its user gets no request in the inbox as well. */
export const unlessAgentAsks = (approvals: Approvals["Service"]): Approvals["Service"] => ({
  ...approvals,
  claim: (claim) =>
    AsksItsUser.use((asksItsUser) =>
      asksItsUser ? Effect.succeed({ _tag: "Unasked", why: "" }) : approvals.claim(claim)
    )
})

export interface HookSetting {
  readonly codingAgent: CodingAgent
  /** A person is at the agent's prompt. */
  readonly isAttended: boolean
  readonly notices: Notices
  /** Records a stop, and puts it into words. */
  readonly onStop: (reason: Reason) => string
}

export const makeHooks = Effect.fnUntraced(function* ({ codingAgent, isAttended, notices, onStop }: HookSetting) {
  const runFork = Effect.runForkWith(yield* Effect.context<Session>())
  const hooked = new Set<string>()

  const answerTo = (reason: Reason): Answer => {
    if (!isPolicyReason(reason)) return { outcome: "deny", endsRun: onStop(reason) }
    const outcome = reason._tag === "ApprovalRequired" ? "ask" : "deny"
    return { outcome, rule: reason.rule, reason: reason.reason, challenge: reason.challenge }
  }

  const judge = (call: ToolCall, asksItsUser: boolean) =>
    delegateCall(call, { asksItsUser }).pipe(
      Effect.provideService(AsksItsUser, asksItsUser),
      Effect.match({
        onSuccess: () => ({}),
        onFailure: ({ reason }) => outputOf(answerTo(reason), codingAgent, asksItsUser)
      })
    )

  const answer = Effect.fnUntraced(function* (incoming: IncomingMessage) {
    const { conversation, call, asksItsUser } = eventIn(String(yield* readBytes(incoming)), codingAgent)
    if (conversation !== undefined) hooked.add(conversation)
    const output: HookOutput = call ? yield* judge(call, asksItsUser && isAttended) : {}
    const systemMessage = notices
      .take()
      .map((text) => `Breakwater: ${text}`)
      .join("\n")
    return systemMessage ? { ...output, systemMessage } : output
  })

  return {
    /**
     * Whether the hook will see the tool calls that answer this request. That is believed only of a conversation that
     * it has been called for, since settings can turn a hook off, and a script that the agent starts has none.
     */
    covers: (request: ProxyRequest): boolean => hooked.has(request.header(conversationHeaders[codingAgent]) ?? ""),

    handle: (incoming: IncomingMessage, response: ServerResponse): void => {
      const heartbeat = setInterval(() => response.write(" "), HEARTBEAT_MILLIS)
      const end = (body: object) => (clearInterval(heartbeat), response.end(JSON.stringify(body)))
      const fiber = runFork(
        Effect.matchCause(answer(incoming), {
          onSuccess: (output) => end({ output }),
          onFailure: (cause) => end({ error: (Cause.squash(cause) as Error).message })
        })
      )
      response.on("close", () => (clearInterval(heartbeat), fiber.interruptUnsafe()))
    }
  }
})
