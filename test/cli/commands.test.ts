/**
 * The built command, as an operator runs it.
 *
 * @module-tag process
 */
import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { describe, expect, it, onTestFinished } from "vitest"
import { command, manifest, run } from "../support/command.ts"
import { freePort } from "../support/server.ts"
import { begin, spend } from "../support/steps.ts"
import { durableStores, emptySqlite, temporaryFolder } from "../support/stores.ts"

const fleetOn = async (empty = emptySqlite) => {
  const place = await empty()
  const cli = (...args) => run(args, { BREAKWATER_STORE: place.store })
  return {
    ...place,
    cli,
    shield: place.open(),
    json: async (...args) => JSON.parse((await cli(...args, "--json")).stdout)
  }
}

for (const { name, empty, tags } of durableStores) {
  it(`sets a budget, kills a running agent and revives it, on ${name}`, { tags }, async () => {
    const { cli, json, shield } = await fleetOn(empty)
    expect((await cli("budget", "set", "writer", "--usd", "2")).stdout).toContain('Added "writer"')
    await shield.register("writer", { usd: 100 })
    const stubborn = await begin(shield, "writer", 0.5)
    expect(await json("status")).toMatchObject([
      { agent: "writer", state: "alive", spentUsd: 0, heldUsd: 0.5, budget: { usd: 2 } }
    ])

    expect(await cli("kill", "writer", "--reason", "it loops", "--wait", "0.2")).toEqual({
      code: 0,
      stdout: 'Killed "writer". Stop requested: 1 operation still running.\n',
      stderr: ""
    })
    expect(await stubborn.ended).toBe("StepInterrupted Killed")
    await stubborn.finish()
    expect(await cli("status", "writer", "--check")).toMatchObject({
      code: 5,
      stdout: expect.stringContaining('"it loops". Confirmed stopped.')
    })

    expect((await cli("revive", "writer")).stdout).toBe('Revived "writer".\n')
    expect(await spend(shield, "writer", 1)).toBe("ok")
  })
}

describe("status", () => {
  it("draws a table, in colour only where that is wanted, with names as text", async () => {
    const { cli, shield, store } = await fleetOn()
    await shield.register("港", { usd: 2, per: "day" })
    await shield.register("a\u202eb", { modelCalls: 1 })
    await spend(shield, "港", 0.5, 0.5, { usage: undefined })
    await spend(shield, "free", 12.25)
    const held = await begin(shield, "港", 1)
    expect((await cli("status")).stdout).toBe(`\
AGENT     STATE   SPENT   HELD  UNCONFIRMED  BUDGET         USED
a\\u202eb  alive   $0.00  $0.00        $0.00  1 call         ············   0%
free      alive  $12.25  $0.00        $0.00  none
港        alive   $0.50  $1.00        $0.50  $2.00 per day  ███▒▒▒▒▒▒···  25%
`)
    expect((await run(["status", "--store", store], { FORCE_COLOR: "1" })).stdout).toContain("\u001B[32malive")
    await held.finish()
  })

  it("makes no file where there is none", async () => {
    const { cli, json, store } = await fleetOn()
    expect([(await cli("status")).stdout.split("\n")[0], await json("status")]).toEqual([
      `No agents in ${store} yet.`,
      []
    ])
    const codes = [await cli("kill", "a"), await cli("kill", "--all"), await cli("status", "--check")].map(
      ({ code }) => code
    )
    expect([codes, existsSync(store)]).toEqual([[3, 3, 3], false])
  })

  it("watches until it is interrupted", async () => {
    const { shield, store } = await fleetOn()
    const watcher = spawn(process.execPath, [command, "status", "--watch", "--json", "--store", store])
    onTestFinished(() => watcher.kill("SIGKILL"))
    const lines = createInterface(watcher.stdout)[Symbol.asyncIterator]()
    expect((await lines.next()).value).toBe("[]")
    await shield.kill("a")
    expect(JSON.parse((await lines.next()).value)).toMatchObject([{ agent: "a", state: "killed" }])
    watcher.kill("SIGINT")
    expect(await once(watcher, "exit")).toEqual([130, null])
  })
})

