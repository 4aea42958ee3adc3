#!/usr/bin/env node
/** The entry point. It runs the hook directly, because loading the whole CLI would take most of the hook's time. */
import module from "node:module"
import { parseArgs } from "node:util"
import { failClosed } from "./hook/failClosed.ts"

// Silence Node 22's warning that SQLite is experimental. An operator cannot act on it.
process.removeAllListeners("warning")

// The compile cache cuts startup time by about an eighth. Older versions of Node do not have it.
module.enableCompileCache?.()

const [command, codingAgent, ...args] = process.argv.slice(2)

if (
  command === "hook" &&
  (codingAgent === "claude-code" || codingAgent === "codex") &&
  !args.includes("--help") &&
  !args.includes("-h")
) {
  await failClosed(async (stillWaiting) => {
    const text = { type: "string" } as const
    const { values } = parseArgs({ args, options: { agent: text, policy: text, store: text, run: text } })
    await (await import("./hook/hook.ts")).runHook(codingAgent, values, stillWaiting)
  })
} else {
  await import("./program.ts")
}
