/** Each command, as a new process: its start against Node's own, and its work on ten times the usual input. */
import { spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import { mkdirSync, mkdtempSync } from "node:fs"
import { join } from "node:path"
import { COMMAND, temporaryFolder } from "./command.ts"
import { fleetIn } from "./fleet.ts"
import { inputsIn } from "./inputs.ts"
import { middleRound } from "./pace.ts"

const ROUNDS = 3

const millisToOutput = (args) => async () => {
  const began = performance.now()
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "ignore"] })
  const closed = once(child, "close")
  await once(child.stdout, "data")
  const millis = performance.now() - began
  child.kill()
  await closed
  return millis
}

const measureStart = async (measure, store, args, target) => {
  const ours = millisToOutput([COMMAND, ...args.toSpliced(1, 0, "--store", store)])
  const millis = await middleRound(ours, millisToOutput(["-e", "console.log()"]))
  return { measure, unit: "ms", ...millis, baseline: "node -e 0", target }
}

const millisToEnd = (store, { args, input }) => {
  const began = performance.now()
  const options = { input, stdio: ["pipe", "ignore", "inherit"] }
  const { status } = spawnSync(process.execPath, [COMMAND, ...args, "--store", store], options)
  if (status !== 0) throw new Error(`breakwater ${args.join(" ")} exited with ${status}`)
  return performance.now() - began
}

const command = (...args) => ({ args })

const hook = (tool_name, tool_input, ...flags) => ({
  args: ["hook", "claude-code", ...flags],
  input: JSON.stringify({ hook_event_name: "PreToolUse", session_id: crypto.randomUUID(), tool_name, tool_input })
})

/** Each gives its command line for the files of one scale. The sizes in the names are the large ones. */
const commands = {
  "status, 10,000 agents and as many ended runs": () => command("status"),
  "status --sort spent": () => command("status", "--sort", "spent"),
  "status --json": () => command("status", "--json"),
  "budget set": () => command("budget", "set", "team-999", "--usd", "75"),
  kill: () => command("kill", "team-998"),
  "keys create": () => command("keys", "create", "--role", "approver"),
  "approvals, 1,000 pending": () => command("approvals"),
  "report, 720,000 rows of history": () => command("report"),
  "report --by agent --csv": () => command("report", "--by", "agent", "--csv"),
  "audit list, no match in 100,000 receipts": () => command("audit", "list", "--tool", "none"),
  "audit prove": () => command("audit", "prove", "5"),
  "audit export": ({ folder }) => command("audit", "export", mkdtempSync(join(folder, "export-"))),
  "scan, 6,000 files": ({ repository }) => command("scan", repository),
  "replay, 5,000 turns in 24 MB": ({ transcript }) => command("replay", transcript),
  "policy test, 1,000 rules": ({ policy }) => command("policy", "test", policy),
  "check --jsonl, 10,000 calls": ({ calls }) => ({ args: ["check", "--jsonl"], input: calls }),
  "hook, 1,000 rules": ({ policy }) => hook("Bash", { command: "npm test" }, "--policy", policy),
  "hook, a command of 1 MB": ({ source }) => hook("Bash", { command: `cat > a.ts <<'EOF'\n${source}\nEOF` }),
  "hook --agent, a file of 1 MB": ({ source }) =>
    hook("Write", { file_path: "a.ts", content: source }, "--agent", "team-1")
}

const filesAt = async (parent, scale) => {
  const folder = join(parent, String(scale))
  mkdirSync(folder)
  return { folder, store: await fleetIn(join(folder, "fleet.db"), scale), ...inputsIn(folder, scale) }
}

export const measureCommands = async () => {
  using folder = temporaryFolder()
  const [usual, large] = [await filesAt(folder.path, 1), await filesAt(folder.path, 10)]
  const rows = [
    await measureStart("--help", usual.store, ["--help"]),
    await measureStart("prices MODEL", usual.store, ["prices", "gpt-4o"]),
    await measureStart("serve, until it listens", large.store, ["serve", "--port", "0"]),
    await measureStart("run, until its child starts", large.store, ["run", "--usd", "1", "--", "/bin/echo"], "< 500 ms")
  ]
  const ofScale = { unit: "ms", baseline: "a tenth of the size", target: "≤ 10" }
  for (const [measure, commandFor] of Object.entries(commands)) {
    const [ours, theirs] = [large, usual].map((files) => () => millisToEnd(files.store, commandFor(files)))
    rows.push({ measure, ...(await middleRound(ours, theirs, ROUNDS)), ...ofScale })
  }
  const [ours, theirs] = [large, usual].map(({ store }) =>
    millisToEnd(store, command("audit", "prune", "--older-than", "0d"))
  )
  return [...rows, { measure: "audit prune", ours, theirs, ...ofScale }]
}
