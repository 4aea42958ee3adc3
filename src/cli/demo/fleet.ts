/** Simulated agents for the dashboard demo. They use the real gateway, with a fake provider and fake tools. */
import { setTimeout } from "node:timers/promises"
import type { Session } from "../../adapters/promise/Session.ts"
import type { Shield } from "../../adapters/promise/shield.ts"
import type { PolicyDocument } from "../../domain/firewall/policy/format.ts"
import type { BudgetOptions } from "../../domain/fleet/options.ts"
import { ENDPOINT, request } from "./provider.ts"

export const policy: PolicyDocument = {
  version: 1,
  rules: [
    {
      id: "big-refunds",
      tool: "refund",
      when: "args.usd > 100",
      outcome: "ask",
      reason: "A refund over $100 needs a person."
    }
  ]
}

const between = (low: number, high: number): number => Math.round(low + Math.random() * (high - low))

const callModel = ({ step }: Session, model: string, outputTokens: number) =>
  step((signal) => setTimeout(between(500, 1500), undefined, { signal }), {
    model,
    maxInputTokens: 8000,
    maxOutputTokens: outputTokens * 2,
    usage: () => ({ inputTokens: between(2000, 8000), outputTokens: between(outputTokens / 2, outputTokens) })
  })

/** Calls a guarded tool that ignores its arguments. */
const callTool = (shield: Shield, tool: string, args: object) =>
  shield.tool(tool, (_args: object) => "done", { onBlock: "return" })(args)

interface DemoAgent {
  readonly budget: BudgetOptions
  readonly work: (session: Session, shield: Shield) => Promise<unknown>
}

export const demoAgents: Readonly<Record<string, DemoAgent>> = {
  researcher: { budget: { usd: 20, per: "day" }, work: (session) => callModel(session, "gpt-4o", 4000) },
  summariser: { budget: { usd: 0.5, per: "hour" }, work: (session) => callModel(session, "claude-sonnet-4-5", 2000) },
  triage: { budget: { usd: 2, per: "day" }, work: (session) => callModel(session, "gpt-4o-mini", 3000) },
  support: {
    budget: { usd: 5, per: "day" },
    work: async (session, shield) => {
      await callModel(session, "gpt-4o", 1000)
      await callTool(shield, "refund", {
        order: `A-${between(1000, 9999)}`,
        usd: between(120, 480),
        note: "Arrived damaged",
        apiKey: "sk-demo-0123456789abcdef"
      })
      await setTimeout(5000, undefined, { signal: session.signal })
    }
  },
  coder: {
    budget: { usd: 10, per: "week" },
    work: async (session, shield) => {
      for (const command of ["npm test", "rm -rf ~", "git push --force origin main"]) {
        await callModel(session, "claude-sonnet-4-5", 3000)
        await callTool(shield, "bash", { command })
      }
    }
  },
  // This agent streams one endless response until somebody kills it.
  rambler: {
    budget: { usd: 1, per: "day" },
    work: async ({ fetch }) => (await fetch(ENDPOINT, request(true))).body!.pipeTo(new WritableStream())
  }
}

/** Runs an agent until the signal aborts. It retries after a stop, so a revive or a raised budget soon shows. */
export const work = async (shield: Shield, agent: string, signal: AbortSignal): Promise<void> => {
  const demoAgent = demoAgents[agent]!
  await shield.register(agent, demoAgent.budget)
  while (!signal.aborted) {
    const restMillis = await shield
      .session({ agent }, (session) => demoAgent.work(session, shield))
      .then(
        () => 200,
        () => 4000
      )
    await setTimeout(restMillis, undefined, { signal }).catch(() => {})
  }
}
