import { execFileSync } from "node:child_process"
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { createShield } from "breakwater/promise"
import { checkCommand } from "cc-safety-net/api"
import { readLines } from "../conformance/data.ts"
import { COMMAND, temporaryFolder } from "./command.ts"
import { middleRound } from "./pace.ts"

const HOOK_RUNS = 5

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
  const millis = await middleRound(millisOf([COMMAND, "hook", "claude-code", ...flags]), millisOf(["-e", "0"]))
  return { measure: `The hook${what}`, unit: "ms", ...millis, baseline: "node -e 0", target: "≤ 4" }
}

export const measureFirewall = async () => {
  using temporary = temporaryFolder()
  const folder = temporary.path
  const policy = join(folder, "policy.yaml")
  writeFileSync(policy, "rules: [{ id: a, outcome: ask, tool: Bash, when: 'args.command.matches(\"^deploy\")' }]")
  const shield = createShield()
  const check = ({ tool, args }) => shield.check(tool, args)

  const peer = (command) => checkCommand({ command, cwd: folder })
  const medians = await middleRound(
    () => medianOf(commands, (command) => shield.check("bash", { command })),
    () => medianOf(commands, peer)
  )
  await timesOf(calls, check)
  const p99s = { ours: at(await timesOf(calls, check), 0.99), theirs: at(await timesOf(commands, peer), 0.99) }
  const manyRules = await middleRound(withRules(1000), withRules(10))
  const rows = [
    { measure: "A check, at the median", unit: "µs", ...medians, baseline: "cc-safety-net", target: "≤ 0.05" },
    { measure: "A check, at p99", unit: "µs", ...p99s, baseline: "cc-safety-net", target: "< 1 ms" },
    { measure: "A check with 1,000 rules", unit: "µs", ...manyRules, baseline: "10 rules", target: "≤ 2" },
    await measureHook(folder, "", []),
    await measureHook(folder, " with a policy file", ["--policy", policy]),
    await measureHook(folder, " with an agent", ["--agent", "a", "--store", join(folder, "fleet.db")])
  ]
  return rows
}
