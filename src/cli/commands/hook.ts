import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import { usage } from "../exit.ts"
import { runHook } from "../hook/claudeCode.ts"
import { failClosed } from "../hook/failClosed.ts"
import { firewallFlags, root } from "../root.ts"

const claudeCode = Command.make("claude-code", firewallFlags, (options) =>
  Effect.flatMap(root, ({ store }) => Effect.promise(() => failClosed(() => runHook({ ...options, store }))))
).pipe(Command.withDescription("Judge the tool call on standard input, as a PreToolUse hook"))

export const hook = Command.make("hook", {}, () => usage("Name the host, as in `breakwater hook claude-code`.")).pipe(
  Command.withDescription("Guard a coding agent's tool calls"),
  Command.withSubcommands([claudeCode])
)
