import { execFileSync } from "node:child_process"
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { createShield } from "breakwater/promise"
import { checkCommand } from "cc-safety-net/api"
import { readLines } from "../conformance/data.ts"
import { medianRatio } from "./pace.ts"

const HOOK_RUNS = 15

const calls = ["labelled", "ordinary-shell", "ordinary-sql", "ordinary-text"].flatMap((name) =>
  readLines(`tool-calls/${name}.jsonl`)
)
const commands = calls.filter(({ tool }) => tool === "bash").map(({ args }) => args.command)

/** Each item's time in microseconds, in rising order. */
const timesOf = async (items, run) => {
  const times = []
  for (const item of items) {
    const began = performance.now()
    await run(item)
    times.push((performance.now() - began) * 1000)
  }
  return times.toSorted((a, b) => a - b)
}

const at = (times, share) => times[Math.floor(times.length * share)]
const medianOf = async (items, run) => at(await timesOf(items, run), 0.5)
const ratio = ([times, first, second], unit, digits = 1) =>
  `${times.toFixed(digits)} times (${first.toFixed(1)} ${unit} against ${second.toFixed(1)} ${unit})`

const withRules = (count) => {
  const rules = Array.from({ length: count }, (_, n) => ({
    id: `rule-${n}`,
    outcome: "deny",
    tool: n % 2 ? `tool_${n}` : `tool_${n}_*`,
    when: `args.amount > ${n}`
  }))
  const shield = createShield({ policy: { rules } })
  return () => medianOf(commands, (command) => shield.check("bash", { command }))
}

const measureHook = async (folder, what, flags) => {
  const event = {
    hook_event_name: "PreToolUse",
    cwd: folder,
    tool_name: "Bash",
    tool_input: { command: "git status && npm test" }
  }
  const millisOf = (args) => async () =>
    (await medianOf(Array(HOOK_RUNS), () => execFileSync(process.execPath, args, { input: JSON.stringify(event) }))) /
    1000
  const command = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url))
  const result = ratio(
    await medianRatio(millisOf([command, "hook", "claude-code", ...flags]), millisOf(["-e", "0"])),
    "ms"
  )
  return { measure: `the hook${what}, against node -e 0`, result, target: "at most 4 times" }
}

export const measureFirewall = async () => {
  const folder = mkdtempSync(join(tmpdir(), "breakwater-bench-"))
  const policy = join(folder, "policy.yaml")
  writeFileSync(policy, "rules: [{ id: a, outcome: ask, tool: Bash, when: 'args.command.matches(\"^deploy\")' }]")
  const shield = createShield()
  const check = ({ tool, args }) => shield.check(tool, args)

  const againstPeer = await medianRatio(
    () => medianOf(commands, (command) => checkCommand({ command, cwd: folder })),
    () => medianOf(commands, (command) => shield.check("bash", { command }))
  )
  await timesOf(calls, check)
  const rows = [
    { measure: "a check, p99", result: `${at(await timesOf(calls, check), 0.99).toFixed(0)} µs`, target: "under 1 ms" },
    {
      measure: "cc-safety-net's median, against a check's",
      result: ratio(againstPeer, "µs"),
      target: "at least 20 times"
    },
    {
      measure: "1,000 rules against 10",
      result: ratio(await medianRatio(withRules(1000), withRules(10)), "µs", 2),
      target: "at most 2 times"
    },
    await measureHook(folder, "", []),
    await measureHook(folder, " with a policy file", ["--policy", policy]),
    await measureHook(folder, " with an agent", ["--agent", "a", "--store", join(folder, "fleet.db")])
  ]
  rmSync(folder, { recursive: true })
  return rows
}