it("changes only what it is told to of a budget", async () => {
  const { json, shield } = await fleetOn()
  await shield.register("a", { usd: 5, tokens: 100, per: "day" })
  await spend(shield, "a", 2)
  expect((await json("budget", "set", "a", "--tokens", "none", "--alert-at", "0.9, 0.5")).budget).toMatchObject({
    usd: 5,
    tokens: null,
    per: "day",
    alertAt: [0.5, 0.9]
  })
  expect(await json("budget", "adjust", "a", "--spent", "-0.5", "--limit", "$1")).toMatchObject({
    spentUsd: 1.5,
    budget: { usd: 6 }
  })
  expect(await json("budget", "reset", "a")).toMatchObject({ spentUsd: 0, lifetimeUsd: 1.5 })
  await json("budget", "restore", "a")
  expect((await json("budget", "show", "a")).budget).toMatchObject({ usd: 5, tokens: 100, setBy: "program" })
})

it("puts a budget in shadow mode, and shows that it is over", async () => {
  const { cli, json, shield } = await fleetOn()
  await cli("budget", "set", "a", "--usd", "1", "--mode", "shadow")
  expect(await spend(shield, "a", 2)).toBe("ok")
  expect((await cli("status")).stdout).toMatch(
    /alive .* \$1\.00 \(shadow\)[^]*a is over its budget, which is in shadow mode/
  )
  expect(await json("budget", "set", "a", "--mode", "enforce")).toMatchObject({
    state: "exhausted",
    budget: { usd: 1 }
  })
})

it("kills in spite of a broken webhook and policy", async () => {
  const { shield, store } = await fleetOn()
  await shield.register("a")
  const { code, stderr } = await run(["kill", "a"], {
    BREAKWATER_STORE: store,
    BREAKWATER_WEBHOOK: "hooks/x",
    BREAKWATER_POLICY: "missing.yaml"
  })
  expect([code, stderr, await shield.isAlive("a")]).toEqual([0, expect.stringContaining("The webhook"), false])
})

it("shows a page of agents, and says how to get the next", async () => {
  const { cli, json, shield } = await fleetOn()
  for (const usd of [1, 3, 2]) await shield.recordSpend(`it's ${usd}`, { usd })
  const page = ["status", "--sort", "spent", "--limit", "2"]
  const [, after] = /3 [^]*2 [^]*add --after ([\w-]+)\n$/.exec((await cli(...page)).stdout)
  expect(await json(...page, "--after", after)).toMatchObject({ agents: [{ agent: "it's 1" }], next: null })
  expect((await cli("status", "--search", "nobody")).stdout).toContain("No agent in")
  expect(await cli("status", "a", "--limit", "1")).toMatchObject({ code: 2 })
})

it("kills and revives all", async () => {
  const { cli, shield } = await fleetOn()
  await shield.register("a")
  await shield.kill("rogue")
  expect((await cli("kill", "--all")).stdout).toMatch(/^Killed 2 agents in /)
  expect(await spend(shield, "new", 1)).toBe("StepBlocked Killed")
  expect((await cli("revive", "--all")).stdout).toContain('Still killed, by name: "rogue".')
})

