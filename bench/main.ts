/** Prints every figure in one table. Each part runs in a process of its own, so that none warms or burdens the next. */
import { fork, spawnSync } from "node:child_process"
import { once } from "node:events"
import { cpus } from "node:os"
import { fileURLToPath } from "node:url"
import { parseArgs } from "node:util"
import { tableOf } from "./table.ts"

const withShield = async (measure) => {
  const { createShield } = await import("breakwater/promise")
  await using shield = createShield()
  return await measure(shield)
}

const modelCalls = async (shield) => {
  const provider = fork(new URL("provider.ts", import.meta.url))
  const [baseURL] = await once(provider, "message")
  const rows = [
    ...(await (await import("./overhead.ts")).measureOverhead(shield, baseURL)),
    ...(await (await import("./streamMemory.ts")).measureStreamMemory(shield, baseURL))
  ]
  provider.disconnect()
  return rows
}

const parts = {
  steps: async () => (await import("./steps.ts")).measureSteps(),
  sessions: async () => (await import("./sessions.ts")).measureSessions(),
  heap: async () => (await import("./sessions.ts")).measureLongRun(),
  imports: async () => (await import("./imports.ts")).measureImports(),
  calls: () => withShield(modelCalls),
  bursts: async () => withShield((await import("./bursts.ts")).measureBursts),
  stores: async () => (await import("./stores.ts")).measureStores(),
  writers: async () => (await import("./writers.ts")).measureWriters(),
  accounts: async () => (await import("./accounts.ts")).measureAccounts(),
  receipts: async () => (await import("./receipts.ts")).measureReceipts(),
  gateway: async () => (await import("./gateway.ts")).measureGateway(),
  proxy: async () => (await import("./proxy.ts")).measureProxy(),
  commands: async () => (await import("./commands.ts")).measureCommands(),
  dashboard: async () => (await import("./dashboard.ts")).measureDashboard(),
  mcp: async () => (await import("./mcp.ts")).measureMcp(),
  firewall: async () => (await import("./firewall.ts")).measureFirewall(),
  loops: async () => withShield((await import("./loops.ts")).measureLoops)
}

/** A part that fails does not take the figures of the others with it. */
const rowsOf = (part) => {
  const args = ["--expose-gc", fileURLToPath(import.meta.url), "--part", part]
  const { status, stdout } = spawnSync(process.execPath, args, {
    encoding: "utf8",
    stdio: ["ignore", "pipe", "inherit"]
  })
  if (status === 0) return JSON.parse(stdout.trim().split("\n").at(-1))
  process.exitCode = 1
  return [{ measure: "All of it", skipped: "It failed, as printed above." }]
}

const { values, positionals } = parseArgs({ options: { part: { type: "string" } }, allowPositionals: true })

if (values.part) {
  console.log(JSON.stringify(await parts[values.part]()))
} else {
  const unknown = positionals.find((name) => !(name in parts))
  if (unknown) throw new Error(`There is no part ${unknown}. The parts are ${Object.keys(parts).join(", ")}.`)
  const measured = (positionals.length > 0 ? positionals : Object.keys(parts)).map((name) => {
    const began = performance.now()
    const rows = rowsOf(name)
    console.error(`Measured ${name} in ${Math.round((performance.now() - began) / 1000)} s`)
    return { name, rows }
  })
  console.log(`\nNode ${process.versions.node}, ${cpus()[0].model}\n\n${tableOf(measured)}`)
}
