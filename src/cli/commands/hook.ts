import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import { usage } from "../exit.ts"
import { failClosed } from "../hook/failClosed.ts"
import { runHook } from "../hook/hook.ts"
import type { Host } from "../hook/protocol.ts"
import { firewallFlags, root } from "../root.ts"

const hookOf = (host: Host) =>
  Command.make(host, firewallFlags, (options) =>
    Effect.flatMap(root, ({ store }) =>
      Effect.promise(() => failClosed((stillWaiting) => runHook(host, { ...options, store }, stillWaiting)))
    )
  ).pipe(Command.withDescription("Judge the tool call on standard input, as a PreToolUse hook"))

export const hook = Command.make("hook", {}, () => usage("Name the host, as in `breakwater hook claude-code`.")).pipe(
  Command.withDescription("Guard a coding agent's tool calls"),
  Command.withSubcommands([hookOf("claude-code"), hookOf("codex")])
)