it("reports as a table, JSON and CSV that a spreadsheet takes for text", { tags: "smoke" }, async () => {
  const { cli, json, shield, setTime } = await fleetOn()
  await setTime("2026-03-01T12:00Z")
  await shield.recordSpend("=cmd()", { model: 'a,"b"', usd: 0.1, tokens: 1500 })
  await setTime("2026-03-02T12:00Z")
  await shield.recordSpend("=cmd()", { model: "gpt-4o", usd: 0.2, tokens: 10 })
  await shield.adjust("=cmd()", { spentUsd: -0.0000001 })
  expect((await cli("report", "--csv")).stdout).toBe(`\
day,agent,model,spentUsd,unconfirmedUsd,tokens,modelCalls
2026-03-01,'=cmd(),"a,""b""",0.1,0,1500,1
2026-03-02,'=cmd(),(adjustment),-0.0000001,0,0,0
2026-03-02,'=cmd(),gpt-4o,0.2,0,10,1
`)
  expect(await json("report", "--by", "agent")).toEqual([
    { agent: "=cmd()", spentUsd: 0.2999999, unconfirmedUsd: 0, tokens: 1510, modelCalls: 2 }
  ])
  expect((await cli("report", "--by", "day", "--until", "2026-03-01")).stdout).toBe(`\
DAY (UTC)   SPENT  UNCONFIRMED  TOKENS  CALLS
2026-03-01  $0.10        $0.00   1,500      1
Total       $0.10        $0.00   1,500      1
`)
})

it("scans a folder", { tags: "smoke" }, async () => {
  const folder = temporaryFolder()
  writeFileSync(join(folder, "agent.ts"), 'import OpenAI from "openai"\nconst openai = new OpenAI()\n')
  const { code, stdout } = await run(["scan", folder, "--check"])
  expect([code, stdout]).toEqual([5, expect.stringMatching(/agent\.ts:2 +unguarded +openai.*\n.*fetch: shield\.fetch/)])
  expect(JSON.parse((await run(["scan", folder, "--json"])).stdout).findings).toMatchObject([
    { file: "agent.ts", line: 2 }
  ])
})

it("plays its demo away from the real store", async () => {
  const { json, store } = await fleetOn()
  expect(await json("demo")).toMatchObject([
    { unguardedUsd: 10, billedUsd: 0.95 },
    { billedUsd: 0 },
    { stop: "Killed" },
    { agents: [{ state: "exhausted" }, { state: "killed" }] }
  ])
  expect(existsSync(store)).toBe(false)
})

it("has a version, help and completions", async () => {
  expect((await run(["version"])).stdout).toContain(manifest.version)
  expect((await run(["budget", "--help"])).stdout).toContain("adjust")
  expect((await run(["--completions", "bash"])).stdout).toContain("revive")
})

it.each([
  [3, 'Did you mean "researcher"?', "kill", "Reseacher"],
  [3, "`breakwater status` lists them.", "budget", "reset", "zzz"],
  [2, "Name one agent, or give --all.", "kill"],
  [2, 'Invalid value for flag --usd: "1,5"', "budget", "set", "researcher", "--usd", "1,5"],
  [2, "Missing value for flag --usd", "budget", "set", "researcher", "--usd", ""],
  [2, "usd must be a number of dollars from 0", "budget", "set", "researcher", "--usd", "-1"],
  [2, "an IANA time zone such as", "budget", "set", "researcher", "--time-zone", "Mars/Olympus"],
  [2, "no such file or directory", "scan", "/no/such/folder"],
  [4, "cannot be read and written", "status", "--store", "package.json/fleet.db"],
  [4, "is not a Breakwater store", "status", "--store", "package.json"]
])("exits with %i and says: %s", async (code, message, ...args) => {
  const { cli, shield } = await fleetOn()
  await shield.register("researcher", { usd: 1 })
  expect(await cli(...args)).toEqual({ code, stdout: "", stderr: expect.stringContaining(message) })
  expect(await shield.status()).toMatchObject([{ state: "alive", budget: { usd: 1 } }])
})

it("fails a kill that the store did not take, without showing its password", async () => {
  const address = `127.0.0.1:${await freePort()}/fleet`
  const { code, stderr } = await run(["kill", "--all", "--store", `postgres://me:secret@${address}`])
  expect([code, stderr]).toEqual([
    4,
    expect.stringContaining(`The store at postgres://${address} failed: connect ECONNREFUSED`)
  ])
  expect(stderr).not.toContain("secret")
})
