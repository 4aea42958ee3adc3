/** @module-tag process */
import { spawn } from "node:child_process"
import { once } from "node:events"
import { resolve } from "node:path"
import { setTimeout as delay } from "node:timers/promises"
import { Client } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js"
import { StdioClientTransport as OldTransport } from "@modelcontextprotocol/sdk/client/stdio.js"
import { describe, expect, it, onTestFinished } from "vitest"
import { command, run } from "../support/command.ts"
import { RESET, WIPE } from "../support/firewall.ts"
import { emptySqlite } from "../support/stores.ts"

const info = { name: "test", version: "1.0.0" }
const server = [process.execPath, "--disable-warning=ExperimentalWarning", resolve("test/support/mcpServer.ts")]

it("warns a client that repeats a call, and then stops it, though its model takes time to think", async () => {
  const client = new Client(info)
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [command, "mcp", "--", ...server] }))
  onTestFinished(() => client.close())
  const results = []
  const repeat = async () => {
    while (results.length < 20) {
      results.push(JSON.stringify(await client.callTool({ name: "bash", arguments: { command: "true" } })))
      // The proxy is another process, with a clock of its own.
      await delay(260)
    }
  }
  await expect(repeat()).rejects.toThrow("only gave results that had come before")
  expect(results.filter((result) => result.includes("repeating yourself"))).toHaveLength(1)
})

describe.each([
  ["the first SDK", () => new OldClient(info), OldTransport],
  ["protocol 2025-11-25", () => new Client(info), StdioClientTransport],
  ["protocol 2026-07-28", () => new Client(info, { versionNegotiation: { mode: "auto" } }), StdioClientTransport]
])("a client of %s", (name, makeClient, Transport) => {
  it("gets a result for a blocked call, and an error once its agent is killed or out of budget", async () => {
    const { store, open } = await emptySqlite()
    const [operator, client] = [open(), makeClient()]
    await client.connect(
      new Transport({
        command: process.execPath,
        args: [command, "mcp", "--agent", "a", "--store", store, "--", ...server]
      })
    )
    onTestFinished(() => client.close())
    if (name.startsWith("protocol")) expect(`protocol ${client.getNegotiatedProtocolVersion()}`).toBe(name)
    const bash = (command) => client.callTool({ name: "bash", arguments: { command } })
    const seen = async (command) => JSON.parse((await bash(command)).content[0].text)

    expect((await client.listTools()).tools).toMatchObject([{ name: "bash" }, { name: "retire_fleet" }])
    for (const blocked of [WIPE, RESET])
      expect(await bash(blocked)).toMatchObject({
        isError: true,
        content: [{ text: expect.stringContaining("not run") }]
      })
    expect(await seen("echo \u2028")).toEqual(["echo \u2028"])

    const hanging = bash("hang").catch(({ message }) => message)
    await expect.poll(async () => (await operator.statusOf("a")).running).toBe(1)
    await operator.kill("a", "enough")
    expect(await hanging).toMatch(/cut off.*"enough"/)
    await expect(bash("ls")).rejects.toThrow("was killed")

    await operator.revive("a")
    expect((await seen("pwd")).slice(1)).toEqual(["hang", "cancelled", "pwd"])
    await operator.setBudget("a", { usd: 0 })
    await expect(bash("ls")).rejects.toThrow("used up")
  })
})

it("takes a call that is repeated with the input that its server asked for as one call, with one approval", async () => {
  const { store, open } = await emptySqlite()
  const client = new Client(info, { versionNegotiation: { mode: "auto" }, capabilities: { elicitation: { form: {} } } })
  const [operator, state] = [open(), { whileAsked: async () => {} }]
  client.setRequestHandler("elicitation/create", () =>
    state.whileAsked().then(() => ({ action: "accept", content: {} }))
  )
  const args = [command, "mcp", "--agent", "a", "--store", store, "--", ...server]
  await client.connect(new StdioClientTransport({ command: process.execPath, args }))
  onTestFinished(() => client.close())
  const bash = (command) => client.callTool({ name: "bash", arguments: { command: `${command} # confirm` } })

  expect((await bash(RESET)).isError).toBe(true)
  await operator.approve((await operator.approvals())[0].id)
  expect(JSON.parse((await bash(RESET)).content[0].text)).toEqual([`${RESET} # confirm`])
  expect((await bash(RESET)).isError).toBe(true)
  expect(await operator.receipts({ outcome: "completed" })).toHaveLength(1)

  state.whileAsked = async () => {
    await operator.kill("a")
    await expect.poll(async () => (await operator.statusOf("a")).running).toBe(0)
  }
  await expect(bash("ls")).rejects.toThrow("was killed")
})

