import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import { usage } from "../exit.ts"
import { firewallFlags } from "../flags.ts"
import { failClosed } from "../hook/failClosed.ts"
import { runHook } from "../hook/hook.ts"
import type { CodingAgent } from "../hook/messages.ts"
import { root } from "../root.ts"

const hookOf = (codingAgent: CodingAgent) =>
  Command.make(codingAgent, firewallFlags, (options) =>
    Effect.flatMap(root, ({ store }) =>
      Effect.promise(() => failClosed((stillWaiting) => runHook(codingAgent, { ...options, store }, stillWaiting)))
    )
  ).pipe(Command.withDescription("Judge the tool call on standard input, as a PreToolUse hook"))

export const hook = Command.make("hook", {}, () =>
  usage("Name the coding agent, as in `breakwater hook claude-code`.")
).pipe(
  Command.withDescription("Guard a coding agent's tool calls"),
  Command.withSubcommands([hookOf("claude-code"), hookOf("codex")])
)
