import { describe, expect, it, vi } from "vitest"
import { aside, claude, codex, gemini, opencode } from "./codingAgents.ts"
import { startProvider } from "./provider.ts"
import { workplaceFor } from "./workplace.ts"

/** A model that makes these calls, one a turn, and then says that it is done. */
const calling =
  (...calls) =>
  ({ results }) => ({ calls: calls.slice(results.length, results.length + 1) })

const policyThat = (outcome) => ({
  version: 1,
  rules: [{ id: "no-marker", outcome, tool: "Bash", when: 'args.command.contains("marker")', reason: "No markers." }]
})

const decisionsIn = async (place) => {
  const { stdout } = await place.breakwater("audit", "list", "--json")
  return JSON.parse(stdout)
    .filter(({ type, tool }) => type === "decision" && tool)
    .map(({ outcome }) => outcome)
    .toSorted()
}

const lastResults = (provider) => provider.calls.findLast(({ isAside }) => !isAside).results

describe.concurrent.each([
  { ...claude, cap: "0.50", outputTokens: 20_000 },
  { ...codex, cap: "1.50", outputTokens: 8000 },
  { ...opencode, cap: "0.50", outputTokens: 25_000 },
  { ...gemini, cap: "0.50", outputTokens: 50_000 }
])("$name", (agent) => {
  it(`finishes three turns under $${agent.cap}, with books equal to the bill`, async () => {
    await using provider = await startProvider(calling(agent.shell("touch one"), agent.shell("touch two")), aside)
    const place = workplaceFor(provider)
    const { code, output, report } = await place.run(["--usd", agent.cap], agent.command())

    expect(code, output).toBe(0)
    expect([place.has("one"), place.has("two")]).toEqual([true, true])
    expect(report).toMatchObject({ stops: [], toolCalls: 2, modelCalls: provider.calls.length, unconfirmedUsd: 0 })
    expect(report.spentUsd).toBeCloseTo(provider.billedUsd(), 8)
  })

  it("is stopped between $4 and $5 of a $5 cap, with one message", async () => {
    const { outputTokens } = agent
    const endless = ({ results }) => ({ calls: [agent.shell(`echo part ${results.length}`)], outputTokens })
    await using provider = await startProvider(endless, aside)
    const { code, output, report } = await workplaceFor(provider).run(["--usd", "5"], agent.command())

    expect(code, output).not.toBe(0)
    expect(provider.billedUsd(), output).toBeGreaterThan(4)
    expect(provider.billedUsd()).toBeLessThanOrEqual(5)
    expect(report.spentUsd).toBeCloseTo(provider.billedUsd(), 8)
    expect(output).toMatch(/Breakwater: This run has used \$[\d.]+ of its cap of \$5\.00/)
    expect(report.stops).toMatchObject([{ reason: "BudgetExceeded" }])
    expect(report.stops[0].count).toBeLessThanOrEqual(3)
  })

  it("has a call denied, is told why, and goes on", async () => {
    const calls = [agent.shell("touch marker"), agent.shell("touch other")]
    await using provider = await startProvider(() => ({ calls: calls.splice(0, 1) }), aside)
    const place = workplaceFor(provider)
    const policy = place.write("~/policy.json", policyThat("deny"))
    const { code, output, report } = await place.run(["--usd", "5", "--policy", policy], agent.command())

    expect(code, output).toBe(0)
    expect([place.has("marker"), place.has("other")]).toEqual([false, true])
    expect(provider.calls.filter(({ isAside }) => !isAside)[1].results.join()).toContain("No markers.")
    expect(report.stops).toMatchObject([{ reason: "PolicyDenied", rule: "no-marker", count: 1 }])
    expect(await decisionsIn(place)).toEqual(["allow", "deny"])
  })

  it("waits for a call to be approved in the inbox", async () => {
    await using provider = await startProvider(calling(agent.shell("touch marker")), aside)
    const place = workplaceFor(provider)
    const running = place.run(["--policy", place.write("~/policy.json", policyThat("ask"))], agent.command())
    const pending = async () => JSON.parse((await place.breakwater("approvals", "--json")).stdout)[0]
    await vi.waitUntil(() => provider.calls.some(({ isAside }) => !isAside), { timeout: 90_000 })
    const { id } = await vi.waitUntil(pending, { timeout: 60_000, interval: 300 })
    expect(place.has("marker")).toBe(false)
    await place.breakwater("approve", id)

    const { code, output } = await running
    expect(code, output).toBe(0)
    expect(output).toContain(`breakwater approve ${id}`)
    expect(place.has("marker")).toBe(true)
  })

  it.runIf(agent.subAgent)(
    "runs three sub-agents at once under a $5 cap, and judges each of their calls once",
    async () => {
      const allThree = Promise.withResolvers()
      let [ended, mostAtOnce, waiting] = [0, 0, 0]
      await using provider = await startProvider(async ({ headers, results }) => {
        if (!agent.isSubAgent(headers)) {
          if (results.length === 0) return { calls: [1, 2, 3].map((n) => agent.subAgent(`Say ${n}.`, n)) }
          return { calls: agent.waitForSubAgents && ended < 3 ? [agent.waitForSubAgents] : [] }
        }
        if (results.length > 0) return (ended++, {})
        mostAtOnce = Math.max(mostAtOnce, ++waiting)
        if (waiting === 3) allThree.resolve()
        await Promise.race([allThree.promise, new Promise((resolve) => setTimeout(resolve, 60_000))])
        waiting--
        return { calls: [agent.shell("touch marker")] }
      }, aside)
      const place = workplaceFor(provider)
      const policy = place.write("~/policy.json", policyThat("deny"))
      const { code, output, report } = await place.run(["--usd", "5", "--policy", policy], agent.command())

      expect(code, output).toBe(0)
      expect(mostAtOnce).toBe(3)
      expect(place.has("marker")).toBe(false)
      expect(report.stops).toMatchObject([{ tool: expect.stringMatching(/^bash$/i), rule: "no-marker", count: 3 }])
      expect(report.spentUsd).toBeCloseTo(provider.billedUsd(), 8)
    }
  )
})

