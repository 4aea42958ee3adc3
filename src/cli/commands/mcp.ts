import * as Argument from "effect/cli/Argument"
import * as Command from "effect/cli/Command"
import * as Effect from "effect/Effect"
import { proxy } from "../../adapters/mcp/proxy.ts"
import { visible } from "../../domain/util/text.ts"
import { layerOneWatch } from "../../layers/memory/detector.ts"
import { usage } from "../exit.ts"
import { firewallFlags, pollingFlag } from "../flags.ts"
import { openShield } from "../store.ts"

const command = Argument.String("command").pipe(
  Argument.withDescription("The server's command, after --"),
  Argument.atLeast(1)
)

export const mcp = Command.make(
  "mcp",
  { ...firewallFlags, polling: pollingFlag, command },
  Effect.fnUntraced(function* ({ command, polling, ...options }) {
    const shield = yield* openShield({ ...options, layer: layerOneWatch({ polling }) })
    const stopping = new AbortController()
    const ended = proxy(shield, command, stopping.signal)
    // On a signal, stop the server before the shield closes.
    yield* Effect.addFinalizer(() => Effect.promise(() => (stopping.abort(), Promise.allSettled([ended]))))
    process.exitCode = yield* Effect.tryPromise({
      try: () => ended,
      catch: (error) => usage(`The MCP server cannot be run: ${visible((error as Error).message)}`)
    })
  }, Effect.scoped)
).pipe(
  Command.withDescription("Run an MCP server on standard input and output, with its tool calls guarded"),
  Command.withExamples([{ command: "breakwater mcp --agent desktop -- npx some-mcp-server --its-flag" }])
)
