/** @module-tag process */
import { existsSync, readdirSync, readFileSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { run as runCommand } from "../support/command.ts"
import { startProvider } from "../support/provider.ts"
import { makeHome } from "../support/run.ts"
import { sendJson, serve } from "../support/server.ts"
import { until } from "../support/until.ts"

const homeFor = ({ url }) => makeHome({ OPENAI_BASE_URL: `${url}/v1`, ANTHROPIC_BASE_URL: url })
const burstOf = (count) => `Promise.all(Array.from({ length: ${count} }, () => chat()))`

/** A process that nobody has waited for yet has ended all the same. */
const isAlive = (pid) => existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"))

describe("a cap", () => {
  it("holds in a burst, and the report has the bill", { tags: "smoke" }, async () => {
    await using provider = await startProvider()
    using run = homeFor(provider).start(["--usd", "0.50"])
    const replies = await run.ask(burstOf(30))
    const { code, stderr, report } = await run.finish()

    expect(provider.billedUsd()).toBeGreaterThan(0.4)
    expect(provider.billedUsd()).toBeLessThanOrEqual(0.5)
    expect(JSON.parse(replies.findLast(({ status }) => status === 402).text).error.message).toMatch(
      /^Breakwater: This run has used \$0\.\d+ of its cap of \$0\.50.* give a higher --usd\.$/
    )
    expect(code).toBe(0)
    expect(report).toMatchObject({
      exitCode: 0,
      limits: { usd: 0.5, tokens: null },
      spentUsd: provider.billedUsd(),
      models: [{ model: "gpt-4o", calls: provider.requests.length, spentUsd: provider.billedUsd() }],
      stops: [{ reason: "BudgetExceeded", count: 30 - provider.requests.length, shadow: false }]
    })
    expect(stderr).toMatch(/gpt-4o +\d+ +[\d,]+ +\$0\.\d+/)
    expect(stderr).toContain("To raise it, run `breakwater budget set run/agent-")
  })

  it("is raised from another terminal, and a paused call goes on", async () => {
    await using provider = await startProvider()
    const { start, breakwater } = homeFor(provider)
    using run = start(["--usd", "0", "--pause", "1m"])
    const reply = run.ask("chat()")
    const [, raise] = await until(() => /waits 1m for `breakwater ([^`]+)`/.exec(run.stderr()))
    expect(JSON.parse((await breakwater("status", "--json")).stdout)).toMatchObject([
      { state: "exhausted", running: 1 }
    ])
    await breakwater(...raise.split(" "))

    expect((await reply).status).toBe(200)
    expect((await run.finish()).report).toMatchObject({ limits: { usd: 1 }, stops: [] })
  })

  it("stops a paused call when nobody raises it", async () => {
    await using provider = await startProvider()
    using run = homeFor(provider).start(["--usd", "0", "--pause", "0.1s"])
    expect((await run.ask("chat()")).status).toBe(402)
  })

  it("is for one run, while the agent's own budget counts them all", async () => {
    await using provider = await startProvider()
    const { start, breakwater } = homeFor(provider)
    await breakwater("budget", "set", "nightly", "--model-calls", "3")
    const twoCalls = async () => {
      using run = start(["--agent", "nightly", "--model-calls", "2"])
      await run.ask(burstOf(2))
      return (await run.finish()).report
    }
    expect(await twoCalls()).toMatchObject({ agent: "nightly", modelCalls: 2, stops: [] })
    expect((await twoCalls()).stops[0].message).toContain("`breakwater budget set nightly --model-calls 6`")
    expect((await breakwater("status", "--check")).stderr).toContain('"nightly" is exhausted')
  })

  it("is in a gateway's books if the key allows that, and holds either way", async () => {
    await using provider = await startProvider()
    const { start, breakwater, serve } = homeFor(provider)
    using gateway = await serve()
    for (const [agent, ...accounts] of [["with", "--account", "run/*"], ["without"]]) {
      const created = await breakwater("keys", "create", "--role", "agent", "--agent", agent, ...accounts)
      const env = { BREAKWATER_STORE: gateway.url, BREAKWATER_API_KEY: /bw_\w+/.exec(created.stdout)[0] }
      using run = start(["--model-calls", "1"], ["agent"], env)
      expect([await run.ask("chat()"), await run.ask("chat()")]).toMatchObject([{ status: 200 }, { status: 402 }])
      await run.finish()
    }
    expect((await breakwater("status")).stdout).toMatch(/^AGENT.*\nrun\/agent-\w+ +ended .*\nwith +alive.*\nwithout /)
  })

  it("only reports in shadow mode", async () => {
    await using provider = await startProvider()
    using run = homeFor(provider).start(["--usd", "0.01", "--shadow"])
    expect([await run.ask("chat()"), await run.ask("chat()")]).toMatchObject([{ status: 200 }, { status: 200 }])
    const { stderr, report } = await run.finish()
    expect(report.stops).toMatchObject([{ reason: "BudgetExceeded", shadow: true }])
    expect(stderr).not.toContain("limits.usd")
  })

  it("names a model with no price, and takes its price while it runs", async () => {
    await using provider = await startProvider()
    const { start, breakwater } = homeFor(provider)
    using run = start(["--usd", "5"])
    const { text } = await run.ask('chat("gpt-5.99")')
    const [, price] = /`breakwater (prices set gpt-5\.99 --like gpt-5\.\d)`/.exec(text)
    await breakwater(...price.split(" "))
    await until(async () => (await run.ask('chat("gpt-5.99")')).status === 200)
  })

  it("makes a coding agent that hides a stop exit with 1", async () => {
    await using provider = await startProvider()
    using run = homeFor(provider).start(["--usd", "0"], ["gemini", "-p", "Hi"])
    await run.ask("chat()")
    expect((await run.finish()).code).toBe(1)
  })
})

describe("the child", () => {
  it("has its arguments and its exit code, and the run says that no call came", async () => {
    using run = makeHome().start([], ["agent", "--help", "--usd", "a b", "--", ""])
    expect(await run.ask("(process.exitCode = 7, args)")).toEqual(["--help", "--usd", "a b", "--", ""])
    expect(await run.finish()).toMatchObject({ code: 7, stderr: expect.stringContaining("No model call came through") })
  })

  it.each(["SIGTERM", "SIGHUP"])("gets %s, and the run still reports", async (signal) => {
    using run = makeHome().start([])
    await run.ask(`void process.on("${signal}", () => process.exit(9))`)
    run.process.kill(signal)
    expect(await run.ended()).toMatchObject({ code: 9, report: { exitCode: 9 } })
  })

  describe.runIf(process.platform === "linux")("is ended with all that it started", () => {
    /** One in a group of its own that ignores SIGTERM, and one whose parent has exited. */
    const family = `Promise.all(["trap '' TERM; echo $$; exec sleep 60", "sleep 60 >/dev/null & echo $!"].map((script) =>
      new Promise((done) => spawn("sh", ["-c", script], { detached: true }).stdout.once("data", (pid) => done(Number(pid))))))`

    it("by a kill", async () => {
      const { start, breakwater } = makeHome()
      using run = start(["--agent", "nightly"])
      const pids = await run.ask(family.replace("\n", ""))
      const { stdout } = await breakwater("kill", "nightly", "--wait", "30")
      expect(stdout).toContain("Confirmed stopped")
      expect(pids.filter(isAlive)).toEqual([])
      expect(await run.ended()).toMatchObject({ code: 137, report: { stops: [{ reason: "Killed", count: 1 }] } })

      const again = await breakwater("run", "--agent", "nightly", "--", "echo", "started")
      expect(again).toMatchObject({ code: 5, stdout: "", stderr: expect.stringContaining("breakwater revive nightly") })
    })

    it("by the deadline", async () => {
      using run = makeHome().start(["--duration", "0.5s"], ["sleep", "60"])
      expect(await run.ended()).toMatchObject({ code: 124, stderr: expect.stringContaining("longer --duration") })
    })
  })

  it("can spend no more once the run has died", async () => {
    await using provider = await startProvider()
    using run = homeFor(provider).start([])
    const url = await run.ask("env.OPENAI_BASE_URL")
    run.process.kill("SIGKILL")
    await until(() => run.process.signalCode)
    await expect(fetch(`${url}/chat/completions`, { method: "POST" })).rejects.toThrow("fetch failed")
    expect(provider.requests).toEqual([])
  })

  it("keeps its credentials, which are neither stored nor shown, and the proxy answers only under its path", async () => {
    const received = []
    await using provider = await serve(({ headers }, response) => (received.push(headers), sendJson(response, {}, 401)))
    const { home, start } = homeFor(provider)
    using run = start(["--usd", "1"])
    expect((await run.ask('chat("gpt-4o", { authorization: "Bearer sk-private" })')).status).toBe(401)
    const url = await run.ask("env.OPENAI_BASE_URL")
    expect((await fetch(`${url.replace(/\/\w{32}\//, `/${"0".repeat(32)}/`)}/models`)).status).toBe(404)
    const { stderr } = await run.finish()

    expect(received).toMatchObject([{ authorization: "Bearer sk-private" }])
    const files = readdirSync(home, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile())
    const kept = files.map(({ parentPath, name }) => readFileSync(`${parentPath}/${name}`, "latin1"))
    expect([stderr, ...kept].filter((text) => text.includes("sk-private"))).toEqual([])
  })

  it.each([
    [["--", "no-such-program"], 127, 'no program named "no-such-program"'],
    [["--usd", "1,50", "--", "echo", "started"], 2, "a number of dollars"],
    [["--duration", "10", "--", "echo", "started"], 2, "such as 90s"],
    [["--report", "missing/report.json", "--", "echo", "started"], 2, "The report cannot be written"],
    [["--policy", "missing.yaml", "--", "echo", "started"], 2, "missing.yaml"]
  ])("is not started by %j", async (args, code, message) => {
    const ended = await makeHome().breakwater("run", ...args)
    expect(ended).toMatchObject({ code, stdout: "", stderr: expect.stringContaining(message) })
  })
})

describe("a hook", () => {
  const rule = (outcome, word) => ({ id: word, outcome, tool: "Bash", when: `args.command.contains("${word}")` })
  const policy = { version: 1, rules: [rule("deny", "denied"), rule("ask", "asked")] }
  const event = (command) => ({
    hook_event_name: "PreToolUse",
    session_id: "a",
    tool_name: "Bash",
    tool_input: { command }
  })
  const hookCommand = "settings().hooks.PreToolUse[0].hooks[0].command"
  const callHook = (run, input) => run.ask(`hook(${hookCommand}, ${JSON.stringify(input)})`)
  const decisionOf = ({ output }) => output.hookSpecificOutput?.permissionDecision

  it("judges in the run, and with nobody at the prompt it waits for the inbox", async () => {
    const { start, write, breakwater } = makeHome()
    using run = start(["--policy", write("policy.json", policy)], ["claude", "-p"])
    expect(await callHook(run, event("echo fine"))).toEqual({ status: 0, output: {}, stderr: "" })
    expect(decisionOf(await callHook(run, event("echo denied")))).toBe("deny")
    expect((await callHook(run, { ...event(""), tool_input: 1 })).status).toBe(2)

    const asked = callHook(run, event("echo asked"))
    const [, id] = await until(() => /breakwater approve (\w+)/.exec(run.stderr()))
    await breakwater("reject", id, "--reason", "Not today")
    expect((await asked).output.hookSpecificOutput.permissionDecisionReason).toContain("Not today")
    expect((await run.finish()).report).toMatchObject({
      toolCalls: 3,
      stops: [
        { reason: "PolicyDenied", tool: "Bash", rule: "denied" },
        { reason: "ApprovalRejected", tool: "Bash", rule: "asked" }
      ]
    })
  })

  it("blocks every call once the run has ended", async () => {
    const { start } = makeHome()
    using first = start([], ["claude"])
    const command = await first.ask(hookCommand)
    await first.finish()
    using second = start([])
    const answer = await second.ask(`hook(${JSON.stringify(command)}, ${JSON.stringify(event("echo fine"))})`)
    expect(answer).toMatchObject({ status: 2, stderr: expect.stringContaining("has ended") })
  })

  it("takes a conversation's calls over from the proxy only once it has been called for it", async () => {
    const content = [{ type: "tool_use", id: "toolu_1", name: "Bash", input: { command: "echo denied" } }]
    const usage = { input_tokens: 10, output_tokens: 10 }
    await using provider = await serve(({ body }, response) =>
      sendJson(response, {
        type: "message",
        role: "assistant",
        usage,
        content: body.includes("tool_result") ? [] : content
      })
    )
    const { start, write } = homeFor(provider)
    using run = start(["--policy", write("policy.json", policy)], ["claude", "-p"])
    const request = JSON.stringify({ model: "claude-haiku-4-5", max_tokens: 100, messages: [] })
    const getsCall = async (id) => {
      const headers = JSON.stringify({ "x-claude-code-session-id": id })
      return (await run.ask(`post(env.ANTHROPIC_BASE_URL + "/v1/messages", ${request}, ${headers})`)).text.includes(
        "tool_use"
      )
    }

    expect(await getsCall("a")).toBe(false)
    await callHook(run, { hook_event_name: "UserPromptSubmit", session_id: "a" })
    expect([await getsCall("a"), await getsCall("b")]).toEqual([true, false])
  })

  it("never tells Codex to ask, since it would run the call", async () => {
    const { write, home } = makeHome()
    const args = ["hook", "codex", "--policy", write("policy.json", policy)]
    const { stdout } = await runCommand(args, { HOME: home }, { input: JSON.stringify(event("echo asked")) })
    expect(decisionOf({ output: JSON.parse(stdout) })).toBe("deny")
  })
})