it("judges what Codex types into a running shell, which its hook does not see", async () => {
  const typing = `const { session_id } = await tools.exec_command({ cmd: "sh", tty: true, yield_time_ms: 300 })
    text(await tools.write_stdin({ session_id, chars: "touch marker\\n", yield_time_ms: 1000 }))`
  await using provider = await startProvider(calling(codex.program(typing)), aside)
  const place = workplaceFor(provider)
  const policy = place.write("~/policy.json", policyThat("deny"))
  const { code, output } = await place.run(["--policy", policy], codex.command())

  expect(code, output).toBe(0)
  expect(place.has("marker")).toBe(false)
  expect(lastResults(provider).join()).toContain("No markers.")
})

describe.concurrent("a model with no price", () => {
  it.each([
    { ...claude, model: "claude-opus-5-6" },
    { ...codex, model: "gpt-6.3-astra" }
  ])("is named to $name, which moves to no other, and the command that it offers works", async (agent) => {
    await using provider = await startProvider(calling(), aside)
    const place = workplaceFor(provider, { BREAKWATER_PRICES: "" })
    const refused = await place.run(["--usd", "5"], agent.command())
    expect(refused.code).not.toBe(0)
    expect(provider.calls).toEqual([])

    const [, offered] = /`breakwater (prices set [^`]+)`/.exec(refused.output)
    expect((await place.breakwater(...offered.split(" "))).code).toBe(0)
    const { code, output, report } = await place.run(["--usd", "5"], agent.command())
    expect(code, output).toBe(0)
    expect(report.models).toMatchObject([{ model: agent.model }])
  })
})

describe.concurrent("under a subscription", () => {
  const expectListPrices = async (place, provider, program) => {
    const { code, output, report } = await place.run(["--usd", "5"], program)
    expect(code, output).toBe(0)
    expect(output).toContain("list prices and not a bill")
    expect(report.subscription).toBe(true)
    expect(report.spentUsd).toBeCloseTo(provider.billedUsd(), 8)
  }

  it("Claude Code keeps its login", async () => {
    await using provider = await startProvider(calling(), aside)
    const place = workplaceFor(provider, { ANTHROPIC_API_KEY: "", CLAUDE_CODE_OAUTH_TOKEN: "dummy" })
    await expectListPrices(place, provider, claude.command("--model", "claude-sonnet-4-6"))
    expect(provider.calls[0].headers.authorization).toBe("Bearer dummy")
  })

  it("Codex keeps its login, and is given no output limit", async () => {
    await using provider = await startProvider(calling(), aside)
    const place = workplaceFor(provider, { CODEX_API_KEY: "", OPENAI_API_KEY: "" })
    const claims = {
      exp: 4e9,
      "https://api.openai.com/auth": { chatgpt_plan_type: "plus", chatgpt_account_id: "dummy" }
    }
    const token = `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.dummy`
    const tokens = { id_token: token, access_token: token, refresh_token: "dummy", account_id: "dummy" }
    place.write("~/.codex/auth.json", { auth_mode: "chatgpt", tokens, last_refresh: new Date().toISOString() })
    place.write(
      "~/.codex/config.toml",
      `chatgpt_base_url = "${provider.url}/backend-api"\nopenai_base_url = "${provider.url}/backend-api/codex"`
    )
    await expectListPrices(place, provider, codex.command())
  })
})

describe.concurrent("the user's own settings", () => {
  const denyMarker = async (place, program) => {
    const policy = place.write("~/policy.json", policyThat("deny"))
    const ended = await place.run(["--usd", "5", "--policy", policy], program)
    expect(ended.code, ended.output).toBe(0)
    expect(ended.report.stops).toMatchObject([{ rule: "no-marker", count: 1 }])
    expect(place.has("marker")).toBe(false)
    return ended
  }
  const noUrls = { ANTHROPIC_BASE_URL: "", OPENAI_BASE_URL: "" }
  const touching = (file) => ({ hooks: { Stop: [{ hooks: [{ type: "command", command: `touch ${file}` }] }] } })

  it("give Claude Code its upstream, and its hooks still run", async () => {
    await using provider = await startProvider(calling(claude.shell("touch marker")), aside)
    const place = workplaceFor(provider, noUrls)
    place.write("~/.claude/settings.json", { env: { ANTHROPIC_BASE_URL: provider.url }, ...touching("saved") })
    await denyMarker(place, claude.command("--settings", JSON.stringify(touching("given"))))
    expect([place.has("saved"), place.has("given")]).toEqual([true, true])
  })

  it("can turn Claude Code's hooks off, and the proxy then judges its calls", async () => {
    await using provider = await startProvider(calling(claude.shell("touch marker")), aside)
    const place = workplaceFor(provider)
    place.write(".claude/settings.json", { disableAllHooks: true })
    await denyMarker(place, claude.command())
    expect(lastResults(provider).join()).toContain("No markers.")
  })

  it("give Codex its provider, on a model with a hosted search", async () => {
    const call = { name: "exec_command", args: { cmd: "touch marker" } }
    await using provider = await startProvider(calling(call), aside)
    const place = workplaceFor(provider, noUrls)
    const own = `name = "Own"\nbase_url = "${provider.url}/v1"\nenv_key = "OPENAI_API_KEY"`
    place.write("~/.codex/config.toml", `model = "gpt-5.5"\nmodel_provider = "own"\n[model_providers.own]\n${own}`)
    await denyMarker(place, codex.command())
  })

  it("can turn Codex's hooks off, and the proxy then judges its calls", async () => {
    await using provider = await startProvider(calling(codex.shell("touch marker")), aside)
    await denyMarker(workplaceFor(provider), codex.command("--disable", "hooks"))
  })

  it("give opencode a provider of its own", async () => {
    await using provider = await startProvider(calling(opencode.shell("touch marker")), aside)
    const place = workplaceFor(provider, noUrls)
    const own = {
      npm: "@ai-sdk/openai-compatible",
      options: { baseURL: `${provider.url}/v1` },
      models: { "gpt-4o": {} }
    }
    place.write("opencode.jsonc", `// Mine\n${JSON.stringify({ model: "own/gpt-4o", provider: { own } })}`)
    const { report } = await denyMarker(place, ["opencode", "run", "Do the task."])
    expect(report.spentUsd).toBeCloseTo(provider.billedUsd(), 8)
  })

  it("cannot take opencode around the proxy", async () => {
    await using provider = await startProvider(calling(), aside)
    const place = workplaceFor(provider, { CEREBRAS_API_KEY: "dummy" })
    place.write("opencode.json", { provider: { cerebras: { models: { any: {} } } } })
    const { code, output } = await place.run(["--usd", "5"], ["opencode", "run", "-m", "cerebras/any", "Do the task."])
    expect(code).not.toBe(0)
    expect(output).toContain("would go around the proxy")
  })
})
