/** @module-tag process */
import { readFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { describe, expect, it } from "vitest"
import { run } from "../support/command.ts"
import { policyFile, RESET, WIPE } from "../support/firewall.ts"
import { emptySqlite, temporaryFolder } from "../support/stores.ts"

describe("check", () => {
  it("explains a decision, and exits with 5 unless it is allow", { tags: "smoke" }, async () => {
    expect(await run(["check", "bash", RESET])).toMatchObject({
      code: 5,
      stdout: expect.stringMatching(/^ask by git\..*\n +Why .*Policy +the built-in rules alone\n$/s)
    })
    expect(await run(["check", "bash", '{"command": "ls"}'])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^allow\n/)
    })
    expect(JSON.parse((await run(["check", "bash", "rm -rf *", "--cwd", "/etc", "--json"])).stdout).outcome).toBe(
      "deny"
    )
    expect(await run(["check", "bash", "{command: ls}"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("not valid JSON")
    })
  })

  it("answers each line with one, and denies a line that it cannot read", async () => {
    const lines = [
      { id: 1, tool: "bash", args: { command: "rm -rf *" }, cwd: "/etc" },
      { tool: "bash", args: { command: "ls \u2028" } },
      { id: 3, args: {} },
      { tool: "bash", arguments: { command: WIPE } }
    ]
    const input = `\uFEFF${lines.map((line) => JSON.stringify(line)).join("\r\n\r\n")}\r\nnot JSON`
    const { code, stdout, stderr } = await run(["check", "--jsonl"], {}, { input })
    expect(
      stdout
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line))
    ).toMatchObject([
      { id: 1, outcome: "deny", rule: expect.stringMatching(/^shell\./), challenge: expect.any(String) },
      { outcome: "allow" },
      { id: 3, outcome: "deny", rule: "invalid-input", reason: expect.stringContaining("Line 5") },
      { rule: "invalid-input" },
      { rule: "invalid-input" }
    ])
    expect([code, stderr]).toEqual([2, expect.stringContaining("3 lines could not be read")])
  })
})

describe("policy", () => {
  it.each(["breakwater.policy.yaml", "rules.json"])(
    "starts %s, which passes its test and works, and never overwrites it",
    async (file) => {
      const cwd = temporaryFolder()
      const here = (...args) => run(args, {}, { cwd })
      expect([(await here("policy", "init", file)).code, (await here("policy", "init", file)).code]).toEqual([0, 2])
      expect((await here("policy", "test", file)).stdout).toBe(
        `${file} is valid, with 1 rule, 0 exceptions and 2 examples.\n`
      )
      expect((await here("check", "refund", '{"amount": 500}', "--policy", file)).stdout).toMatch(
        /^ask by large-refund/
      )
      const [, schema] = /\$schema\W+?([.\w].*\.json)/.exec(readFileSync(join(cwd, file), "utf8"))
      expect(JSON.parse(readFileSync(resolve(cwd, schema), "utf8"))).toEqual(
        JSON.parse((await here("policy", "schema")).stdout)
      )
    }
  )

  it("names the file, line and cause of a fault", async () => {
    const file = policyFile("version: 1\ndefault: never\n")
    expect(await run(["policy", "test", file])).toEqual({
      code: 2,
      stdout: "",
      stderr: `${file}:2: "default" must be one of allow, ask, deny.\n`
    })
  })

  it("lists the built-in rules, and the manual has each", async () => {
    const manual = readFileSync("docs/rules.md", "utf8")
    const listed = [...manual.matchAll(/^## Rules that (deny|ask)\n([^#]*)/gm)].flatMap(([, outcome, list]) =>
      [...list.matchAll(/`(.+?)`/g)].map(([, id]) => `${id} ${outcome}`)
    )
    const rules = JSON.parse((await run(["policy", "rules", "--json"])).stdout)
    expect(listed.toSorted()).toEqual(rules.map(({ id, outcome }) => `${id} ${outcome}`).toSorted())
  })
})

describe("hook claude-code", () => {
  const event = (command, more = {}) =>
    JSON.stringify({
      hook_event_name: "PreToolUse",
      session_id: "s",
      cwd: "/srv/app",
      permission_mode: "default",
      tool_name: "Bash",
      tool_input: { command },
      ...more
    })
  const hook = (input, ...flags) => run(["hook", "claude-code", ...flags], {}, { input })
  const answer = async (...given) => JSON.parse((await hook(...given)).stdout)
  const deciding = (permissionDecision, more = {}) => ({
    ...more,
    hookSpecificOutput: {
      hookEventName: "PreToolUse",
      permissionDecision,
      permissionDecisionReason: expect.stringContaining("Breakwater: ")
    }
  })

  it("denies, asks, and otherwise says nothing, even where a rule allows", { tags: "smoke" }, async () => {
    expect(await answer(event(WIPE))).toEqual(deciding("deny"))
    expect(await answer(`\uFEFF${event(RESET)}\r\n`)).toEqual(deciding("ask"))
    expect(await answer(event(RESET, { permission_mode: "bypassPermissions" }))).toEqual(deciding("deny"))
    expect(await answer(event("rm -rf *", { cwd: "/" }))).toEqual(deciding("deny"))
    const policy = policyFile("rules: [{ id: all, outcome: allow }]")
    expect(await hook(event("ls"), "--policy", policy)).toEqual({ code: 0, stdout: "", stderr: "" })
    expect(await answer(event(WIPE), "--policy", policyFile("mode: shadow"))).toEqual({
      systemMessage: expect.stringContaining("would deny")
    })
  })

  it("blocks if no host is named", async () => expect((await run(["hook"])).code).toBe(2))

  it("ends the run of an agent that is killed or out of budget", async () => {
    const { store, open } = await emptySqlite()
    const [operator, flags] = [open(), ["--agent", "claude", "--store", store]]
    expect([(await hook(event("ls"), ...flags)).stdout, await answer(event(WIPE), ...flags)]).toEqual([
      "",
      deciding("deny")
    ])
    await operator.setBudget("claude", { usd: 0 })
    expect(await answer(event("ls"), ...flags)).toEqual(
      deciding("deny", { continue: false, stopReason: expect.stringContaining("used up") })
    )
    await operator.kill("claude")
    expect(await answer(event("ls"), ...flags)).toMatchObject({
      continue: false,
      stopReason: expect.stringContaining("was killed")
    })
  })

  it.each([
    ["no input", ""],
    ["input that is not JSON", "{ secret"],
    ["input with no tool", event("ls", { tool_name: undefined })],
    ["another event", event("ls", { hook_event_name: "PreToolUs" })],
    ["a missing policy", event("ls"), "--policy", "missing.yaml"],
    ["a broken policy", event("ls"), "--policy", "package.json"],
    ["a store that is refused", event("ls"), "--agent", "a", "--store", "package.json"],
    ["an unknown flag", event("ls"), "--polcy", "a.yaml"]
  ])("blocks on %s", async (_what, input, ...flags) => {
    expect(await hook(input, ...flags)).toEqual({
      code: 2,
      stdout: "",
      stderr: expect.stringMatching(/^Breakwater blocked this call(?!.*secret)/)
    })
  })
})
