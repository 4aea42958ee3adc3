/** What a coding agent gives its hook, and what it takes back. Codex uses Claude Code's format, and so does the plugin for opencode. */
import type { PolicyVerdict, ToolCall } from "../../domain/firewall/policy/decision.ts"
import { isRecord } from "../../domain/util/plainData.ts"

export type CodingAgent = "claude-code" | "codex" | "opencode"

export interface HookEvent {
  readonly conversation: string | undefined
  readonly subagent?: string | undefined
  readonly callId?: string | undefined
  /** Set if the call has already run. */
  readonly result?: { readonly value: unknown; readonly failed: boolean } | undefined
  /** Absent when a prompt is submitted. */
  readonly call: ToolCall | undefined
  /** Whether the hook can have the coding agent put a question to its user. */
  readonly asksItsUser: boolean
}

/** The hook's decision. `endsRun` is set for a stop that does not come from the policy, such as a kill. */
export type Answer = Pick<PolicyVerdict, "outcome" | "challenge" | "shadow"> &
  Partial<Pick<PolicyVerdict, "rule" | "reason">> & { readonly endsRun?: string }

export interface HookOutput {
  /** For the person, and not the model. */
  readonly systemMessage?: string
  readonly continue?: false
  readonly stopReason?: string
  readonly hookSpecificOutput?: {
    readonly hookEventName: "PreToolUse"
    readonly permissionDecision?: "ask" | "deny"
    readonly permissionDecisionReason?: string
    /** For the model. */
    readonly additionalContext?: string
  }
}

/** In these permission modes, Claude Code never prompts a person. */
const unattended = ["bypassPermissions", "dontAsk"]

const objectIn = (input: string) => {
  try {
    const event: unknown = JSON.parse(input)
    if (isRecord(event)) return event
  } catch {
    // Discard the parser's error, because its message would quote the input.
  }
  throw new Error("Its input is not a JSON object.")
}

const textOf = (value: unknown) => (typeof value === "string" ? value : undefined)

const toolEvents = ["PreToolUse", "PostToolUse", "PostToolUseFailure"]

export const eventIn = (input: string, codingAgent: CodingAgent): HookEvent => {
  const event = objectIn(input)
  const { hook_event_name: name, session_id, tool_name: tool, tool_input: args, cwd, permission_mode } = event
  const conversation = textOf(session_id)
  const asksItsUser = codingAgent === "claude-code" && !unattended.includes(String(permission_mode))
  if (name === "UserPromptSubmit") return { conversation, asksItsUser, call: undefined }
  if (!toolEvents.includes(String(name)))
    throw new Error(
      `It is a hook for ${toolEvents.join(", ")} and UserPromptSubmit, and was called for something else.`
    )
  if (typeof tool !== "string" || !isRecord(args)) throw new Error("Its input has no tool_name or tool_input.")
  const failed = name === "PostToolUseFailure"
  return {
    conversation,
    asksItsUser,
    call: { tool, args, cwd: textOf(cwd) },
    subagent: textOf(event["agent_id"]),
    callId: textOf(event["tool_use_id"]),
    result: name === "PreToolUse" ? undefined : { value: event[failed ? "error" : "tool_response"], failed }
  }
}

/**
 * It never says "allow", which would skip the coding agent's own permission checks. Codex runs the tool if it is told to ask or to
 * end the run, so only Claude Code is told either.
 */
export const outputOf = (answer: Answer, codingAgent: CodingAgent, asksItsUser: boolean): HookOutput => {
  const { outcome, rule, reason, challenge, endsRun } = answer
  if (outcome === "allow") return {}
  const permissionDecision = asksItsUser ? outcome : "deny"
  // The coding agent shows the reason for asking to a person, and the reason for denying to the model.
  const why = permissionDecision === "ask" ? `${reason} (${rule})` : (endsRun ?? challenge)
  return {
    ...(endsRun && codingAgent === "claude-code" && { continue: false, stopReason: `Breakwater: ${endsRun}` }),
    hookSpecificOutput: {
      hookEventName: "PreToolUse",
      permissionDecision,
      permissionDecisionReason: `Breakwater: ${why}`
    }
  }
}
