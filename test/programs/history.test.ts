import { readFileSync } from "node:fs"
import { Client } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { MAX_VALUES } from "../../src/domain/firewall/policy/history.ts"
import { policyFrom } from "../../src/domain/firewall/policy/parse.ts"
import { command, run } from "../support/command.ts"
import { policyFile, shieldWith, verdict } from "../support/firewall.ts"
import { clientOf, emptyGateway } from "../support/gateway.ts"
import { outcome } from "../support/shield.ts"
import { durableStores, emptySqlite } from "../support/stores.ts"
import { startToolProvider } from "../support/toolProvider.ts"

const manual = readFileSync("docs/policy.md", "utf8")
const policy = () => policyFile(/```yaml\n(remember:[^`]*)```/.exec(manual)[1])

const DENIED = "StepBlocked PolicyDenied"

const call = (shield, tool, args = {}, options = {}) =>
  outcome(shield.tool(tool, (_args) => Math.random(), options)(args))
const refund = (shield, amount, options?) => call(shield, "refund", { amount, note: "private" }, options)

const inTurn = async (items, each) => {
  const results = []
  for (const item of items) results.push(await each(item))
  return results
}

const okIn = (results) => results.filter((result) => result === "ok").length
const twelve = Array.from({ length: 12 }, (_, index) => index + 1)

describe.each([
  ["in process", async () => shieldWith(policy())],
  ["through a gateway", async () => (await emptyGateway({ policy: policy() })).open({ agent: "a" })]
])("the manual's rules, %s", (_, open) => {
  it("cap the number and the sum of a session's refunds", async () => {
    const shield = await open()
    const session = (amounts) => shield.session({}, () => inTurn(amounts, (amount) => refund(shield, amount)))
    expect(await session([1, 2, 3, 4])).toEqual(["ok", "ok", "ok", DENIED])
    expect(await session([400, 200, 100, 0.01])).toEqual(["ok", DENIED, "ok", DENIED])
  })

  it("hold for calls that are made at once, and in nested sessions", async () => {
    const shield = await open()
    const nested = (amount) => shield.session({}, () => refund(shield, amount))
    expect(okIn(await shield.session({}, () => Promise.all(twelve.map(nested))))).toBe(3)
  })

  it("hold outside any session, where a check sees the history and adds nothing", async () => {
    const shield = await open()
    expect(await shield.check("refund", { amount: 400 })).not.toHaveProperty("remember")
    expect(await refund(shield, 400)).toBe("ok")
    expect(await verdict(shield, "refund", { amount: 400 })).toBe("deny refund-cap")
    expect(await refund(shield, 400)).toBe(DENIED)
  })

  it("want tests after the last edit, by any agent's tools", async () => {
    const shield = await open()
    const calls = [
      ["apply_patch", { input: "*** Begin Patch\n*** Update File: a.ts\n*** End Patch" }],
      ["deploy", { try: 1 }],
      ["exec_command", { cmd: "npm test" }],
      ["deploy", { try: 2 }],
      ["Write", { file_path: "a.ts" }],
      ["deploy", { try: 3 }]
    ]
    const results = await shield.session({}, () => inTurn(calls, (each) => call(shield, ...each)))
    expect(results).toEqual(["ok", DENIED, "ok", "ok", "ok", DENIED])
  })
})

describe("a history", () => {
  it("keeps a call however many follow it", async () => {
    const shield = shieldWith(policy())
    expect(await verdict(shield, "send_mail")).toBe("allow default")
    await call(shield, "read_mail")
    for (let index = 0; index < 2 * MAX_VALUES; index++) await call(shield, "Write", { file_path: `${index}.txt` })
    expect(await verdict(shield, "send_mail")).toBe("ask send-after-reading")
  })

  it("forgets a call that a later gate blocks", async () => {
    const shield = shieldWith(policy())
    await shield.session({ limits: { usd: 1 } }, async () => {
      expect(await refund(shield, 500, { maxUsd: 2 })).toBe("StepBlocked BudgetExceeded")
      expect(await refund(shield, 499)).toBe("ok")
    })
  })

  it("does not count a call against itself after it has waited for budget", async () => {
    const shield = shieldWith(policy())
    const costly = { maxUsd: 1, usage: () => ({ usd: 0 }) }
    const burst = () => Promise.all([1, 2, 3].map((amount) => refund(shield, amount, costly)))
    expect(await shield.session({ limits: { usd: 1 } }, burst)).toEqual(["ok", "ok", "ok"])
  })

  const capped = (rules) => ({ remember: { refunds: { tool: "refund", keep: "args.amount" } }, rules })

  it("counts a call that a person approved, and asks about each of a burst", async () => {
    const handler = vi.fn(() => true)
    const rules = [
      { id: "second", outcome: "ask", when: "history.refunds.count >= 1" },
      { id: "fourth", outcome: "deny", when: "history.refunds.count >= 3" }
    ]
    const shield = shieldWith(capped(rules), { approvals: { handler } })
    const results = await shield.session({}, () => Promise.all([1, 2, 3, 4].map((amount) => refund(shield, amount))))
    expect(results.toSorted()).toEqual([DENIED, "ok", "ok", "ok"])
    expect(handler).toHaveBeenCalledTimes(3)
  })

  it("gives the kept values, and denies a call whose value cannot be kept", async () => {
    const shield = shieldWith(capped([{ id: "twice", outcome: "deny", when: "args.amount in history.refunds.values" }]))
    expect(await inTurn([5, 6, 5], (amount) => refund(shield, amount))).toEqual(["ok", "ok", DENIED])
    expect(await verdict(shield, "refund", { amount: [7] })).toBe("deny remember.refunds")
  })

  it("is kept in shadow mode too", async () => {
    const shield = shieldWith(policy())
    await shield.session({ mode: "shadow" }, async () => {
      expect(await inTurn([600, 1], (amount) => refund(shield, amount))).toEqual(["ok", "ok"])
      expect((await shield.check("refund", { amount: 2 })).shadow.rule).toBe("refund-cap")
    })
  })

  it("grows between the calls of one program", async () => {
    const input = "await tools.refund({ amount: 300 }); await tools.refund({ amount: 300 })"
    expect(await verdict(shieldWith(policy()), "exec", { input })).toBe("deny refund-cap")
  })

  it.each([
    ["history.refund.count > 1", 'called "refund"'],
    ["history.refunds.total > 1", "count, sum, last, values"],
    ["size(history) > 1", "history.NAME.FIELD"]
  ])("refuses the condition %s when the policy is loaded", (when, message) => {
    expect(() => policyFrom(capped([{ id: "a", outcome: "deny", when }]))).toThrow(message)
  })

  it("tries a sequence of examples when the policy is loaded", () => {
    const examples = [{ after: [{ args: { amount: 1 } }], matches: true }]
    const rule = { id: "a", outcome: "deny", tool: "refund", when: "history.refunds.count > 1", examples }
    expect(() => policyFrom(capped([rule]))).toThrow("should match, and does not")
  })
})

describe.each(durableStores)("a history in $name", ({ empty, tags }) => {
  it("is shared by an agent's sessions with one id, and by no others", { tags }, async () => {
    const { open } = await empty()
    const shields = [open({ policy: policy() }), open({ policy: policy() })]
    const inRun = (options, amount) =>
      shields[amount % 2].session({ agent: "a", ...options }, () => refund(shields[amount % 2], amount))
    expect(okIn(await Promise.all(twelve.map((amount) => inRun({ runId: "1" }, amount))))).toBe(3)
    expect(await inRun({ historyId: "1" }, 1)).toBe(DENIED)
    expect([await inRun({ runId: "2" }, 1), await inRun({ runId: "1", agent: "b" }, 1)]).toEqual(["ok", "ok"])
  })
})

describe("a gateway", () => {
  it("keeps the history of checks over HTTP, for each agent apart", async () => {
    const gateway = await emptyGateway({ policy: policy() })
    const send = clientOf(gateway.store, await gateway.keyFor("agent", { agent: "a" }))
    const check = async (amount, more = {}) =>
      (await send("/v1/check", { tool: "refund", args: { amount }, runId: "1", ...more })).body.outcome
    expect((await Promise.all(twelve.map((amount) => check(amount)))).filter((each) => each === "allow")).toHaveLength(
      3
    )
    expect([await check(1, { checkOnly: true }), await check(1, { runId: "2" })]).toEqual(["deny", "allow"])
    expect((await send("/v1/histories/read", { agent: "b", id: "1" })).status).toBe(403)
    expect(JSON.stringify((await send("/v1/histories/read", { id: "1" })).body)).not.toContain("amount")
  })

  it("denies the call of a client that sends no history", async () => {
    const gateway = await emptyGateway({ policy: policy() })
    const { body } = await clientOf(gateway.store, gateway.apiKey)("/v1/verdicts", {
      tool: "refund",
      args: { amount: 1 }
    })
    expect(body).toMatchObject({ outcome: "deny", needsHistory: true })
  })

  it("holds in its proxy, and does not count a turn that was taken back", async () => {
    const turn = (...amounts) => ({
      text: "Refunding.",
      calls: amounts.map((amount) => ({ name: "refund", args: { amount } }))
    })
    await using provider = await startToolProvider(
      turn(1, 2, 3, 4),
      turn(5, 6, 7),
      turn(8),
      { text: "No more." },
      turn(9)
    )
    const providers = [{ name: "up", url: new URL(provider.url), keyVariable: "K", key: "k", hasVersion: false }]
    const gateway = await emptyGateway({ policy: policy(), serving: { proxy: { providers } } })
    const send = clientOf(`${gateway.store}/proxy/up`, await gateway.keyFor("agent", { agent: "a" }))
    const amounts = await inTurn(["one", "one", "two"], async (session) => {
      const request = { model: "gpt-4o", messages: [{ role: "user", content: String(Math.random()) }] }
      const { body } = await send("/v1/chat/completions", request, { "breakwater-session": session })
      return (body.choices[0].message.tool_calls ?? []).map((each) => JSON.parse(each.function.arguments).amount)
    })
    expect(amounts).toEqual([[5, 6, 7], [], [9]])
  })
})

describe("the hook", { tags: "process" }, () => {
  const hookOn =
    (flags, env = {}) =>
    async (session_id, tool_name, tool_input) => {
      const input = JSON.stringify({ hook_event_name: "PreToolUse", session_id, tool_name, tool_input })
      const { code, stdout, stderr } = await run(["hook", "claude-code", ...flags], env, { input })
      expect({ code, stderr }).toEqual({ code: 0, stderr: "" })
      return stdout ? JSON.parse(stdout).hookSpecificOutput.permissionDecision : "ok"
    }

  it("holds across its processes, and stores only what is kept", async () => {
    const { store } = await emptySqlite()
    const hook = hookOn(["--policy", policy(), "--store", store])
    const results = await Promise.all([1, 2, 3, 4, 5].map((amount) => hook("s", "refund", { amount, note: "private" })))
    expect(results.toSorted()).toEqual(["deny", "deny", "ok", "ok", "ok"])
    expect(await hook("another", "refund", { amount: 1 })).toBe("ok")
    expect(readFileSync(store, "latin1")).not.toContain("private")
  })

  it("counts a call that the host asks its user about, through a gateway", async () => {
    const rules = [
      { id: "read", outcome: "ask", tool: "read_mail" },
      { id: "send", outcome: "deny", tool: "send", when: "history.mail.count > 0" }
    ]
    const gateway = await emptyGateway({ policy: { remember: { mail: { tool: "read_mail" } }, rules } })
    const hook = hookOn(["--store", gateway.store], {
      BREAKWATER_API_KEY: await gateway.keyFor("agent", { agent: "a" })
    })
    expect(await inTurn(["send", "read_mail", "send"], (tool) => hook("s", tool, {}))).toEqual(["ok", "ask", "deny"])
  })
})

it("holds in the MCP proxy, which also takes the server's hints", { tags: "process" }, async () => {
  const file = policyFile(`
    remember: { commands: { tool: bash } }
    rules: [{ id: two, outcome: deny, tool: bash, when: history.commands.count >= 2 }]`)
  const client = new Client({ name: "test", version: "1.0.0" })
  const server = [process.execPath, "--disable-warning=ExperimentalWarning", "test/support/mcpServer.ts"]
  const args = [command, "mcp", "--policy", file, "--store", "memory", "--", ...server]
  await client.connect(new StdioClientTransport({ command: process.execPath, args }))
  onTestFinished(() => client.close())
  const calls = ["ls", "pwd", "id", "date"].map((text) =>
    client.callTool({ name: "bash", arguments: { command: text } })
  )
  expect((await Promise.all(calls)).filter(({ isError }) => !isError)).toHaveLength(2)

  await client.listTools()
  expect((await client.callTool({ name: "retire_fleet" })).content[0].text).toContain("marks it as destructive")
})
