import { realpathSync } from "node:fs"
import { shellQuoted } from "../../../domain/firewall/calls/invocation.ts"
import type { CodingAgent } from "../../hook/messages.ts"
import type { Start } from "./client.ts"

/** A coding agent runs the tool unless its hook exits with 2 and says why, so every failure is turned into that. */
const FAIL_CLOSED = `"$@" || { echo "Breakwater could not judge this call." >&2; exit 2; }`

/** A coding agent runs the tool if its hook times out, so the coding agent must wait longer than the run does. */
const SPARE_SECONDS = 120

export const ownPath = (): string => realpathSync(process.argv[1]!)

/** A hook that hands each event to this run. */
export const hookFor = (codingAgent: CodingAgent, { hookUrl, waitMillis }: Start) => ({
  command: ["/bin/sh", "-c", FAIL_CLOSED, "sh", process.execPath, ownPath(), "hook", codingAgent, "--run", hookUrl]
    .map(shellQuoted)
    .join(" "),
  timeout: Math.ceil(waitMillis / 1000) + SPARE_SECONDS,
  type: "command"
})

/** The run hears of each prompt as well, and so knows that the hook is in force before the model answers. */
export const hookedEvents = ["PreToolUse", "UserPromptSubmit"] as const
