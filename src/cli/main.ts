#!/usr/bin/env node
import module from "node:module"
/** The hook has a way in of its own, since loading the whole command would take most of its time. */
import { parseArgs } from "node:util"
import { failClosed } from "./hook/failClosed.ts"

// Node 22 warns that its SQLite is experimental, which is nothing that an operator can act on.
process.removeAllListeners("warning")

// It takes an eighth off a start. Older Nodes, on which some commands work, do not have it.
module.enableCompileCache?.()

const args = process.argv.slice(2)

if (args[0] === "hook" && args[1] === "claude-code" && !args.includes("--help") && !args.includes("-h")) {
  await failClosed(async () => {
    const text = { type: "string" } as const
    const { values } = parseArgs({ args: args.slice(2), options: { agent: text, policy: text, store: text } })
    await (await import("./hook/claudeCode.ts")).runHook(values)
  })
} else {
  await import("./program.ts")
}
