/**
 * Claude Code's PreToolUse hook. It runs before every tool call, so it loads as little as possible. Effect is loaded
 * only to look up an agent or ask a gateway, and the policy parser only if there is a policy file.
 */
import { text } from "node:stream/consumers"
import type { ToolCall, PolicyVerdict } from "../../domain/firewall/policy/decision.ts"
import { isRecord } from "../../domain/firewall/policy/plainData.ts"
import { builtInOnly, RuleSet } from "../../domain/firewall/policy/ruleSet.ts"
import { absolutePath, defaultStore, fromEnvironment, surroundingsOf } from "../../layers/environment.ts"

export interface HookOptions {
  readonly agent?: string | undefined
  readonly policy?: string | undefined
  readonly store?: string | undefined
}

/** The hook's decision. `endsRun` is set for a stop that does not come from the policy, such as a kill. */
export type Answer = Pick<PolicyVerdict, "outcome" | "challenge" | "shadow"> &
  Partial<Pick<PolicyVerdict, "rule" | "reason">> & { readonly endsRun?: string }

/** In these permission modes, Claude Code never prompts a person. */
const unattended = ["bypassPermissions", "dontAsk"]

const eventIn = (input: string) => {
  try {
    const event: unknown = JSON.parse(input)
    if (isRecord(event)) return event
  } catch {
    // Discard the parser's error, because its message would quote the input.
  }
  throw new Error("Its input is not a JSON object.")
}

const decide = async (call: ToolCall, options: HookOptions, hostAsks: boolean): Promise<Answer> => {
  const {
    agent = fromEnvironment("BREAKWATER_AGENT"),
    policy = fromEnvironment("BREAKWATER_POLICY"),
    store = fromEnvironment("BREAKWATER_STORE")
  } = options
  if (agent !== undefined || /^\s*https?:/i.test(store ?? ""))
    return (await import("./asAgent.ts")).decideAsAgent(call, { agent, policy, store }, hostAsks)
  const path = policy === undefined ? undefined : absolutePath(policy)
  const contents = path === undefined ? builtInOnly : (await import("../../layers/policy/file.ts")).loadPolicy(path)
  return new RuleSet(contents, surroundingsOf(absolutePath(store ?? defaultStore()), path)).decide(call)
}

/** Builds the hook's output. It never says "allow", which would skip Claude Code's own permission checks. */
const outputOf = ({ outcome, rule, reason, challenge, shadow, endsRun }: Answer, mode: unknown) => {
  const report = shadow && {
    systemMessage: `Breakwater, in shadow mode: ${shadow.rule} would ${shadow.outcome}. ${shadow.reason}`
  }
  if (outcome === "allow") return report
  const permissionDecision = unattended.includes(String(mode)) ? "deny" : outcome
  // The host shows the reason for asking to a person, and the reason for denying to the model.
  const why = permissionDecision === "ask" ? `${reason} (${rule})` : (endsRun ?? challenge)
  return {
    ...report,
    ...(endsRun && { continue: false, stopReason: `Breakwater: ${endsRun}` }),
    hookSpecificOutput: {
      hookEventName: "PreToolUse",
      permissionDecision,
      permissionDecisionReason: `Breakwater: ${why}`
    }
  }
}

export const runHook = async (options: HookOptions): Promise<void> => {
  const {
    hook_event_name,
    tool_name: tool,
    tool_input: args,
    cwd,
    permission_mode
  } = eventIn(await text(process.stdin))
  if (hook_event_name !== "PreToolUse")
    throw new Error("It is a hook for PreToolUse, and was called for something else.")
  if (typeof tool !== "string" || !isRecord(args)) throw new Error("Its input has no tool_name or tool_input.")
  const output = outputOf(
    await decide(
      { tool, args, cwd: typeof cwd === "string" ? cwd : undefined },
      options,
      !unattended.includes(String(permission_mode))
    ),
    permission_mode
  )
  if (output) console.log(JSON.stringify(output))
}
