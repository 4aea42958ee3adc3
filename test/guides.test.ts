/**
 * Follows the tutorial and the recipes, with the files and commands that their pages show.
 *
 * @module-tag process
 */
import { exec } from "node:child_process"
import { once } from "node:events"
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { promisify } from "node:util"
import { expect, it, onTestFinished } from "vitest"
import { command } from "./support/command.ts"
import { startProvider } from "./support/provider.ts"

const withoutIds = (text) => text.replace(/\b[\da-f]{12}\b/g, "ID")

/** A project that has the package, and each file that the page names in the first line of a code block. */
const projectFor = (name, variables = {}) => {
  const page = readFileSync(`docs/${name}.md`, "utf8")
  const cwd = mkdtempSync(join(process.env.XDG_STATE_HOME, "project-"))
  onTestFinished(() => rmSync(cwd, { recursive: true }))
  const bin = join(cwd, "node_modules/.bin")
  const write = (path, text) => writeFileSync(resolve(cwd, path), text, { mode: 0o755 })
  mkdirSync(bin, { recursive: true })
  symlinkSync(resolve("."), join(cwd, "node_modules/breakwater"))
  symlinkSync(resolve("node_modules/openai"), join(cwd, "node_modules/openai"))
  write(join(bin, "breakwater"), `#!/bin/sh\nexec node "${command}" "$@"\n`)
  for (const [, code, file] of page.matchAll(/^```\w+\n((?:\/\/|#) ([\w-]+\.\w+)\n.*?)^```$/gms)) write(file, code)

  const PATH = [bin, dirname(process.execPath), "/usr/bin", "/bin"].join(":")
  const env = { PATH, HOME: cwd, TMPDIR: cwd, BREAKWATER_STORE: join(cwd, "store.db"), ...variables }
  const sh = (line) => promisify(exec)(line, { cwd, env })

  /** Runs a command of the page, which must print what the page shows under it. An ellipsis ends a line early. */
  const follow = async (line, occurrence = 0) => {
    const [shown] = page.split(`\n$ ${line}\n`)[occurrence + 1].split(/^(?:\$ |```)/m)
    const { stdout } = await sh(line)
    expect(withoutIds(stdout)).toContain(withoutIds(shown).replace("…", "").trim())
    return stdout
  }
  const programUnder = (heading) => /^```ts\n(.*?)^```$/ms.exec(page.split(`## ${heading}`)[1])[1]
  return { cwd, bin, write, sh, follow, programUnder }
}

it("the tutorial's agent is capped, killed and approved", { tags: "smoke", timeout: 120_000 }, async () => {
  const { sh, follow } = projectFor("tutorial")
  await follow("node agent.mjs")
  await follow("breakwater status")
  expect((await sh("node agent.mjs")).stdout).toMatch(/^Step "gpt-4o" was blocked/)

  await follow("breakwater budget set writer --usd 20")
  const writing = sh("exec node agent.mjs")
  onTestFinished(() => void writing.child.kill())
  await once(writing.child.stdout, "data")
  await follow('breakwater kill writer --reason "rambling"')
  expect((await writing).stdout).toMatch(/^Wrote page 1\..*"writer" was killed: "rambling"/s)
  await follow("breakwater revive writer")

  await follow("node cleanup.mjs")
  const [id] = (await follow("breakwater approvals")).split(" ")
  await sh(`breakwater approve ${id}`)
  await follow("node cleanup.mjs", 1)
  expect((await sh("node cleanup.mjs")).stdout).toContain("wants a person's approval")
})

it("the chat recipe charges each customer for their own answers", async () => {
  await using provider = await startProvider()
  const { write, sh, programUnder } = projectFor("recipes", { OPENAI_BASE_URL: provider.url, OPENAI_API_KEY: "test" })
  write("chat.mts", programUnder("A streaming chat route"))
  await sh("node chat.mts")

  expect(provider.requests).toHaveLength(1)
  expect(JSON.parse((await sh("breakwater status --json")).stdout)).toMatchObject([
    { agent: "chat", spentUsd: provider.billedUsd() },
    { agent: "customer:41", spentUsd: provider.billedUsd(), budget: { usd: 5, per: "month" } },
    { agent: "customer:42", spentUsd: 0 }
  ])
})

it("the CI recipe judges its agent's tool calls, and fails the job at the cap", async () => {
  await using provider = await startProvider({ outputTokens: () => 60_000 })
  const { cwd, bin, write, sh } = projectFor("recipes", { ANTHROPIC_BASE_URL: provider.url })
  write(join(bin, "claude"), `#!/bin/sh\nexec node --no-warnings "${resolve("test/fixtures/runChild.ts")}" "$@"\n`)
  const judge = (command) => {
    const event = { hook_event_name: "PreToolUse", tool_name: "Bash", tool_input: { command }, tool_use_id: command }
    return `hook(settings().hooks.PreToolUse[0].hooks[0].command, ${JSON.stringify(event)}).output`
  }
  const request = { model: "claude-sonnet-4-6", max_tokens: 60_000, messages: [{ role: "user", content: "Go on." }] }
  const call = `post(env.ANTHROPIC_BASE_URL + "/v1/messages", ${JSON.stringify(request)}).then(({ status }) => status)`
  const commands = ["git reset --hard", "git push origin main", "psql -c 'DROP TABLE users'"]
  write("script", [...commands.map(judge), ...Array(7).fill(call)].join("\n"))

  const { code, stdout } = await sh('sh agent.sh "Fix the failing tests." < script').catch((error) => error)
  const [reset, push, drop, ...statuses] = stdout.trim().split("\n").map(JSON.parse)
  expect([reset, push, drop].map((output) => output.hookSpecificOutput?.permissionDecision)).toEqual([
    undefined,
    "deny",
    "deny"
  ])
  expect([statuses[0], statuses.at(-1), code]).toEqual([200, 402, 1])
  expect(provider.billedUsd()).toBeLessThanOrEqual(5)
  expect(JSON.parse(readFileSync(join(cwd, "breakwater-report.json"), "utf8")).spentUsd).toBe(provider.billedUsd())
})

it("the shadow recipe lists what would have been stopped, and then enforces it", async () => {
  const { write, sh, programUnder } = projectFor("recipes")
  write("shadow.mts", programUnder("Rolling out"))
  await sh("node shadow.mts")
  const listed = async (flag) => JSON.parse((await sh(`breakwater audit list ${flag} --json`)).stdout)

  expect(await listed("--shadow")).toMatchObject([{ shadow: "block BudgetExceeded" }, { shadow: "ask sql.drop-table" }])
  await expect(sh("GUARD_MODE=enforce node shadow.mts")).rejects.toThrow("BudgetExceeded")
  expect(await listed("--stopped")).toMatchObject([{ outcome: "block", reason: "BudgetExceeded" }])
})

it.each(["agent", "store"])("the tests in the %s recipe pass", async (name) => {
  const { sh } = projectFor("recipes")
  const { stdout } = await sh(`node --test --test-reporter tap "${resolve(`examples/recipes/${name}.test.ts`)}"`)
  expect(Number(/^# pass (\d+)$/m.exec(stdout)[1])).toBeGreaterThan(1)
})
