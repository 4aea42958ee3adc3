/**
 * A coding agent's hook. It runs before every tool call, so it loads as little as possible. Effect is loaded only to
 * use the store or ask a gateway, and the policy parser only if there is a policy file.
 */
import { text } from "node:stream/consumers"
import type { ToolCall } from "../../domain/firewall/policy/decision.ts"
import { absolutePath, defaultStore, fromEnvironment, surroundingsOf } from "../../layers/environment.ts"
import { watchForLoops } from "./loops.ts"
import { type Answer, eventIn, type HookEvent, type HookOutput, type CodingAgent, outputOf } from "./messages.ts"

export interface HookOptions {
  readonly agent?: string | undefined
  readonly policy?: string | undefined
  readonly store?: string | undefined
  /** The address of the `breakwater run` that decides in the hook's place. */
  readonly run?: string | undefined
}

const decide = async (call: ToolCall, options: HookOptions, event: HookEvent): Promise<Answer> => {
  const {
    agent = fromEnvironment("BREAKWATER_AGENT"),
    policy = fromEnvironment("BREAKWATER_POLICY"),
    store = fromEnvironment("BREAKWATER_STORE")
  } = options
  const onStore = async () => (await import("./asAgent.ts")).decideAsAgent(call, { agent, policy, store }, event)
  if (agent !== undefined || /^\s*https?:/i.test(store ?? "")) return onStore()
  const { builtInOnly, RuleSet } = await import("../../domain/firewall/policy/ruleSet.ts")
  const path = policy === undefined ? undefined : absolutePath(policy)
  const contents = path === undefined ? builtInOnly : (await import("../../layers/policy/file.ts")).loadPolicy(path)
  const verdict = new RuleSet(contents, surroundingsOf(absolutePath(store ?? defaultStore()), path)).decide(call)
  // Each call has a process of its own, so the session's history is in the store.
  return verdict.remember || verdict.needsHistory ? onStore() : verdict
}

const answerHere = async (input: string, codingAgent: CodingAgent, options: HookOptions): Promise<HookOutput> => {
  const event = eventIn(input, codingAgent)
  const { call, asksItsUser } = event
  const { nudge, stop } = watchForLoops(event)
  if (!call || event.result) return {}
  if (stop) return outputOf({ outcome: "deny", endsRun: stop }, codingAgent, asksItsUser)
  const answer = await decide(call, options, event)
  const { shadow } = answer
  const report = shadow && {
    systemMessage: `Breakwater, in shadow mode: ${shadow.rule} would ${shadow.outcome}. ${shadow.reason}`
  }
  const output = { ...report, ...outputOf(answer, codingAgent, asksItsUser) }
  if (!nudge) return output
  return {
    ...output,
    hookSpecificOutput: { hookEventName: "PreToolUse", ...output.hookSpecificOutput, additionalContext: nudge }
  }
}

export const runHook = async (
  codingAgent: CodingAgent,
  options: HookOptions,
  stillWaiting: () => void
): Promise<void> => {
  const input = await text(process.stdin)
  const output =
    options.run === undefined
      ? await answerHere(input, codingAgent, options)
      : await (await import("./askRun.ts")).askRun(options.run, input, stillWaiting)
  if (Object.keys(output).length > 0) console.log(JSON.stringify(output))
}