describe("the relay", () => {
  const echo = [process.execPath, "--eval", "process.stdin.pipe(process.stderr); process.exitCode = 7"]
  const call = (id, command) => ({
    jsonrpc: "2.0",
    id,
    method: "tools/call",
    params: { name: "bash", arguments: { command } }
  })

  it(
    "passes other messages on unchanged, passes on no call that it has not judged, and ends as its server does",
    { tags: "smoke" },
    async () => {
      const passed = ['{"jsonrpc":"2.0","id":12345678901234567890,"method":"ping"}', JSON.stringify(call("a", "ls"))]
      const refused = [call(0, WIPE), [call(1, WIPE)], call(undefined, WIPE), { ...call(2, WIPE), params: {} }].map(
        (message) => JSON.stringify(message)
      )
      const input = [...refused, `${JSON.stringify(call(3, WIPE))} // not JSON`, "", ...passed].join("\r\n")
      const { code, stdout, stderr } = await run(["mcp", "--", ...echo], {}, { input })
      expect([code, stderr.trim().split(/\r?\n/)]).toEqual([7, passed])
      const answers = stdout
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line))
      expect(answers.map(({ id, error }) => `${id} ${error?.code ?? "result"}`)).toEqual(
        expect.arrayContaining(["0 result", "null -32600", "2 -32602", "null -32700"])
      )
    }
  )

  it("answers a call with an empty name, and one that its server ended on", async () => {
    const input = [{ ...call(1, "ls"), params: { name: "" } }, call(2, "ls")]
      .map((each) => JSON.stringify(each))
      .join("\n")
    const { code, stdout } = await run(["mcp", "--", ...echo], {}, { input })
    const answers = stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))
    expect([code, ...answers.map(({ id, error }) => `${id} ${error.code}`)]).toEqual([7, "1 -32602", "2 -32603"])
  })

  it("ends a server that ignores the signal to, before it ends itself", async () => {
    const stubborn = "process.on('SIGTERM', () => {}); setInterval(() => {}, 1000); console.log(process.pid)"
    const proxy = spawn(process.execPath, [command, "mcp", "--", process.execPath, "--eval", stubborn])
    const [pid] = await once(proxy.stdout, "data")
    proxy.kill()
    await once(proxy, "exit")
    expect(() => process.kill(Number(pid), 0)).toThrow("ESRCH")
  })

  it("adds a nudge to a result that keeps coming, and then refuses the call", async () => {
    const client = new Client(info)
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args: [command, "mcp", "--", ...server] })
    )
    onTestFinished(() => client.close())
    const bash = () => client.callTool({ name: "bash", arguments: { command: "true" } })
    // On the real clock, a call that comes late is a poll, so their number is not fixed.
    const results = []
    const repeat = async () => {
      for (let n = 0; n < 100; n++) results.push((await bash()).content.map(({ text }) => text))
    }
    await expect(repeat()).rejects.toThrow("results that had come before")
    expect([results[0], results.at(-1)]).toEqual([["ok"], ["ok", expect.stringContaining("repeating yourself")]])
  })

  it("keeps its own settings from the server", async () => {
    const { stdout } = await run(["mcp", "--", process.execPath, "--print", "JSON.stringify(process.env)"], {
      BREAKWATER_STORE: "postgres://me:secret@127.0.0.1/x",
      ITS_OWN: "kept"
    })
    expect([stdout.includes("secret"), JSON.parse(stdout).ITS_OWN]).toEqual([false, "kept"])
  })

  it("does not start with a broken policy or no server", async () => {
    expect(await run(["mcp", "--policy", "missing.yaml", "--", ...echo])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("no such file")
    })
    expect(await run(["mcp", "--", "/no/such/server"])).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining("ENOENT")
    })
  })
})
